#pragma once

#include <kjit_stream_names.h>
#include_next <thrust/random.h>
