extern "C++" {
#include <climits>
}
