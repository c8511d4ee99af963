// Plain OpenCL on an in-order queue, with no events and no dependency tracking.
// Uses the first device of the first platform whose name contains $OPENCL_PLATFORM.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "bench.h"

static const char *source =
    "kernel void inc(global long *out) { *out += 1; }\n"
    "kernel void add(global long *out, global const long *in) { *out += *in; }\n"
    "kernel void mix3(global long *out, global const long *l, global const long *m,\n"
    "                 global const long *r, long spin) {\n"
    "  ulong x = *l + 2;\n"
    "  for (long k = 0; k < spin; k++) x = (x ^ (x >> 29)) * 0x9e3779b97f4a7c15ul;\n"
    "  *out = (*l + *m + *r + (x == 1)) % 1000000007;\n"
    "}\n"
    // Work-item g adds the sum of its n floats to out[g]. Shaped for a CPU.
    "kernel void sum(global float *out, global const float16 *x, long n) {\n"
    "  size_t g = get_global_id(0);\n"
    "  float16 s = 0;\n"
    "  for (long i = 0; i < n / 16; i++) s += x[g * (n / 16) + i];\n"
    "  float4 q = s.lo.lo + s.lo.hi + s.hi.lo + s.hi.hi;\n"
    "  out[g] += q.x + q.y + q.z + q.w;\n"
    "}\n";

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernels[3], sum_kernel; // kernels is indexed by Op

#define CHECK(err) check(err, __LINE__)
static void check(cl_int err, int line) {
  if (err == CL_SUCCESS) return;
  fprintf(stderr, "opencl.c:%d: OpenCL error %d\n", line, err);
  exit(1);
}

static cl_mem buffer(cl_mem_flags flags, size_t size, const void *host) {
  cl_int err;
  cl_mem m = clCreateBuffer(context, flags, size, (void *)host, &err);
  CHECK(err);
  CHECK(clEnqueueMigrateMemObjects(queue, 1, &m, 0, 0, NULL, NULL));
  CHECK(clFinish(queue));
  return m;
}

static void launch(cl_kernel k, size_t items) {
  CHECK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &items, &(size_t){1}, 0, NULL, NULL));
}

static double graph(const Job *job, int64_t *cells) {
  static const int inputs[] = {[INC] = 0, [ADD] = 1, [MIX] = 3};
  cl_mem m[SPREAD_CELLS];
  for (int c = 0; c < job->cells; c++) m[c] = buffer(CL_MEM_COPY_HOST_PTR, sizeof *cells, &cells[c * PAD]);
  CHECK(clSetKernelArg(kernels[MIX], 4, sizeof job->spin, &job->spin));

  double t0 = now_ns();
  for (long i = 0; i < job->tasks; i++) {
    Task t = task_at(job, i);
    CHECK(clSetKernelArg(kernels[t.op], 0, sizeof(cl_mem), &m[t.out]));
    for (int a = 0; a < inputs[t.op]; a++)
      CHECK(clSetKernelArg(kernels[t.op], 1 + a, sizeof(cl_mem), &m[t.in[a]]));
    launch(kernels[t.op], 1);
    if (job->kind == ROUNDTRIP) CHECK(clFinish(queue));
  }
  CHECK(clFinish(queue));
  double ns = now_ns() - t0;

  for (int c = 0; c < job->cells; c++) {
    CHECK(clEnqueueReadBuffer(queue, m[c], CL_TRUE, 0, sizeof *cells, &cells[c * PAD], 0, NULL, NULL));
    CHECK(clReleaseMemObject(m[c]));
  }
  return ns;
}

// The host adds up the work-items' partial sums, inside the timed region.
static double reduce(const float *x, long len, long count, float *sum) {
  enum { MAX_ITEMS = 256 };
  float parts[MAX_ITEMS] = {0};
  size_t items = len == SMALL_LEN ? 1 : MAX_ITEMS;
  cl_long each = len / items;
  cl_mem in = buffer(CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, len * sizeof *x, x);
  cl_mem out = buffer(CL_MEM_COPY_HOST_PTR, sizeof parts, parts);
  CHECK(clSetKernelArg(sum_kernel, 0, sizeof out, &out));
  CHECK(clSetKernelArg(sum_kernel, 1, sizeof in, &in));
  CHECK(clSetKernelArg(sum_kernel, 2, sizeof each, &each));

  double t0 = now_ns();
  for (long k = 0; k < count; k++) launch(sum_kernel, items);
  CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof parts, parts, 0, NULL, NULL));
  *sum += simd_sum(parts, items);
  double ns = now_ns() - t0;

  CHECK(clReleaseMemObject(in));
  CHECK(clReleaseMemObject(out));
  return ns;
}

// The buffer is made once, so that no run after the first allocates.
static double upload(const void *data, void *back, size_t size) {
  static cl_mem m;
  if (!m) m = buffer(CL_MEM_READ_WRITE, size, NULL);
  double t0 = now_ns();
  CHECK(clEnqueueWriteBuffer(queue, m, CL_TRUE, 0, size, data, 0, NULL, NULL));
  CHECK(clFinish(queue));
  double ns = now_ns() - t0;
  CHECK(clEnqueueReadBuffer(queue, m, CL_TRUE, 0, size, back, 0, NULL, NULL));
  return ns;
}

static cl_device_id find_device(const char *wanted) {
  cl_platform_id platforms[16];
  cl_uint n = 0;
  CHECK(clGetPlatformIDs(16, platforms, &n));
  for (cl_uint i = 0; i < n && i < 16; i++) {
    char name[256];
    cl_device_id device;
    CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
    if (strstr(name, wanted) && !clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL))
      return device;
  }
  fprintf(stderr, "no OpenCL platform with a device has \"%s\" in its name\n", wanted);
  exit(1);
}

int main(int argc, char **argv) {
  const char *wanted = getenv("OPENCL_PLATFORM");
  cl_device_id device = find_device(wanted ? wanted : "");
  cl_int err;
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &err), CHECK(err);
  queue = clCreateCommandQueue(context, device, 0, &err), CHECK(err);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &err);
  CHECK(err);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
  kernels[INC] = clCreateKernel(program, "inc", &err), CHECK(err);
  kernels[ADD] = clCreateKernel(program, "add", &err), CHECK(err);
  kernels[MIX] = clCreateKernel(program, "mix3", &err), CHECK(err);
  sum_kernel = clCreateKernel(program, "sum", &err), CHECK(err);
  return bench_main(&(Peer){graph, reduce, upload}, argc, argv);
}
