extern "C++" {
#include <cstdio>
}
