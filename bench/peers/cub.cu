// CUB's device-wide algorithms, on data that is already on the device. See README.md.
#include <algorithm>
#include <cub/cub.cuh>
#include <functional>
#include <numeric>
#include <vector>

#include "bench.h"
#include "stream.cuh"

enum { BINS = 256 };

// Returns one of 2^24 numbers from 0 up to 1, in no order.
static __host__ __device__ float scattered(uint32_t i) {
  i *= 2654435761u;
  i = (i ^ i >> 15) * 0x85ebca6bu;
  return (float)((i ^ i >> 13) >> 8) / (1 << 24);
}

__global__ void set_scattered(float *x) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  x[i] = scattered(i);
}

struct BelowHalf {
  __host__ __device__ bool operator()(float v) const { return v < 0.5f; }
};

template <class T> static T *allocate(size_t count) {
  T *p;
  CHECK(cudaMalloc(&p, count * sizeof *p));
  return p;
}

template <class T> static std::vector<T> fetch(const T *from, size_t count) {
  std::vector<T> host(count);
  copy_async(host.data(), from, count);
  finish();
  return host;
}

// Times an algorithm. Its scratch memory is allocated before the clock starts.
template <class F> static void time_algorithm(long count, double *ns, F call) {
  size_t bytes = 0;
  CHECK(call(nullptr, bytes));
  void *scratch = allocate<char>(bytes);
  time_runs(count, ns, [&] { CHECK(call(scratch, bytes)); });
}

static bool near(double got, double want) { return fabs(got - want) <= 1e-3 * want; }

// Times the workload with a name, and reports whether its result is right.
static bool measure(const char *name, long count, double *ns) {
  const int n = LARGE_LEN;
  float *in = allocate<float>(n), *out = allocate<float>(n);
  int *counts = allocate<int>(BINS);
  set_scattered<<<blocks(n), BLOCK, 0, stream>>>(in);
  std::vector<float> x = fetch(in, n);
  auto is = [&](const char *workload) { return strcmp(name, workload) == 0; };
  auto total = [](const std::vector<float> &v) { return std::accumulate(v.begin(), v.end(), 0.0); };

  if (is("sum")) {
    time_algorithm(count, ns, [&](void *s, size_t &b) { return cub::DeviceReduce::Sum(s, b, in, out, n, stream); });
    return near(fetch(out, 1)[0], total(x));
  }
  if (is("argmax")) {
    int64_t *index = allocate<int64_t>(1);
    time_algorithm(count, ns, [&](void *s, size_t &b) { return cub::DeviceReduce::ArgMax(s, b, in, out, index, n, stream); });
    return fetch(index, 1)[0] == std::max_element(x.begin(), x.end()) - x.begin();
  }
  if (is("histogram")) {
    time_algorithm(count, ns, [&](void *s, size_t &b) {
      return cub::DeviceHistogram::HistogramEven(s, b, in, counts, BINS + 1, 0.f, 1.f, n, stream);
    });
    std::vector<int> want(BINS);
    for (float v : x) want[(int)(v * BINS)]++;
    return fetch(counts, BINS) == want;
  }
  if (is("scan")) {
    time_algorithm(count, ns, [&](void *s, size_t &b) { return cub::DeviceScan::InclusiveSum(s, b, in, out, n, stream); });
    std::vector<float> got = fetch(out, n);
    double sum = 0;
    return std::equal(x.begin(), x.end(), got.begin(), [&](float v, float prefix) { return near(prefix, sum += v); });
  }
  if (is("compact")) {
    time_algorithm(count, ns, [&](void *s, size_t &b) { return cub::DeviceSelect::If(s, b, in, out, counts, n, BelowHalf(), stream); });
    x.erase(std::remove_if(x.begin(), x.end(), std::not_fn(BelowHalf())), x.end());
    return fetch(out, fetch(counts, 1)[0]) == x;
  }
  if (is("sort")) {
    time_algorithm(count, ns, [&](void *s, size_t &b) { return cub::DeviceRadixSort::SortKeys(s, b, in, out, n, 0, 32, stream); });
    std::vector<float> got = fetch(out, n);
    return std::is_sorted(got.begin(), got.end()) && total(got) == total(x); // these sums are exact
  }
  fprintf(stderr, "cub has no workload '%s'\n", name);
  exit(2);
}

int main(int argc, char **argv) {
  if (argc < 3) return fprintf(stderr, "usage: %s PEER WORKLOAD [TASKS]\n", argv[0]), 2;
  long tasks = argc > 3 && atol(argv[3]) > 0 ? atol(argv[3]) : 20;
  double ns[REPS];
  open_stream();
  bench_ok = measure(argv[2], tasks, ns);
  return report(argv, tasks, ns, "");
}
