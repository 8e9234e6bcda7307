include(${PROJECT_SOURCE_DIR}/cmake/Llvm.cmake)

# The worker embeds a precompiled header, which a first program makes with the same objects.
add_library(kjit_compilers OBJECT
  deep_stack.cpp
  gpu_build.cpp
  source_files.cpp
  work_folder.cpp
  adjoint/activity.cpp
  adjoint/adjoint.cpp
  adjoint/objects.cpp
  adjoint/prepare.cpp
  adjoint/recall.cpp
  adjoint/replay.cpp
  adjoint/rules.cpp
  adjoint/shadows.cpp
  adjoint/slopes.cpp
  adjoint/stack.cpp
  adjoint/sweep.cpp
  cpu/accesses.cpp
  cpu/build.cpp
  cpu/codegen.cpp
  cpu/harness.cpp
  cpu/link.cpp
  cpu/regions.cpp
  cpu/threads.cpp
  cuda/advice.cpp
  cuda/build.cpp
  cuda/canary.cpp
  cuda/clock_scan.cpp
  cuda/file_hooks.cpp
  cuda/kernel_questions.cpp
  cuda/link.cpp
  cuda/log.cpp
  cuda/nvcc.cpp
  cuda/nvrtc.cpp
  cuda/preamble.cpp
  cuda/prologue.cpp
  cuda/quoted_paths.cpp
  cuda/reflection.cpp
  cuda/tile.cpp
  cuda/tile_ir.cpp
  frontend/attributes.cpp
  frontend/diagnostics.cpp
  frontend/embedded_bytes.cpp
  frontend/kernels.cpp
  frontend/layout.cpp
  frontend/lower.cpp
  frontend/lower_parsed.cpp
  frontend/member_map.cpp
  frontend/own_names.cpp
  frontend/parameters.cpp
  frontend/precompiled.cpp
  frontend/preprocessing.cpp
  frontend/reach.cpp
  frontend/reporter.cpp
  frontend/restrictions.cpp
  frontend/run_clang.cpp
  frontend/short_float_conditional.cpp
  frontend/thread_function.cpp
  frontend/traits.cpp
  frontend/translation.cpp
  frontend/variables.cpp
  ir/align.cpp
  ir/bind.cpp
  ir/canonical.cpp
  ir/check_natives.cpp
  ir/checks.cpp
  ir/companions.cpp
  ir/debugging.cpp
  ir/division.cpp
  ir/element_uses.cpp
  ir/extract.cpp
  ir/flattener.cpp
  ir/gather.cpp
  ir/gpu_entry.cpp
  ir/initialisers.cpp
  ir/ir.cpp
  ir/lanes.cpp
  ir/leftovers.cpp
  ir/legalise.cpp
  ir/local_size.cpp
  ir/lowering.cpp
  ir/maths.cpp
  ir/nan_check.cpp
  ir/natives.cpp
  ir/needless_locals.cpp
  ir/operation.cpp
  ir/printf.cpp
  ir/recompute.cpp
  ir/reduction_plan.cpp
  ir/refusal.cpp
  ir/row_offset.cpp
  ir/scalarise.cpp
  ir/shared_memory.cpp
  ir/short_loops.cpp
  ir/simplifier.cpp
  ir/slide.cpp
  ir/strict_maths.cpp
  ir/tables.cpp
  ir/taint.cpp
  ir/traps.cpp
  ir/uniformity.cpp
  ir/usage.cpp
  ir/value_names.cpp
  ir/variables.cpp
  ir/variant.cpp
  ir/views.cpp
  ir/warnings.cpp
  ir/widen.cpp
  ir/widening_plan.cpp
  print/body.cpp
  print/c_types.cpp
  print/calls.cpp
  print/cuda_source.cpp
  print/expressions.cpp
  print/helpers.cpp
  print/locals.cpp
  print/parameters.cpp
  print/scope.cpp
  print/unrolling.cpp
  ptx/arithmetic_passes.cpp
  ptx/atomics.cpp
  ptx/bits.cpp
  ptx/body.cpp
  ptx/build.cpp
  ptx/checks.cpp
  ptx/comparisons.cpp
  ptx/control.cpp
  ptx/conversions.cpp
  ptx/data_type.cpp
  ptx/flatten.cpp
  ptx/guard.cpp
  ptx/instruction.cpp
  ptx/integers.cpp
  ptx/matrices.cpp
  ptx/memory.cpp
  ptx/narrow_reads.cpp
  ptx/pointers.cpp
  ptx/real_format.cpp
  ptx/reals.cpp
  ptx/special_registers.cpp
  ptx/textures.cpp
  ptx/unit.cpp
  ptx/video.cpp
  ptx/warps.cpp
  ptx/writer.cpp
  reading/declarations.cpp
  reading/declarator.cpp
  reading/device_text.cpp
  reading/edits.cpp
  reading/fates.cpp
  reading/hiding.cpp
  reading/hooked_files.cpp
  reading/host_code.cpp
  reading/host_fields.cpp
  reading/host_macros.cpp
  reading/host_needs.cpp
  reading/includes.cpp
  reading/macros.cpp
  reading/outline.cpp
  reading/prepared.cpp
  reading/preprocess.cpp
  reading/recorder.cpp
  reading/stand_ins.cpp
  reading/vocabulary.cpp)
