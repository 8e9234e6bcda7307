#pragma once

// A host library. Kernels rely only on what it includes.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

// A struct that a kernel takes may hold one.
typedef struct cublasContext* cublasHandle_t;
