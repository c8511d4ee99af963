// Workloads, checking, timing and output shared by every peer (C11 and C++).
// A peer fills in a Peer and calls bench_main. See README.md for the definitions.
#ifndef BENCH_H
#define BENCH_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
  REPS = 5,
  PAD = 16, // int64s from one cell to the next, so that cells share no cache line
  SPREAD_CELLS = 1024,
  READERS_PER_ROUND = 64,
  PRIME = 1000000007,
  SMALL_LEN = 1024,
  LARGE_LEN = 1 << 27,
  UPLOAD_BYTES = 1 << 30,
  TRANSFER_LEN = UPLOAD_BYTES / 4,
  RING_LEN = 1024,
  RIPPLE_STEPS = 1000,
  GRID_WIDTH = 1 << 14, // of jacobi, without the border
  GRID_HEIGHT = LARGE_LEN / GRID_WIDTH,
  GRID_PITCH = GRID_WIDTH + 2,
  GRID_LEN = GRID_PITCH * (GRID_HEIGHT + 2),
};

static int width = 16; // of the stencil; the names metg-64 and metg-256 change it

typedef enum { CHAIN, SPREAD, READERS, STENCIL, ROUNDTRIP } Kind;
typedef struct { Kind kind; long tasks; int cells; int64_t spin; } Job;

// INC: out += 1.  ADD: out += in[0].  MIX: out = mix(in[0], in[1], in[2], spin).
typedef enum { INC, ADD, MIX } Op;
typedef struct { Op op; int out, in[3]; } Task;

// A loop reads x, which holds element(i), and writes y, which starts as zeros.
// SAXPY: y += x / 2.  JACOBI: y = the mean of x's four neighbours.  PASS: y = x + 1.
typedef enum { SAXPY, JACOBI, PASS } Loop;

#ifdef __CUDACC__
#define EVERYWHERE __host__ __device__
#else
#define EVERYWHERE
#endif

// Returns a whole number below 1024, so that results are exact however they are rounded.
static inline EVERYWHERE float element(int i) { return (float)(int)((uint32_t)i * 2654435761u >> 22); }

static inline EVERYWHERE uint32_t ripple_at(const uint32_t *in, int i) {
  return in[(i - 1) & (RING_LEN - 1)] + 3 * in[i] + in[(i + 1) & (RING_LEN - 1)] + 1;
}

static inline int loop_len(Loop loop) { return loop == JACOBI ? GRID_LEN : LARGE_LEN; }

// Times are the nanoseconds from the first submit to the end of the last wait. Any
// function may be null.
typedef struct {
  // These three make one run, and return its time.

  // Runs the job's tasks. Cell c is cells[c * PAD].
  double (*graph)(const Job *job, int64_t *cells);
  // Adds the sum of x[0..len) to *sum, count times. x is the same on every call.
  double (*reduce)(const float *x, long len, long count, float *sum);
  // Copies size bytes to the device. Then, untimed, copies them from there to back.
  double (*upload)(const void *data, void *back, size_t size);

  // The rest make a warm-up and REPS runs, and store the times of those.

  // Each run does the loop count times, in the peer's form of that number. Returns the
  // form's name, or null if there is no such form.
  const char *(*loop)(Loop loop, int form, long count, float *y, double *ns);
  // Each run replays RIPPLE_STEPS steps on the ring count times.
  void (*ripple)(uint32_t *ring, long count, double *ns);
  // Each run copies TRANSFER_LEN elements, which start as element(i), to the device and
  // back, and adds 1 to them on each side. Returns them.
  const float *(*transfer)(double *up, double *down);
} Peer;

