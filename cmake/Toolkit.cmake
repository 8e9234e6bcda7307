# Finds the CUDA toolkit that supplies the headers, and nvcc for the library's own kernels. Nothing
# of it is linked. CMake's FindCUDAToolkit is not used: it does not accept NVIDIA's Python wheels.

include(${CMAKE_CURRENT_LIST_DIR}/ToolkitSearch.cmake)

set(KJIT_TOOLKIT "" CACHE PATH "The CUDA toolkit's folder; searched for when empty")
set(KJIT_CUDA_ARCHITECTURE all-major CACHE STRING "nvcc's -arch for the library's own kernels")

if(NOT KJIT_TOOLKIT)
  kjit_search_for_toolkit(found ${PROJECT_BINARY_DIR})
  set(KJIT_TOOLKIT ${found} CACHE PATH "The CUDA toolkit's folder" FORCE)
endif()
kjit_read_toolkit(${KJIT_TOOLKIT})
if(toolkit_problem)
  message(FATAL_ERROR "KJIT_TOOLKIT: ${toolkit_problem}")
endif()
set(KJIT_TOOLKIT_VERSION ${toolkit_version})
set(KJIT_TOOLKIT_INCLUDE_DIR ${toolkit_include_dir})
set(KJIT_TOOLKIT_LIBRARY_DIR ${toolkit_library_dir})
message(STATUS "CUDA toolkit: ${KJIT_TOOLKIT} (${KJIT_TOOLKIT_VERSION})")

# The library remembers where its toolkit is, unless that goes when the build is deleted. Such a
# toolkit it finds beside the worker: in the build tree as a link, and once installed as a copy.
cmake_path(IS_PREFIX CMAKE_BINARY_DIR ${KJIT_TOOLKIT} NORMALIZE is_in_build)
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${KJIT_TOOLKIT} NORMALIZE is_in_source)
set(link ${PROJECT_BINARY_DIR}/${KJIT_WORKER_DIR}/toolkit)
file(REMOVE ${link})
if(is_in_build OR is_in_source)
  set(KJIT_LASTING_TOOLKIT "")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${KJIT_WORKER_DIR})
  file(CREATE_LINK ${KJIT_TOOLKIT} ${link} SYMBOLIC)
else()
  set(KJIT_LASTING_TOOLKIT ${KJIT_TOOLKIT})
endif()

set(KJIT_NVCC ${KJIT_TOOLKIT}/bin/nvcc)
add_library(kjit_cuda_headers INTERFACE)
target_include_directories(kjit_cuda_headers SYSTEM INTERFACE ${KJIT_TOOLKIT_INCLUDE_DIR})

# kjit_nvcc(<output> <source> [FLAGS <flag>...] [DEPENDS <file>...]) compiles device code.
function(kjit_nvcc output source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;DEPENDS")
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${KJIT_NVCC} -std=c++20 --expt-relaxed-constexpr
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            ${arg_FLAGS} ${source} -o ${output}
    DEPENDS ${source} ${arg_DEPENDS}
    VERBATIM)
endfunction()

# kjit_portable_ptx(<output> <source> [DEPENDS <file>...]) compiles device code to PTX that every
# driver and GPU of CUDA 12.4 or later loads, whichever toolkit this is. See PortablePtx.cmake.
function(kjit_portable_ptx output source)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/PortablePtx.cmake)
  kjit_nvcc(${output}.in ${source} FLAGS -ptx -arch=compute_75 -DKJIT_PORTABLE_PTX ${ARGN})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNVCC=${KJIT_NVCC} -DINPUT=${output}.in -DOUTPUT=${output} -P ${script}
    DEPENDS ${output}.in ${script}
    VERBATIM)
endfunction()
