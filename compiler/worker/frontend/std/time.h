extern "C++" {
#include <ctime>
}