// Returns the number of threads that run tasks: $WORKERS, or else one for each core.
static inline int workers(void) {
  const char *text = getenv("WORKERS");
  int n = text ? atoi(text) : 0;
  return n > 0 ? n : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static inline double clock_ns(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

static inline double now_ns(void) { return clock_ns(CLOCK_MONOTONIC); }

// The loop is one dependency chain, so it takes the same time under any compiler.
// Comparing x keeps it alive without (but for a chance in 2^64) changing the result.
static inline int64_t mix(int64_t a, int64_t b, int64_t c, int64_t spin) {
  uint64_t x = (uint64_t)a + 2;
  for (int64_t k = 0; k < spin; k++) x = (x ^ (x >> 29)) * 0x9e3779b97f4a7c15ull;
  return (a + b + c + (x == 1)) % PRIME;
}

static inline Task task_at(const Job *job, long i) {
  Task t = {INC, 0, {0, 0, 0}};
  if (job->kind == SPREAD) {
    t.out = (int)(i % SPREAD_CELLS);
  } else if (job->kind == READERS) {
    t.out = (int)(i % (READERS_PER_ROUND + 1));
    if (t.out != 0) t.op = ADD;
  } else if (job->kind == STENCIL) {
    int x = (int)(i % width), from = (int)(i / width % 2) * width;
    t.op = MIX;
    t.out = width - from + x;
    t.in[0] = from + (x > 0 ? x - 1 : x);
    t.in[1] = from + x;
    t.in[2] = from + (x < width - 1 ? x + 1 : x);
  }
  return t;
}

static inline void apply(Task t, int64_t *c, int64_t spin) {
  if (t.op == INC) c[t.out * PAD] += 1;
  else if (t.op == ADD) c[t.out * PAD] += c[t.in[0] * PAD];
  else c[t.out * PAD] = mix(c[t.in[0] * PAD], c[t.in[1] * PAD], c[t.in[2] * PAD], spin);
}

static inline float simd_sum(const float *x, long len) {
  float s = 0;
#pragma omp simd reduction(+ : s)
  for (long i = 0; i < len; i++) s += x[i];
  return s;
}

static int bench_ok = 1;

static int by_value(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

// Sorts the REPS samples in ns.
static double median(double *ns) {
  qsort(ns, REPS, sizeof *ns, by_value);
  return ns[REPS / 2];
}

static double peak_rss_mb(void) {
  char line[256];
  double kb = 0;
  FILE *f = fopen("/proc/self/status", "r");
  while (f && fgets(line, sizeof line, f)) sscanf(line, "VmHWM: %lf", &kb);
  if (f) fclose(f);
  return kb / 1024;
}

// Rounds the task count down to whole rounds or steps.
static Job make_job(Kind kind, long tasks, int64_t spin) {
  int unit = kind == READERS ? READERS_PER_ROUND + 1 : kind == STENCIL ? width : 1;
  int cells = kind == SPREAD ? SPREAD_CELLS : kind == STENCIL ? 2 * width : unit;
  Job job = {kind, tasks < unit ? unit : tasks / unit * unit, cells, spin};
  return job;
}

// Runs a job once and compares every cell with a sequential run.
static double run_graph(const Peer *peer, Job job) {
  size_t size = (size_t)job.cells * PAD * sizeof(int64_t);
  int64_t *got = (int64_t *)aligned_alloc(128, size), *want = (int64_t *)calloc(1, size);
  for (int c = 0; c < job.cells; c++) want[c * PAD] = c + 1;
  memcpy(got, want, size);
  double ns = peer->graph(&job, got);
  for (long i = 0; i < job.tasks; i++) apply(task_at(&job, i), want, 0);
  if (memcmp(got, want, size) != 0) bench_ok = 0;
  free(got);
  free(want);
  return ns;
}

// Uses this thread's CPU time, because a peer's idle workers may be spinning beside it.
static double spin_ns_per_iteration(void) {
  double ns[REPS];
  volatile int64_t n = 4000000, sink = 0;
  for (int r = 0; r < REPS; r++) {
    double t0 = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sink = mix(sink, 1, 1, n);
    ns[r] = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - t0) / n;
  }
  return median(ns);
}

typedef struct { double task_ns, efficiency, ns[REPS]; long tasks; } Point;

// Measures the stencil with tasks of task_ns each, sized for 20 ms on all the workers.
static Point metg_point(const Peer *peer, double task_ns, double iteration_ns, long max_tasks) {
  Point p;
  long tasks = (long)fmin(max_tasks, fmax(10 * width, 20e6 * workers() / task_ns));
  Job job = make_job(STENCIL, tasks, llround(task_ns / iteration_ns));
  for (int r = 0; r < REPS; r++) p.ns[r] = run_graph(peer, job);
  p.tasks = job.tasks;
  p.task_ns = job.spin * iteration_ns;
  p.efficiency = p.task_ns * p.tasks / workers() / median(p.ns);
  if (getenv("VERBOSE"))
    fprintf(stderr, "%8.0f ns x %6ld: efficiency %.2f\n", p.task_ns, p.tasks, p.efficiency);
  return p;
}

// Halves the task duration until two points in a row miss 50%, then bisects.
// Returns the smallest point that reached 50%, or else the longest one tried.
static Point metg(const Peer *peer, long max_tasks) {
  run_graph(peer, make_job(STENCIL, 100 * width, 1));
  double iteration_ns = spin_ns_per_iteration();
  Point best = metg_point(peer, 512e3, iteration_ns, max_tasks);
  int misses = best.efficiency < 0.5;
  for (double d = 256e3; d > 10 && misses < 2; d /= 2) {
    Point p = metg_point(peer, d, iteration_ns, max_tasks);
    if (p.efficiency >= 0.5) best = p, misses = 0;
    else misses++;
  }
  double low = best.task_ns / 2;
  for (int k = 0; k < 3 && best.efficiency >= 0.5; k++) {
    Point p = metg_point(peer, sqrt(low * best.task_ns), iteration_ns, max_tasks);
    if (p.efficiency >= 0.5) best = p;
    else low = p.task_ns;
  }
  return best;
}

// Fills ns with REPS timings after a warm-up and returns the worst relative error.
static double run_reduce(const Peer *peer, long len, long count, double *ns) {
  float *x = (float *)aligned_alloc(4096, len * sizeof *x); // peers may hold it until exit
  double want = 0, worst = 0;
  uint64_t state = 1;
  for (long i = 0; i < len; i++) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    x[i] = len == SMALL_LEN ? (float)(i % 16 == 15) : (float)(state >> 40) / (1 << 24);
    want += x[i];
  }
  want *= count;
  for (int r = -1; r < REPS; r++) {
    float sum = 0;
    ns[r < 0 ? 0 : r] = peer->reduce(x, len, count, &sum);
    double err = fabs(sum - want) / want;
    if (!(err <= (len == SMALL_LEN ? 0 : 1e-3))) bench_ok = 0;
    worst = fmax(worst, err);
  }
  return worst;
}

// Fills ns with REPS timings after a warm-up. Each run sends other bytes.
static void run_upload(const Peer *peer, double *ns) {
  void *data = aligned_alloc(4096, UPLOAD_BYTES), *back = aligned_alloc(4096, UPLOAD_BYTES);
  for (int r = -1; r < REPS; r++) {
    memset(data, r + 2, UPLOAD_BYTES);
    ns[r < 0 ? 0 : r] = peer->upload(data, back, UPLOAD_BYTES);
    if (memcmp(data, back, UPLOAD_BYTES) != 0) bench_ok = 0;
  }
  free(data);
  free(back);
}

static void run_ripple(const Peer *peer, long replays, double *ns) {
  uint32_t got[RING_LEN], want[2][RING_LEN];
  for (int i = 0; i < RING_LEN; i++) got[i] = want[0][i] = (uint32_t)element(i);
  peer->ripple(got, replays, ns);
  for (long k = 0; k < (1 + REPS) * replays * RIPPLE_STEPS; k++)
    for (int i = 0; i < RING_LEN; i++) want[(k + 1) % 2][i] = ripple_at(want[k % 2], i);
  if (memcmp(got, want[0], sizeof got) != 0) bench_ok = 0;
}

static void run_transfer(const Peer *peer, double *up, double *down) {
  const float *data = peer->transfer(up, down);
  int wrong = 0;
  for (int i = 0; i < TRANSFER_LEN; i++) wrong |= data[i] != element(i) + 2 * (1 + REPS);
  if (wrong) bench_ok = 0;
}

static void check_loop(Loop loop, long launches, const float *y) {
  int wrong = 0;
  if (loop == SAXPY) {
    for (int i = 0; i < LARGE_LEN; i++) wrong |= y[i] != 0.5f * launches * element(i);
  } else if (loop == PASS) {
    for (int i = 0; i < LARGE_LEN; i++) wrong |= y[i] != element(i) + 1;
  } else {
    for (int row = 1; row <= GRID_HEIGHT; row++)
      for (int i = row * GRID_PITCH + 1; i <= row * GRID_PITCH + GRID_WIDTH; i++)
        wrong |= y[i] != 0.25f * (element(i - 1) + element(i + 1) + element(i - GRID_PITCH) + element(i + GRID_PITCH));
  }
  if (wrong) bench_ok = 0;
}

// Prints the line for REPS runs, and returns the exit status. extra holds more fields.
static int report(char **argv, long tasks, double *ns, const char *extra) {
  double mid = median(ns);
  printf("{\"peer\":\"%s\",\"workload\":\"%s\",\"tasks\":%ld,\"ns_per_task\":%.1f,"
         "\"peak_rss_mb\":%.1f,\"ok\":%s,\"ns_min\":%.1f,\"ns_max\":%.1f%s}\n",
         argv[1], argv[2], tasks, mid / tasks, peak_rss_mb(), bench_ok ? "true" : "false",
         ns[0] / tasks, ns[REPS - 1] / tasks, extra);
  fflush(stdout);
  return !bench_ok;
}

// The ways in which a peer has done one workload. It is judged by the fastest.
typedef struct { double fastest[REPS]; char fields[256]; } Forms;

static void add_form(Forms *forms, const char *name, long tasks, double *ns) {
  size_t used = strlen(forms->fields);
  double mid = median(ns);
  if (used == 0 || mid < median(forms->fastest)) memcpy(forms->fastest, ns, sizeof forms->fastest);
  snprintf(forms->fields + used, sizeof forms->fields - used, "%s\"%s\":%.1f", used ? "," : "", name, mid / tasks);
}

static int report_forms(char **argv, long tasks, Forms *forms) {
  char extra[sizeof forms->fields + 16];
  snprintf(extra, sizeof extra, ",\"forms\":{%s}", forms->fields);
  return report(argv, tasks, forms->fastest, extra);
}

// Times and checks each of the peer's forms of a loop.
static Forms run_loop(const Peer *peer, Loop loop, long count) {
  void *y;
  if (posix_memalign(&y, 4096, loop_len(loop) * sizeof(float)) != 0) fprintf(stderr, "out of memory\n"), exit(1);
  Forms forms = {{0}, ""};
  double ns[REPS];
  const char *name;
  for (int form = 0; (name = peer->loop(loop, form, count, (float *)y, ns)); form++) {
    check_loop(loop, (1 + REPS) * count, (float *)y);
    add_form(&forms, name, count, ns);
  }
  if (!forms.fields[0]) fprintf(stderr, "this peer has no form of that loop\n"), exit(2);
  free(y);
  return forms;
}

// Arguments: PEER WORKLOAD [TASKS].
static inline int bench_main(const Peer *peer, int argc, char **argv) {
  static const char *const kinds[] = {"chain", "spread", "readers", "stencil", "roundtrip"};
  static const char *const loops[] = {"saxpy", "jacobi", "pass"};
  const char *name = argc > 2 ? argv[2] : "";
  long tasks = argc > 3 ? atol(argv[3]) : 0;
  double ns[REPS];
  char extra[128] = "";
  int kind = CHAIN;
  while (kind <= ROUNDTRIP && strcmp(name, kinds[kind]) != 0) kind++;
  int loop = SAXPY;
  while (loop <= PASS && strcmp(name, loops[loop]) != 0) loop++;

  if (peer->graph && kind <= ROUNDTRIP) {
    Job job = make_job((Kind)kind, tasks > 0 ? tasks : kind == ROUNDTRIP ? 20000 : 100000, 0);
    tasks = job.tasks;
    run_graph(peer, make_job(job.kind, tasks / 10, 0));
    for (int r = 0; r < REPS; r++) ns[r] = run_graph(peer, job);
  } else if (peer->graph && strncmp(name, "metg", 4) == 0) {
    sscanf(name, "metg-%d", &width);
    Point p = metg(peer, tasks > 0 ? tasks : 100000);
    char value[32] = "null";
    if (p.efficiency >= 0.5) snprintf(value, sizeof value, "%.0f", p.task_ns);
    snprintf(extra, sizeof extra, ",\"metg_ns\":%s,\"efficiency\":%.3f", value, p.efficiency);
    tasks = p.tasks;
    memcpy(ns, p.ns, sizeof ns);
  } else if (peer->reduce && strcmp(name, "reduce-small") == 0) {
    if (tasks <= 0) tasks = 10000;
    run_reduce(peer, SMALL_LEN, tasks, ns);
  } else if (peer->reduce && strcmp(name, "reduce-large") == 0) {
    tasks = 1;
    double err = run_reduce(peer, LARGE_LEN, 1, ns);
    snprintf(extra, sizeof extra, ",\"gb_per_s\":%.1f,\"rel_err\":%.2g",
             sizeof(float) * LARGE_LEN / median(ns), err);
  } else if (peer->upload && strcmp(name, "upload") == 0) {
    tasks = 1;
    run_upload(peer, ns);
    snprintf(extra, sizeof extra, ",\"gb_per_s\":%.1f", (double)UPLOAD_BYTES / median(ns));
  } else if (peer->transfer && strcmp(name, "transfer") == 0) {
    double up[REPS], down[REPS];
    tasks = 1;
    run_transfer(peer, up, down);
    for (int r = 0; r < REPS; r++) ns[r] = up[r] + down[r];
    snprintf(extra, sizeof extra, ",\"upload_ns\":%.0f,\"download_ns\":%.0f", median(up), median(down));
  } else if (peer->ripple && strcmp(name, "ripple") == 0) {
    long replays = tasks <= 0 ? 10 : tasks < RIPPLE_STEPS ? 1 : tasks / RIPPLE_STEPS;
    tasks = replays * RIPPLE_STEPS;
    run_ripple(peer, replays, ns);
  } else if (peer->loop && loop <= PASS) {
    if (tasks <= 0) tasks = 20;
    Forms forms = run_loop(peer, (Loop)loop, tasks);
    return report_forms(argv, tasks, &forms);
  } else {
    fprintf(stderr, "usage: %s PEER WORKLOAD [TASKS], with a workload this peer has\n", argv[0]);
    return 2;
  }
  return report(argv, tasks, ns, extra);
}

#endif
