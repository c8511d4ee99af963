// Taskflow infers no dependencies, so it is handed the edges, with none redundant.
// "taskflow" submits dependent async tasks; "taskflow-replay" re-runs a prebuilt graph.
#include <taskflow/taskflow.hpp>

#include "bench.h"

static tf::Executor executor(workers());

// Task i follows tasks first..last-1.
struct Span { long first, last; };

static Span predecessors(const Job &job, long i) {
  switch (job.kind) {
  case CHAIN:
    return {std::max(i - 1, 0L), i};
  case SPREAD:
    return i < SPREAD_CELLS ? Span{} : Span{i - SPREAD_CELLS, i - SPREAD_CELLS + 1};
  case READERS: {
    long k = i % (READERS_PER_ROUND + 1);
    return k ? Span{i - k, i - k + 1} : Span{std::max(i - READERS_PER_ROUND, 0L), i};
  }
  case STENCIL: {
    long x = i % width, above = i - width;
    return above < 0 ? Span{} : Span{above - (x > 0), above + 1 + (x < width - 1)};
  }
  default:
    return {};
  }
}

// What the tasks share, so that a task captures one word and std::function need not allocate.
static Job current;
static int64_t *cells;

static auto body(long i) {
  return [i] { apply(task_at(&current, i), cells, current.spin); };
}

static double dynamic(const Job *job, int64_t *c) {
  current = *job, cells = c;
  // Holds only the handles that can still be needed. Its length is a whole number of
  // rounds or steps and a span never crosses one, so spans do not wrap around.
  const long len = job->cells;
  std::vector<tf::AsyncTask> ring(len);

  double t0 = now_ns();
  for (long i = 0, slot = 0; i < job->tasks; i++, slot = slot + 1 == len ? 0 : slot + 1) {
    if (job->kind == ROUNDTRIP) {
      executor.silent_async(body(i));
      executor.wait_for_all();
      continue;
    }
    Span s = predecessors(*job, i);
    auto first = ring.begin() + s.first % len;
    ring[slot] = executor.silent_dependent_async(body(i), first, first + (s.last - s.first));
  }
  executor.wait_for_all();
  return now_ns() - t0;
}

static double replay(const Job *job, int64_t *c) {
  long runs = job->kind == ROUNDTRIP ? job->tasks : 1;
  tf::Taskflow flow;
  std::vector<tf::Task> tasks;
  for (long i = 0; i < job->tasks / runs; i++) {
    tasks.push_back(flow.emplace(body(i)));
    Span s = predecessors(*job, i);
    for (long p = s.first; p < s.last; p++) tasks[p].precede(tasks[i]);
  }
  std::vector<int64_t> scratch(job->cells * PAD);
  current = *job, current.spin = 0, cells = scratch.data();
  executor.run(flow).wait(); // the first run is not timed

  current = *job, cells = c;
  double t0 = now_ns();
  for (long r = 0; r < runs; r++) executor.run(flow).wait();
  return now_ns() - t0;
}

// One task per reduction: suits reduce-small only.
static double reduce(const float *x, long len, long count, float *sum) {
  auto add = [=] { *sum += simd_sum(x, len); };
  double t0 = now_ns();
  tf::AsyncTask last = executor.silent_dependent_async(add);
  for (long k = 1; k < count; k++) last = executor.silent_dependent_async(add, last);
  executor.wait_for_all();
  return now_ns() - t0;
}

int main(int argc, char **argv) {
  Peer peer = argc > 1 && strstr(argv[1], "replay") ? Peer{replay, nullptr} : Peer{dynamic, reduce};
  return bench_main(&peer, argc, argv);
}
