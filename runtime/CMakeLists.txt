find_path(KJIT_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# The floors, from the bottom. They are compiled as one file, so that a launch is inlined through them.
set(plan copy_plans cuda_vectors grid_plan numbers report_words tensor_map_plan texture_plans views walk)
set(stream capture capture_pieces check device device_state event failures graph graph_state idle_releases kernel_fault
           kernels_in_flight profiler registry release replay_timers resource route stand_ins stream stream_state timer watches)
set(memory allocation memory pinned_blocks)
set(array arange array array_state branches buckets copy create dlpack fill gradient repeats tensor_map texture
          wrap)
set(module argument carried_arrays compile_ahead compile_all compile_async factories fallback instances kernel
           kernel_state launch live_module module module_file module_list module_source module_state
           module_variables packing reducing_launch relocation save specialise variable_moves variable_pairs widened_launch)
set(algorithm algorithm operands)
set(tape accumulate adjoint_launch backward_pass gradient_check mirrors outside_writes regions saving step
         step_activity tape tape_state)
set(tuning choice comparison contender decision kernel_reach launch_class search space timing
           trial_memory tuner tuner_state tuning_run unused_names)
set(inspect cache cache_settings info)
set(floors)
foreach(floor plan stream memory array module algorithm tape tuning inspect)
  list(TRANSFORM ${floor} REPLACE "(.+)" "${floor}/\\1.cpp")
  list(APPEND floors ${${floor}})
endforeach()
kjit_layer(runtime SOURCES ${floors} USES kjit_client kjit_cuda_headers)

# Apart from the floors, as its JSON library is slow to compile.
find_package(nlohmann_json REQUIRED)
target_sources(kjit_runtime PRIVATE inspect/profile.cpp)
target_link_libraries(kjit_runtime PRIVATE nlohmann_json::nlohmann_json)

# The back ends are reached through virtual calls, and each is a file of its own.
set(simt barriers block_checks block_run deadlock fiber grid_run heap mapping matrix_product order print reports
         rounding sampling services shadow warp_operations)
list(TRANSFORM simt PREPEND simt/)
set(cpu code_needs cpu_backend cpu_queue cpu_texels host_algorithms host_loops host_sort kernel_stack
        ptx_variables scheduled_function shared_object thread_pool ${simt})
set(cuda algorithm_kernels built_in_library context cuda_device cuda_function cuda_graph cuda_library cuda_pool
         cuda_queue cuda_tensor_map cuda_texels driver driver_error element_kernels pinned_ring tile_library)
foreach(kind cpu cuda)
  list(TRANSFORM ${kind} REPLACE "(.+)" "backend/${kind}/\\1.cpp")
  target_sources(kjit_runtime PRIVATE ${${kind}})
endforeach()
target_include_directories(kjit_runtime SYSTEM PRIVATE ${KJIT_DLPACK_INCLUDE_DIR})
set_source_files_properties(inspect/info.cpp PROPERTIES COMPILE_DEFINITIONS KJIT_VERSION="${PROJECT_VERSION}")

# The library's own kernels. See backend/cuda/built_in_library.hpp.
set(built_in)
function(build_in name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(source backend/cuda/kernels/${name}.cu)
  kjit_nvcc(${output}.fatbin ${source} DEPENDS ${ARGN}
    FLAGS -fatbin -arch=${KJIT_CUDA_ARCHITECTURE} -Xfatbin=-compress-all)
  kjit_portable_ptx(${output}.ptx ${source} DEPENDS ${ARGN})
  set(built_in ${built_in} ${name}.fatbin=${output}.fatbin ${name}.ptx=${output}.ptx PARENT_SCOPE)
endfunction()
set(public ${PROJECT_SOURCE_DIR}/include/kjit)
set(common plan/arithmetic.hpp ${public}/fp8.hpp ${public}/kernel/half.hpp
           backend/cuda/kernels/groups.cuh backend/cuda/kernels/jobs.hpp)
set(sums reduce scan select tile_tree)
list(TRANSFORM sums REPLACE "(.+)" "backend/cuda/kernels/\\1.cuh")
build_in(elements plan/accumulation.hpp plan/elements.hpp ${public}/kernel/half.hpp ${public}/kernel/abi.hpp)
build_in(control plan/control.hpp ${public}/kernel/abi.hpp)
build_in(sums ${common} ${sums})
build_in(sorts ${common} backend/cuda/kernels/sort.cuh)
kjit_embed(kjit_runtime embedded_kernels ${built_in})

# libkjit.so is these layers whole. Its threads outlive any dlclose, so it is never unloaded.
set(empty ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT ${empty} CONTENT "")
add_library(kjit SHARED ${empty})
add_library(kjit::kjit ALIAS kjit)
set(layers runtime client artifact cache support)
list(TRANSFORM layers PREPEND kjit_)
add_dependencies(kjit ${layers})
list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_FILE:\\1>")
target_link_libraries(kjit PRIVATE -Wl,--whole-archive ${layers} -Wl,--no-whole-archive
                                   fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
                                   ${KJIT_ZSTD_LIBRARY} ${KJIT_LZ4_LIBRARY}
                                   ${KJIT_HIREDIS_LIBRARY})
target_link_options(kjit PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions)
foreach(step acquire release abort)  # See support/static_guards.cpp.
  target_link_options(kjit PRIVATE LINKER:--wrap=__cxa_guard_${step})
endforeach()
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(kjit PRIVATE -Wl,--version-script=${exports})
set_property(TARGET kjit APPEND PROPERTY LINK_DEPENDS ${exports})
target_include_directories(kjit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(kjit INTERFACE cxx_std_20)
# A minor release keeps the API, but not always the ABI.
set_target_properties(kjit PROPERTIES VERSION ${PROJECT_VERSION}
                                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
