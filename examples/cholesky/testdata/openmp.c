// The factoring of factor.go, as OpenMP tasks. Usage: openmp ROWS TILE RUNS
//
// It reads the matrix, factors a copy of it for each run, and writes the median of the
// nanoseconds as a double, and then the factor. ROWS is a multiple of TILE.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long n, side;

// The tile routines do the same operations as the Go ones, with columns in the inner loop.

static void factor_tile(float *a) {
	for (long y = 0; y < side; y++) {
		float *restrict row = a + y * n;
		for (long k = 0; k < y; k++) {
			const float *restrict above = a + k * n;
			for (long x = y; x < side; x++) row[x] -= above[y] * above[x];
		}
		const float pivot = sqrtf(row[y]);
		for (long x = y; x < side; x++) row[x] /= pivot;
	}
}

static void solve(const float *restrict u, float *b) {
	for (long y = 0; y < side; y++) {
		float *restrict row = b + y * n;
		for (long k = 0; k < y; k++) {
			const float *restrict above = b + k * n;
			for (long x = 0; x < side; x++) row[x] -= u[k * n + y] * above[x];
		}
		for (long x = 0; x < side; x++) row[x] /= u[y * n + y];
	}
}

static void update(const float *restrict a, const float *restrict b, float *restrict c) {
	for (long y = 0; y < side; y++)
		for (long k = 0; k < side; k++)
			for (long x = 0; x < side; x++) c[y * n + x] -= a[k * n + y] * b[k * n + x];
}

static double factor(float *m) {
	const long tiles = n / side;
	double start = 0, end = 0;
#define TILE(i, j) (m + (i) * side * n + (j) * side)
#pragma omp parallel
#pragma omp single
	{
		start = omp_get_wtime();
		for (long k = 0; k < tiles; k++) {
			float *u = TILE(k, k);
#pragma omp task depend(inout : u[0])
			factor_tile(u);
			for (long j = k + 1; j < tiles; j++) {
				float *b = TILE(k, j);
#pragma omp task depend(in : u[0]) depend(inout : b[0])
				solve(u, b);
			}
			for (long i = k + 1; i < tiles; i++)
				for (long j = i; j < tiles; j++) {
					float *a = TILE(k, i), *b = TILE(k, j), *c = TILE(i, j);
#pragma omp task depend(in : a[0], b[0]) depend(inout : c[0])
					update(a, b, c);
				}
		}
#pragma omp taskwait
		end = omp_get_wtime();
	}
	return (end - start) * 1e9;
}

static int ascending(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

int main(int argc, char **argv) {
	if (argc != 4) return 2;
	n = atol(argv[1]), side = atol(argv[2]);
	const long runs = atol(argv[3]);
	float *a = aligned_alloc(4096, n * n * sizeof *a), *u = aligned_alloc(4096, n * n * sizeof *u);
	double *ns = malloc((runs + 1) * sizeof *ns);
	if (fread(a, sizeof *a, n * n, stdin) != (size_t)(n * n)) return 1;
	for (long r = 0; r <= runs; r++) ns[r] = factor(memcpy(u, a, n * n * sizeof *a));
	qsort(ns + 1, runs, sizeof *ns, ascending); // the first only warms up
	fwrite(ns + 1 + runs / 2, sizeof *ns, 1, stdout);
	fwrite(u, sizeof *u, n * n, stdout);
	return 0;
}
