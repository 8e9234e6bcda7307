# kjit_add_bundle with generator expressions and awkward paths, under each kind of generator.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
set(prefix "${made}/moved here")
set(project "${work}/lr=0.1 & more")

file(WRITE ${project}/k.kj [=[
#include "gain.h"
static_assert(RANGE[0] == '[' && sizeof(TEXT) == 4);
#ifndef CHECKED
#define CHECKED 0
#endif
template <int N>
[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = CHECKED + GAIN + OFFSET + N; }
]=])
file(WRITE ${project}/CMakeLists.txt [=[
cmake_minimum_required(VERSION 3.21)
project(bundles CXX)
find_package(kjit REQUIRED COMPONENTS compiler)
add_library(settings INTERFACE)
target_include_directories(settings INTERFACE first "second$#")
target_compile_definitions(settings INTERFACE OTHER=1 OFFSET=20)
kjit_add_bundle(kernels SOURCE "$<1:k.kj>" OUTPUT "$<CONFIG>/k.kjb"
  TARGETS cpu "$<$<CONFIG:Other>:sm_1>"
  KERNELS "$<1:k<3$<ANGLE-R>>"
  INCLUDE_DIRS "$<TARGET_PROPERTY:settings,INTERFACE_INCLUDE_DIRECTORIES>"
  DEFINES "RANGE=\"[0,1)\"" "TEXT=\"a\;b\"" "$<$<CONFIG:Debug>:CHECKED=1000>"
          "$<TARGET_PROPERTY:settings,INTERFACE_COMPILE_DEFINITIONS>"
  FLAGS "$<$<CONFIG:Other>:-wrong>"
  OPTIONS "$<$<CONFIG:Debug>:--check-bounds>")
]=])

function(expect_value build config value)
  run(${CMAKE_COMMAND} --build ${build} --config ${config})
  expect("\\[${value}\\]" ${prefix}/bin/kjit run ${build}/${config}/k.kjb k<3> --extent 1 zeros:1)
  run(${CMAKE_COMMAND} --build ${build} --config ${config})
  # CMake's makefiles remember a deleted header, and so run the command each time.
  if(output MATCHES "the bundle" AND NOT (build MATCHES "Makefiles$" AND NOT EXISTS "${header}"))
    message(FATAL_ERROR "nothing changed, but the build said:\n${output}")
  endif()
endfunction()

set(header "${project}/second$#/gain.h")
foreach(generator Ninja "Unix Makefiles" "Ninja Multi-Config")
  set(build ${work}/${generator})
  file(REMOVE ${project}/first/gain.h)
  file(WRITE ${header} "#define GAIN 100\n")
  run(${CMAKE_COMMAND} -G ${generator} -S ${project} -B ${build} -DCMAKE_PREFIX_PATH=${prefix}
      -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_BUILD_TYPE=Release)
  expect_value(${build} Release 123)
  file(WRITE ${header} "#define GAIN 200\n")
  expect_value(${build} Release 223)
  file(REMOVE ${header})
  file(WRITE ${project}/first/gain.h "#define GAIN 300\n")
  expect_value(${build} Release 323)
endforeach()
expect_value(${build} Debug 1323)
file(REMOVE_RECURSE ${work})
