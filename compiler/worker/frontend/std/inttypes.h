extern "C++" {
#include <cinttypes>
}
