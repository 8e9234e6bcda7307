extern "C++" {
#include <cstdlib>
}
