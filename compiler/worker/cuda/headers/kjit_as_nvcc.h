#pragma once

// Comes before a source that is read as nvcc reads it. That source is preprocessed already, so the
// macros that nvcc lacks can be used, and yet decide no #if.
#include <kjit_gnu.h>
#include <kjit_implied.h>

#include <cfloat>
#include <cstdint>

// NVRTC refuses a function that is marked __host__ alone, even one that nothing calls.
#undef __host__
#define __host__
