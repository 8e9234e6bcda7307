#pragma once

// What every dialect source sees without asking. An editor or a host compiler may include it too.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "kjit/kernel/atomic.hpp"
#include "kjit/kernel/bits.hpp"
#include "kjit/kernel/block.hpp"
#include "kjit/kernel/derivative.hpp"
#include "kjit/kernel/group.hpp"
#include "kjit/kernel/half.hpp"
#include "kjit/kernel/matrix.hpp"
#include "kjit/kernel/random.hpp"
#include "kjit/kernel/thread.hpp"
#include "kjit/kernel/vector.hpp"
#include "kjit/kernel/view.hpp"
