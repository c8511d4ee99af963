// Package cublastest tests CUDA tasks with a real library, cuBLAS. It is also the example to
// follow for calling one.
package cublastest
