add_executable(periodogram periodogram.cpp)
target_link_libraries(periodogram PRIVATE kjit::kjit)
add_test(NAME example.periodogram COMMAND periodogram)
set_tests_properties(example.periodogram PROPERTIES ENVIRONMENT KJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
