# Finds the CUDA toolkit that supplies the headers, and nvcc for the library's own kernels. Nothing
# of it is linked. CMake's FindCUDAToolkit is not used: it does not accept NVIDIA's Python wheels.

set(KJIT_TOOLKIT "" CACHE PATH "The CUDA toolkit's folder; searched for when empty")

if(NOT KJIT_TOOLKIT)
  find_program(nvcc_on_path nvcc NO_CACHE)
  if(nvcc_on_path)
    file(REAL_PATH ${nvcc_on_path} nvcc_on_path)
    cmake_path(GET nvcc_on_path PARENT_PATH beside_nvcc)
    cmake_path(GET beside_nvcc PARENT_PATH beside_nvcc)
  endif()
  set(candidates $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${beside_nvcc} /usr/local/cuda /opt/cuda
                 ${PROJECT_BINARY_DIR}/toolkit/nvidia/cu13)
  foreach(folder IN LISTS candidates)
    if(EXISTS ${folder}/include/nvrtc.h AND EXISTS ${folder}/bin/nvcc)
      set(KJIT_TOOLKIT ${folder} CACHE PATH "The CUDA toolkit's folder" FORCE)
      break()
    endif()
  endforeach()
  if(NOT KJIT_TOOLKIT)
    message(FATAL_ERROR "No CUDA toolkit in: ${candidates}. Set CUDA_HOME, or run scripts/setup.")
  endif()
endif()
message(STATUS "CUDA toolkit: ${KJIT_TOOLKIT}")

set(KJIT_NVCC ${KJIT_TOOLKIT}/bin/nvcc)
add_library(kjit_cuda_headers INTERFACE)
target_include_directories(kjit_cuda_headers SYSTEM INTERFACE ${KJIT_TOOLKIT}/include)

# kjit_nvcc(<output> <source> [FLAGS <flag>...] [DEPENDS <file>...]) compiles device code.
function(kjit_nvcc output source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;DEPENDS")
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${KJIT_NVCC} -std=c++20 -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            ${arg_FLAGS} ${source} -o ${output}
    DEPENDS ${source} ${arg_DEPENDS}
    VERBATIM)
endfunction()