target_link_libraries(kjit_compilers PUBLIC kjit_artifact kjit_cuda_headers kjit_llvm)
add_executable(kjit-precompile precompile.cpp)
add_executable(kjit-worker main.cpp)

# The time goes to LLVM's own code; optimising ours further only slows the build.
target_compile_options(kjit_compilers PUBLIC -O1)
# g++ sees a null `this` in a branch of Clang's LazyOffsetPtr that is never taken. Where it inlines
# LLVM's operator new and not its operator delete, it also takes them for a wrong pair.
target_compile_options(kjit_compilers PUBLIC "$<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull;-Wno-mismatched-new-delete>")
# Three functions of Clang's are wrapped: see frontend/embedded_bytes.cpp and short_float_conditional.cpp.
set(read_list _ZN5clang4Sema13ActOnInitListENS_14SourceLocationEN4llvm15MutableArrayRefIPNS_4ExprEEES1_)
set(read_number _ZN5clang4Sema20ActOnNumericConstantERKNS_5TokenEPNS_5ScopeE)
string(CONCAT check_conditional _ZN5clang4Sema27CXXCheckConditionalOperandsERNS_12ActionResultIPNS_4Expr
  ELb1EEES5_S5_RNS_13ExprValueKindERNS_14ExprObjectKindENS_14SourceLocationE)
# So is one of LLVM's: see ir/division.cpp.
set(fold_constants _ZN4llvm29ConstantFoldBinaryInstructionEjPNS_8ConstantES1_)
target_compile_definitions(kjit_compilers PRIVATE KJIT_FOLD_CONSTANTS="${fold_constants}")
target_compile_definitions(kjit_compilers PRIVATE KJIT_READ_LIST="${read_list}"
  KJIT_READ_NUMBER="${read_number}" KJIT_CHECK_CONDITIONAL="${check_conditional}")
# With no relocations to apply, this large program starts several times faster.
set_target_properties(kjit_compilers kjit-precompile kjit-worker PROPERTIES POSITION_INDEPENDENT_CODE OFF)
foreach(program kjit-precompile kjit-worker)
  target_link_libraries(${program} PRIVATE kjit_compilers)
  target_link_options(${program} PRIVATE -no-pie
    LINKER:--build-id,--gc-sections,--as-needed
    LINKER:--wrap=${read_list},--wrap=${read_number},--wrap=${check_conditional},--wrap=${fold_constants})
endforeach()
set_target_properties(kjit-precompile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(kjit-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KJIT_WORKER_DIR})
foreach(hook fopen fopen64 stat __xstat)
  target_link_options(kjit-worker PRIVATE LINKER:--export-dynamic-symbol=${hook})
endforeach()

# The headers that sources find with no include folder: "dialect/" and "cpu/" for Clang, "cuda/" for NVRTC.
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
embed_folder(cpu ${here}/cpu/harness ${here}/cpu/harness/*)
embed_folder(cuda ${here}/cuda/headers ${here}/cuda/headers/*)
include(cuda/header_aliases.cmake)
kjit_embed(kjit_compilers embedded_headers ${headers}
           cpu/kjit_traces.hpp=${PROJECT_SOURCE_DIR}/compiler/artifact/convention/traces.hpp
           cpu/kjit_simt.hpp=${PROJECT_SOURCE_DIR}/compiler/artifact/convention/simt.hpp)

set(header ${CMAKE_CURRENT_BINARY_DIR}/library.pch)
set(index ${CMAKE_CURRENT_BINARY_DIR}/library.index)
add_custom_command(OUTPUT ${header} ${index} COMMAND kjit-precompile ${header} ${index}
  DEPENDS kjit-precompile VERBATIM)
kjit_embed(kjit-worker precompiled_library header=${header} index=${index})
