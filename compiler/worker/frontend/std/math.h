extern "C++" {
#include <cmath>
}
