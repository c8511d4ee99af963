// OpenMP tasks with depend clauses. The submitting thread is one of the workers.
#include "bench.h"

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

int main(int argc, char **argv) { return bench_main(&(Peer){graph, reduce}, argc, argv); }
