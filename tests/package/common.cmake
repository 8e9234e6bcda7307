# What the packaging tests share. Each works in the folder ${work}, which it removes if it passes.

cmake_minimum_required(VERSION 3.25)
include(${THIS_BUILD})

cmake_path(GET CMAKE_SCRIPT_MODE_FILE STEM test)
set(work ${WORK}/${test})
set(made ${WORK}/made)
set(project "${work}/my project")
file(REMOVE_RECURSE ${work})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/outside/ DESTINATION ${project})

set(ENV{KJIT_CACHE_DIR} ${work}/cache)
set(ENV{KJIT_DEVICE} cpu)
unset(ENV{KJIT_WORKER_PATH})
unset(ENV{LD_LIBRARY_PATH})
if(NOT DEFINED ENV{KJIT_TOOLKIT})
  set(ENV{KJIT_TOOLKIT} ${TOOLKIT})
endif()

# What the outside program prints for axpy.kj, and for its bundle.
set(from_source "^12 24 36 ")
set(from_bundle "^31 61 91 ")

# Runs a command that must succeed, and sets `output`.
function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN} ended with ${status}:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# Runs a command whose output must match `pattern`.
function(expect pattern)
  run(${ARGN})
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN} should print '${pattern}', but printed:\n${output}")
  endif()
endfunction()

# Copies kjit's sources as they are now, whether or not git knows them.
function(copy_sources destination)
  file(GLOB entries ${SOURCE}/[a-zA-Z]*)
  foreach(entry IN LISTS entries)
    cmake_path(IS_PREFIX entry ${BUILD} holds_this_build)
    if(NOT holds_this_build AND NOT EXISTS ${entry}/CMakeCache.txt AND NOT entry MATCHES "/dist$")
      file(COPY ${entry} DESTINATION ${destination})
    endif()
  endforeach()
endfunction()

# ccache hashes paths relative to the build folder. So a copy's build folder lies where this one does.
set(build_in_checkout build)
cmake_path(IS_PREFIX SOURCE ${BUILD} is_inside)
if(is_inside AND NOT BUILD STREQUAL SOURCE)
  file(RELATIVE_PATH build_in_checkout ${SOURCE} ${BUILD})
endif()

# Configures `source` with this build's flags, and sets `build`.
function(configure_alike source checkout)
  set(build ${checkout}/${build_in_checkout})
  set(toolkit ${TOOLKIT})
  cmake_path(IS_PREFIX BUILD ${TOOLKIT} has_own_toolkit)
  if(has_own_toolkit)
    file(RELATIVE_PATH relative ${BUILD} ${TOOLKIT})
    set(toolkit ${build}/${relative})
    cmake_path(GET toolkit PARENT_PATH parent)
    file(MAKE_DIRECTORY ${parent})
    file(CREATE_LINK ${TOOLKIT} ${toolkit} SYMBOLIC)
  endif()
  if(LAUNCHER)
    set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} ${LAUNCHER})
    set(ENV{CCACHE_BASEDIR} ${work})
  endif()
  run(${CMAKE_COMMAND} -G Ninja -S ${source} -B ${build} ${SAME_FLAGS} -DKJIT_TOOLKIT=${toolkit}
      -DKJIT_CUDA_ARCHITECTURE=sm_80 ${ARGN})
  set(build ${build} PARENT_SCOPE)
endfunction()

# Builds the outside project in ${work}/`name`, against the installation in `prefix`.
function(build_against prefix name)
  run(${CMAKE_COMMAND} -S ${project} -B ${work}/${name} -DCMAKE_PREFIX_PATH=${prefix}
      -DCMAKE_CXX_COMPILER=${COMPILER} ${ARGN})
  file(STRINGS ${work}/${name}/CMakeCache.txt found REGEX "^kjit_DIR")
  string(FIND "${found}" "=${prefix}/" place)
  if(place EQUAL -1)
    message(FATAL_ERROR "another kjit was found: ${found}")
  endif()
  run(${CMAKE_COMMAND} --build ${work}/${name})
endfunction()

# Checks that a project of these `calls` cannot be configured against the installation in `prefix`.
function(expect_refusal prefix reason calls)
  file(WRITE ${work}/wrong/CMakeLists.txt
       "cmake_minimum_required(VERSION 3.25)\nproject(wrong CXX)\n${calls}\n")
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${work}/wrong -B ${work}/wrong/build
                          -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${COMPILER}
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE output)
  if(status EQUAL 0 OR NOT output MATCHES "${reason}")
    message(FATAL_ERROR "${calls} should fail with '${reason}', but gave:\n${output}")
  endif()
endfunction()

# Checks that the bundle is compiled again after an edit to its header, and only then.
function(expect_header_tracking build)
  run(${CMAKE_COMMAND} --build ${build} --target outside)
  if(output MATCHES "the bundle|Linking")
    message(FATAL_ERROR "nothing changed, but the build said:\n${output}")
  endif()
  file(WRITE ${project}/kernels/headers/gain.h "#define GAIN 100\n")
  run(${CMAKE_COMMAND} --build ${build} --target outside)
  expect("^211 421 631 " ${build}/outside)
endfunction()
