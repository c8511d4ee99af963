// The solver of examples/cg, with cuSPARSE for the product and cuBLAS for the dot products. The
// updates are fused by hand, which is faster than a call of cuBLAS for each. As in Sluice, the
// scalars stay on the device, and the host looks at them once for each batch of iterations.
#include <cublas_v2.h>
#include <cusparse.h>

#include "bench.h"
#include "matrix.hpp"
#include "stream.cuh"

enum { BATCH = 16, MAX_ITERATIONS = 50000, POISSON_SIDE = 100, BLAS_WORKSPACE = 32 << 20 };
static const double TOLERANCE = 1e-8;

static cublasHandle_t blas;
static cusparseHandle_t sparse;

struct State {
  double rz, goal;               // r·z as of the last iteration, and the goal for rr
  double curvature, rr, next_rz; // from cuBLAS
  double beta;
  int iterations, stopped;
};

__global__ void descend(int n, const State *__restrict__ s, const double *__restrict__ scale, const double *__restrict__ p,
                        const double *__restrict__ q, double *__restrict__ x, double *__restrict__ r, double *__restrict__ z) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= n || s->stopped) return;
  double alpha = s->rz / s->curvature, rest = r[i] - alpha * q[i];
  x[i] += alpha * p[i];
  r[i] = rest;
  z[i] = scale[i] * rest;
}

__global__ void decide(State *s) {
  if (s->stopped) return;
  s->beta = s->next_rz / s->rz;
  s->rz = s->next_rz;
  s->iterations++;
  s->stopped = !(s->rr > s->goal) || s->iterations >= MAX_ITERATIONS;
}

__global__ void turn(int n, const State *__restrict__ s, const double *__restrict__ z, double *__restrict__ p) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n && !s->stopped) p[i] = z[i] + s->beta * p[i];
}

template <class T> static T *pinned(const std::vector<T> &data) {
  T *to;
  CHECK(cudaMallocHost(&to, data.size() * sizeof(T)));
  memcpy(to, data.data(), data.size() * sizeof(T));
  return to;
}

// A x = b, with b all ones, in pinned memory.
struct Problem {
  int n, entries, *starts, *columns;
  double *values, *scale, *b, *x; // scale is the inverse of the diagonal
  State first, *state;

  explicit Problem(const Matrix &a) : n(a.rows()), entries((int)a.values.size()), first() {
    std::vector<double> inverse(n), ones(n, 1.0);
    for (int i = 0; i < n; i++) {
      for (int k = a.starts[i]; k < a.starts[i + 1]; k++)
        if (a.columns[k] == i) inverse[i] = 1 / a.values[k];
      first.rz += inverse[i];
    }
    first.goal = TOLERANCE * TOLERANCE * n;
    starts = pinned(a.starts), columns = pinned(a.columns), values = pinned(a.values);
    scale = pinned(inverse), b = pinned(ones), x = pinned(ones);
    state = pinned(std::vector<State>(1));
  }

  // Returns |b - A x| / |b|.
  double residual() const {
    double sum = 0;
    for (int i = 0; i < n; i++) {
      double rest = b[i];
      for (int k = starts[i]; k < starts[i + 1]; k++) rest -= values[k] * x[columns[k]];
      sum += rest * rest;
    }
    return sqrt(sum / n);
  }
};

// The device memory of one solution. It comes from a pool, as Sluice's does.
class Workspace {
  std::vector<void *> owned;

public:
  template <class T> T *allocate(size_t count) {
    void *memory;
    CHECK(cudaMallocAsync(&memory, count * sizeof(T), stream));
    owned.push_back(memory);
    return (T *)memory;
  }
  template <class T> T *clone(const T *from, size_t count) {
    T *to = allocate<T>(count);
    copy_async(to, from, count);
    return to;
  }
  double *zeros(size_t count) {
    double *to = allocate<double>(count);
    CHECK(cudaMemsetAsync(to, 0, count * sizeof *to, stream));
    return to;
  }
  ~Workspace() {
    for (void *memory : owned) CHECK(cudaFreeAsync(memory, stream));
  }
};

