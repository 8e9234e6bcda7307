extern "C++" {
#include <cstring>
}
