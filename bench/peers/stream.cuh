// The stream that the CUDA peers work on, and the checking of their calls.
#ifndef STREAM_CUH
#define STREAM_CUH

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

// Ends the program unless a call to CUDA, cuBLAS or cuSPARSE succeeds.
#define CHECK(call) check(call, #call)

template <class Status> static void check(Status status, const char *call) {
  if (status == 0) return;
  fprintf(stderr, "%s: status %d; CUDA's last error: %s\n", call, (int)status, cudaGetErrorString(cudaGetLastError()));
  exit(1);
}

enum { BLOCK = 256 };

static unsigned blocks(long threads) { return (unsigned)((threads + BLOCK - 1) / BLOCK); }

// It does not wait for the default stream, which makes its launches cheaper.
static cudaStream_t stream;

static void open_stream() { CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }

// Waits for the stream, and notices a launch that was refused.
static void finish() {
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaGetLastError());
}

template <class T> static void copy_async(T *to, const T *from, size_t count) {
  CHECK(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream));
}

// Fills ns with REPS timings, after a warm-up, of count calls of enqueue and one wait.
template <class F> static void time_runs(long count, double *ns, F enqueue) {
  finish();
  for (int r = -1; r < REPS; r++) {
    double t0 = now_ns();
    for (long k = 0; k < count; k++) enqueue();
    finish();
    ns[r < 0 ? 0 : r] = now_ns() - t0;
  }
}

// Returns what enqueue puts on the stream, as a graph that is ready to launch.
template <class F> static cudaGraphExec_t capture(F enqueue) {
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  enqueue();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  CHECK(cudaGraphDestroy(graph));
  return ready;
}

#endif
