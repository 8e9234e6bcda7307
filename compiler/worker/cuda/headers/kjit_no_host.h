#pragma once

// NVRTC refuses a function marked __host__ alone, even one that nothing calls.
#undef __host__
#define __host__
