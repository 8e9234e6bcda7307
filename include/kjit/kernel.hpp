#pragma once

// What every dialect source sees without asking. An editor or a host compiler may include it too.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "kjit/kernel/thread.hpp"
#include "kjit/kernel/view.hpp"
