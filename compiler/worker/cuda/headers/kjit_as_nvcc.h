#pragma once

// Comes before a source that is read as nvcc reads it. That source is preprocessed already, so the
// macros that nvcc lacks can be used, and yet decide no #if.
#include <kjit_gnu.h>
#include <kjit_implied.h>

#include <cfloat>
#include <cstdint>

// For a using-directive whose header is for the host.
namespace cub {}
namespace thrust {}

// Stands for a type of the host's in the parameters of a constructor.
template <unsigned long>
struct __kjit_slot {};

// Stands for a container of the host's in a class. Like that, it is no plain old data.
template <int __size>
class alignas(8) __kjit_bytes {
  char __bytes[__size];
};

// NVRTC has these only in relocatable code. As templates, they yield to a source's own.
#ifndef __CUDACC_RDC__
template <class = void>
__device__ __forceinline__ void cudaGridDependencySynchronize() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
}
template <class = void>
__device__ __forceinline__ void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;");
}
#endif

// NVRTC refuses a function that is marked __host__ alone, even one that nothing calls.
#undef __host__
#define __host__
