// OpenMP tasks with depend clauses. The submitting thread is one of the workers.
#include "bench.h"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

static double graph(const Job *job, int64_t *c) {
  double ns = 0;
  int64_t spin = job->spin;
#pragma omp parallel num_threads(workers())
#pragma omp single
  {
    double t0 = now_ns();
    for (long i = 0; i < job->tasks; i++) {
      Task t = task_at(job, i);
      int64_t *out = c + t.out * PAD;
      int64_t *l = c + t.in[0] * PAD, *m = c + t.in[1] * PAD, *r = c + t.in[2] * PAD;
      if (t.op == INC) {
#pragma omp task depend(inout : out[0])
        *out += 1;
      } else if (t.op == ADD) {
#pragma omp task depend(in : l[0]) depend(inout : out[0])
        *out += *l;
      } else {
#pragma omp task depend(in : l[0], m[0], r[0]) depend(out : out[0]) firstprivate(spin)
        *out = mix(*l, *m, *r, spin);
      }
      if (job->kind == ROUNDTRIP) {
#pragma omp taskwait
      }
    }
#pragma omp taskwait
    ns = now_ns() - t0;
  }
  return ns;
}

static double reduce(const float *x, long len, long count, float *sum) {
  int threads = workers();
  double t0 = now_ns();
  for (long k = 0; k < count; k++) {
    float s = 0;
#pragma omp parallel for simd reduction(+ : s) schedule(static) num_threads(threads)
    for (long i = 0; i < len; i++) s += x[i];
    *sum += s;
  }
  return now_ns() - t0;
}

static void plain_pass(const float *restrict x, float *restrict y) {
#pragma omp parallel for simd schedule(static) num_threads(workers())
  for (int i = 0; i < LARGE_LEN; i++) y[i] = x[i] + 1;
}

#ifdef __SSE__
// Its stores bypass the cache, so y is not read before it is written.
static void streaming_pass(const float *restrict x, float *restrict y) {
#pragma omp parallel num_threads(workers())
  {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < LARGE_LEN; i += 4) _mm_stream_ps(y + i, _mm_add_ps(_mm_load_ps(x + i), _mm_set1_ps(1)));
    _mm_sfence();
  }
}
#endif

static const struct { const char *name; void (*run)(const float *, float *); } passes[] = {
  {"plain", plain_pass},
#ifdef __SSE__
  {"streaming", streaming_pass},
#endif
  {NULL, NULL},
};

static const char *loop(Loop loop, int form, long count, float *y, double *ns) {
  static float *x;
  if (loop != PASS || !passes[form].name) return NULL;
  if (!x) x = aligned_alloc(4096, LARGE_LEN * sizeof *x);
#pragma omp parallel for schedule(static) num_threads(workers())
  for (int i = 0; i < LARGE_LEN; i++) x[i] = element(i), y[i] = 0;
  for (int r = -1; r < REPS; r++) {
    double t0 = now_ns();
    for (long k = 0; k < count; k++) passes[form].run(x, y);
    ns[r < 0 ? 0 : r] = now_ns() - t0;
  }
  return passes[form].name;
}

int main(int argc, char **argv) { return bench_main(&(Peer){graph, reduce, .loop = loop}, argc, argv); }
