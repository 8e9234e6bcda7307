find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

# Tests spend their time in the library and the compilers.
add_compile_options(-O0)

add_library(kjit_harness STATIC harness/main.cpp harness/process.cpp harness/scratch.cpp)
target_include_directories(kjit_harness PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(kjit_harness PUBLIC GTest::gmock GTest::gtest kjit_cuda_headers ${CMAKE_DL_LIBS})

function(kjit_tests name library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE kjit_harness ${library} nlohmann_json::nlohmann_json)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600)
endfunction()

# The layers' insides: mostly decisions, as pure functions.
kjit_tests(kjit-unit-tests kjit_runtime
  cache/entry_test.cpp
  cache/store_test.cpp
  compiler/artifact_test.cpp
  compiler/flag_reading_test.cpp
  compiler/launch_geometry_test.cpp
  compiler/portable_code_test.cpp
  compiler/stored_formats_test.cpp
  compiler/tile_cubin_test.cpp
  compiler/toolkit_search_test.cpp
  runtime/copy_plans_test.cpp
  runtime/fp8_test.cpp
  runtime/image_demands_test.cpp
  runtime/launch_plans_test.cpp
  runtime/numbers_test.cpp
  support/cores_test.cpp
  support/settings_test.cpp
  support/support_test.cpp
  tuning/decisions_test.cpp)

# Through the public API of libkjit.so, on every device found.
kjit_tests(kjit-tests kjit::kjit
  cache/faults_test.cpp
  cache/hits_test.cpp
  cache/keys_test.cpp
  cache/modes_test.cpp
  cache/races_test.cpp
  cache/remote_test.cpp
  compiler/builtins_test.cpp
  compiler/bundle_test.cpp
  compiler/compile_speed_test.cpp
  compiler/constants_test.cpp
  compiler/cuda_headers_test.cpp
  compiler/cuda_library_test.cpp
  compiler/cuda_options_test.cpp
  compiler/cuda_readings_test.cpp
  compiler/cutlass_test.cpp
  compiler/diagnostics_test.cpp
  compiler/dialect_test.cpp
  compiler/emit_test.cpp
  compiler/flags_followed_test.cpp
  compiler/host_code_test.cpp
  compiler/instantiations_test.cpp
  compiler/language_test.cpp
  compiler/language_lookup_test.cpp
  compiler/language_objects_test.cpp
  compiler/language_syntax_test.cpp
  compiler/language_templates_test.cpp
  compiler/library_test.cpp
  compiler/library_complex_test.cpp
  compiler/library_glm_test.cpp
  compiler/library_numbers_test.cpp
  compiler/library_standard_test.cpp
  compiler/library_vectors_test.cpp
  compiler/generated_test.cpp
  compiler/lifted_test.cpp
  compiler/limits_test.cpp
  compiler/linking_test.cpp
  compiler/plain_cuda_test.cpp
  compiler/prebuilt_test.cpp
  compiler/printf_test.cpp
  compiler/tile_test.cpp
  compiler/worker_test.cpp
  gradients/adjoints_test.cpp
  gradients/generated_adjoints_test.cpp
  gradients/tape_test.cpp
  ptx/instructions_test.cpp
  ptx/kernels_test.cpp
  ptx/textures_test.cpp
  checks/debugging_test.cpp
  checks/options_test.cpp
  checks/planted_bugs_test.cpp
  runtime/algorithms_test.cpp
  runtime/arguments_test.cpp
  runtime/array_test.cpp
  runtime/blocks_test.cpp
  runtime/copy_test.cpp
  runtime/cpu_test.cpp
  runtime/cuda_arguments_test.cpp
  runtime/cuda_features_test.cpp
  runtime/cuda_launches_test.cpp
  runtime/device_test.cpp
  runtime/dialect_launch_test.cpp
  runtime/failures_test.cpp
  runtime/graph_control_test.cpp
  runtime/graph_test.cpp
  runtime/groups_test.cpp
  runtime/interop_test.cpp
  runtime/launch_test.cpp
  runtime/memory_test.cpp
  runtime/optimised_test.cpp
  runtime/process_test.cpp
  runtime/profile_test.cpp
  runtime/real_kernels_test.cpp
  runtime/reload_test.cpp
  runtime/service_test.cpp
  runtime/stream_test.cpp
  runtime/variants_test.cpp
  runtime/vector_types_test.cpp
  tools/cache_tool_test.cpp
  tools/depfile_test.cpp
  tools/run_test.cpp
  tools/tools_test.cpp
  tools/tune_test.cpp
  tuning/results_test.cpp
  tuning/trials_test.cpp)

# A real header library, for kernels to include. Its own parent folder holds the host's C headers too.
find_path(KJIT_GLM_DIR glm/glm.hpp REQUIRED)
file(COPY ${KJIT_GLM_DIR}/glm DESTINATION ${PROJECT_BINARY_DIR}/share/glm)
target_include_directories(kjit-tests SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/share/glm)
# Clang warns of a deprecated call inside libstdc++ 12's own stable_sort.
set_source_files_properties(compiler/library_standard_test.cpp runtime/algorithms_test.cpp PROPERTIES
  COMPILE_OPTIONS -Wno-deprecated-declarations)
