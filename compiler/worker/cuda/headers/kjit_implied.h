#pragma once

// What nvcc includes in every source.
#include <cuda_runtime.h>
#include <sys/types.h>

#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

// From <endian.h> and <bits/wordsize.h>.
#define __WORDSIZE 64
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
