extern "C++" {
#include <cstddef>
}