# It checks what the host API declares, so no other file's includes may come before it.
set_source_files_properties(runtime/vector_types_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(failing-calls MODULE cache/failing_calls.cpp)
target_compile_options(failing-calls PRIVATE -fno-sanitize=all)
add_dependencies(kjit-tests failing-calls fake-cuda)

# The test puts its own NVRTC in the place of the empty library.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(real-nvrtc SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
add_library(unwatched-nvrtc MODULE compiler/unwatched_nvrtc.cpp)
target_link_libraries(unwatched-nvrtc PRIVATE -Wl,--no-as-needed real-nvrtc ${CMAKE_DL_LIBS})
foreach(library real-nvrtc unwatched-nvrtc)  # The worker loads them, and it has no sanitizer.
  target_compile_options(${library} PRIVATE -fno-sanitize=all)
  target_link_options(${library} PRIVATE -fno-sanitize=all)
endforeach()
add_dependencies(kjit-tests unwatched-nvrtc)

foreach(name ampere hopper)
  configure_file(cutlass/${name}.cu ${PROJECT_BINARY_DIR}/share/cutlass-kernels/${name}.cu COPYONLY)
endforeach()

# What earlier releases stored.
file(COPY fixtures DESTINATION ${PROJECT_BINARY_DIR}/share)

configure_file(images/tile_kernels.cu ${PROJECT_BINARY_DIR}/share/tile/kernels.cu COPYONLY)

add_subdirectory(docs)

# Prebuilt images, as users' own builds make them.
set(images)
function(test_image name source)
  set(output ${PROJECT_BINARY_DIR}/share/test-images/${name})
  kjit_nvcc(${output} images/${source} FLAGS ${ARGN})
  set(images ${images} ${output} PARENT_SCOPE)
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/test-images)
set(several -fatbin -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
            -gencode=arch=compute_90,code=compute_90)
test_image(kernels.ptx kernels.cu -ptx -arch=compute_80)
test_image(kernels.cubin kernels.cu -cubin -arch=sm_90)
test_image(plain.fatbin kernels.cu ${several} -Xfatbin=-compress=false)
if(KJIT_TOOLKIT_VERSION VERSION_LESS 12.8)
  # This nvcc compresses with LZ4 alone, and writes LTO IR only inside a fatbin.
  test_image(lz4.fatbin kernels.cu ${several} -Xfatbin=-compress-all)
  test_image(library.ltoir library.cu -fatbin -rdc=true -gencode=arch=compute_90,code=lto_90)
  set_source_files_properties(compiler/linking_test.cpp compiler/prebuilt_test.cpp PROPERTIES
    COMPILE_DEFINITIONS NVCC_LACKS_ZSTD)
else()
  test_image(lz4.fatbin kernels.cu ${several} -Xfatbin=-compress-all -compress-mode=speed)
  test_image(zstd.fatbin kernels.cu ${several} -Xfatbin=-compress-all -compress-mode=size)
  test_image(library.ltoir library.cu -ltoir -dlto -rdc=true -arch=sm_90)
endif()
test_image(demands.cubin demands.ptx -cubin -arch=sm_90)
test_image(library.ptx library.cu -ptx -rdc=true -arch=compute_80)
test_image(library.cubin library.cu -cubin -rdc=true -arch=sm_90)
test_image(table.fatbin table.cu -fatbin -arch=sm_90 -Xfatbin=-compress-all)
test_image(library.o library.cu -dc -arch=sm_80)
set(archive ${PROJECT_BINARY_DIR}/share/test-images/library.a)
add_custom_command(OUTPUT ${archive} COMMAND ${CMAKE_AR} rcs ${archive} library.o
  DEPENDS ${PROJECT_BINARY_DIR}/share/test-images/library.o
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/share/test-images VERBATIM)
add_custom_target(kjit-test-images DEPENDS ${images} ${archive})
add_dependencies(kjit-tests kjit-test-images)
add_dependencies(kjit-unit-tests kjit-test-images)

# Several GPUs, old drivers and failing calls.
add_library(fake-cuda MODULE fake_driver/devices.cpp fake_driver/images.cpp fake_driver/memory.cpp
                             fake_driver/modules.cpp fake_driver/streams.cpp)
target_include_directories(fake-cuda PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fake-cuda PRIVATE kjit_cuda_headers)
kjit_tests(kjit-fake-driver-tests kjit::kjit
  fake_driver/other_machines_test.cpp
  fake_driver/several_gpus_test.cpp)
add_dependencies(kjit-fake-driver-tests fake-cuda kjit-test-images)

add_library(kjit_copy_matrix OBJECT runtime/copy_matrix.cpp)
target_link_libraries(kjit_copy_matrix PRIVATE kjit_harness)
target_link_libraries(kjit-tests PRIVATE kjit_copy_matrix)
target_link_libraries(kjit-fake-driver-tests PRIVATE kjit_copy_matrix)

if(NOT KJIT_SANITIZE)
  add_subdirectory(package)
endif()
