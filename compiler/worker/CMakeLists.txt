include(${PROJECT_SOURCE_DIR}/cmake/Llvm.cmake)

add_executable(kjit-worker
  deep_stack.cpp
  main.cpp
  source_files.cpp
  work_folder.cpp
  cuda/build.cpp
  cuda/clock_scan.cpp
  cuda/file_hooks.cpp
  cuda/kernel_questions.cpp
  cuda/kernel_scan.cpp
  cuda/link.cpp
  cuda/log.cpp
  cuda/nvcc.cpp
  cuda/nvrtc.cpp
  cuda/preamble.cpp
  cuda/reflection.cpp
  cuda/remedies.cpp
  frontend/attributes.cpp
  frontend/calls.cpp
  frontend/diagnostics.cpp
  frontend/edits.cpp
  frontend/fragments.cpp
  frontend/kernels.cpp
  frontend/lower.cpp
  frontend/parameters.cpp
  frontend/prelude.cpp
  frontend/reach.cpp
  frontend/restrictions.cpp
  frontend/run_clang.cpp
  frontend/widening.cpp
  frontend/traits.cpp
  frontend/units.cpp
  frontend/variables.cpp
  cpu/build.cpp
  cpu/codegen.cpp
  cpu/link.cpp
  cpu/threads.cpp)
target_link_libraries(kjit-worker PRIVATE kjit_artifact kjit_cuda_headers kjit_llvm)

# The time goes to LLVM's own code; optimising ours further only slows the build.
target_compile_options(kjit-worker PRIVATE -O1)
# g++ sees a null `this` in a branch of Clang's LazyOffsetPtr that is never taken.
target_compile_options(kjit-worker PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull>)
# With no relocations to apply, this large program starts several times faster.
set_target_properties(kjit-worker PROPERTIES
  POSITION_INDEPENDENT_CODE OFF
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KJIT_WORKER_DIR})
target_link_options(kjit-worker PRIVATE -no-pie LINKER:--build-id,--gc-sections,--as-needed)
foreach(hook fopen fopen64 stat __xstat)
  target_link_options(kjit-worker PRIVATE LINKER:--export-dynamic-symbol=${hook})
endforeach()

# The headers that sources find with no include folder: "dialect/" for Clang, "cuda/" for NVRTC.
set(headers)
macro(embed_folder prefix folder)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${ARGN})
  foreach(name IN LISTS names)
    list(APPEND headers ${prefix}/${name}=${folder}/${name})
  endforeach()
endmacro()
set(public ${PROJECT_SOURCE_DIR}/include)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
embed_folder(dialect ${public} ${public}/kjit/kernel.hpp ${public}/kjit/kernel/*)
embed_folder(dialect ${here}/frontend/std ${here}/frontend/std/*)
embed_folder(cuda ${here}/cuda/headers ${here}/cuda/headers/*)
include(cuda/header_aliases.cmake)
kjit_embed(kjit-worker embedded_headers ${headers})
