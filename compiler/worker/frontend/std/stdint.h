extern "C++" {
#include <cstdint>
}
