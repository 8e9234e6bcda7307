extern "C++" {
#include <cassert>
}
