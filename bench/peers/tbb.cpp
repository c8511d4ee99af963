// oneTBB's parallel_reduce, for the reductions only.
#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/parallel_reduce.h>

#include <functional>

#include "bench.h"

static double reduce(const float *x, long len, long count, float *sum) {
  using Range = tbb::blocked_range<long>;
  auto part = [x](const Range &r, float s) { return s + simd_sum(x + r.begin(), r.size()); };
  double t0 = now_ns();
  for (long k = 0; k < count; k++)
    *sum += tbb::parallel_reduce(Range(0, len, 1 << 14), 0.0f, part, std::plus<float>());
  return now_ns() - t0;
}

int main(int argc, char **argv) {
  tbb::global_control limit(tbb::global_control::max_allowed_parallelism, workers());
  Peer peer{nullptr, reduce};
  return bench_main(&peer, argc, argv);
}
