extern "C++" {
#include <cfloat>
}