// Sets host.x, and returns the number of iterations.
static int solve(Problem &host, bool as_graph) {
  const int n = host.n;
  *host.state = host.first;
  Workspace w;
  State *s = w.clone(host.state, 1);
  int *starts = w.clone(host.starts, n + 1), *columns = w.clone(host.columns, host.entries);
  double *values = w.clone(host.values, host.entries), *scale = w.clone(host.scale, n);
  double *x = w.zeros(n), *r = w.clone(host.b, n), *p = w.clone(scale, n), *q = w.zeros(n), *z = w.allocate<double>(n);

  cusparseSpMatDescr_t a;
  cusparseDnVecDescr_t in, out;
  CHECK(cusparseCreateCsr(&a, n, n, host.entries, starts, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  CHECK(cusparseCreateDnVec(&in, n, p, CUDA_R_64F));
  CHECK(cusparseCreateDnVec(&out, n, q, CUDA_R_64F));
  const double one = 1, zero = 0;
  auto product = [&](auto call, auto last) {
    return call(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, in, &zero, out, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last);
  };
  size_t bytes = 0;
  CHECK(product(cusparseSpMV_bufferSize, &bytes));
  void *scratch = w.allocate<char>(bytes + 1);
  CHECK(product(cusparseSpMV_preprocess, scratch));

  auto batch = [&] {
    for (int k = 0; k < BATCH; k++) {
      CHECK(product(cusparseSpMV, scratch));
      CHECK(cublasDdot(blas, n, p, 1, q, 1, &s->curvature));
      descend<<<blocks(n), BLOCK, 0, stream>>>(n, s, scale, p, q, x, r, z);
      CHECK(cublasDdot(blas, n, r, 1, r, 1, &s->rr));
      CHECK(cublasDdot(blas, n, r, 1, z, 1, &s->next_rz));
      decide<<<1, 1, 0, stream>>>(s);
      turn<<<blocks(n), BLOCK, 0, stream>>>(n, s, z, p);
    }
  };
  cudaGraphExec_t graph = as_graph ? capture(batch) : nullptr;
  do {
    if (graph) CHECK(cudaGraphLaunch(graph, stream));
    else batch();
    copy_async(host.state, s, 1);
    finish();
  } while (!host.state->stopped);
  copy_async(host.x, x, n);
  finish();

  if (graph) CHECK(cudaGraphExecDestroy(graph));
  CHECK(cusparseDestroySpMat(a));
  CHECK(cusparseDestroyDnVec(in));
  CHECK(cusparseDestroyDnVec(out));
  return host.state->iterations;
}

static void open_libraries() {
  cudaMemPool_t pool;
  uint64_t keep = UINT64_MAX;
  void *workspace; // or cuBLAS would allocate inside a graph
  open_stream();
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  CHECK(cudaMalloc(&workspace, BLAS_WORKSPACE));
  CHECK(cublasCreate(&blas));
  CHECK(cublasSetStream(blas, stream));
  CHECK(cublasSetWorkspace(blas, workspace, BLAS_WORKSPACE));
  CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  CHECK(cusparseCreate(&sparse));
  CHECK(cusparseSetStream(sparse, stream));
}

int main(int argc, char **argv) {
  std::string name = argc > 2 ? argv[2] : "";
  const char *path = getenv("MATRIX");
  if (name != "cg-poisson" && !(name == "cg-file" && path)) {
    fprintf(stderr, "usage: %s PEER cg-poisson, or MATRIX=FILE %s PEER cg-file\n", argv[0], argv[0]);
    return 2;
  }
  open_libraries();
  Problem problem(name == "cg-file" ? read_matrix(path) : poisson(POISSON_SIDE));
  long tasks = solve(problem, false);
  Forms forms = {};
  for (bool as_graph : {false, true}) {
    double ns[REPS];
    for (int r = -1; r < REPS; r++) {
      memset(problem.x, 0, problem.n * sizeof *problem.x);
      double t0 = now_ns();
      int iterations = solve(problem, as_graph);
      ns[r < 0 ? 0 : r] = (now_ns() - t0) * tasks / iterations; // cuSPARSE's sums may vary from run to run
      if (!(problem.residual() <= 100 * TOLERANCE)) bench_ok = 0;
    }
    add_form(&forms, as_graph ? "graph" : "stream", tasks, ns);
  }
  return report_forms(argv, tasks, &forms);
}
