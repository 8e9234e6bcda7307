find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(kjit_bench_runner OBJECT runner/json.cpp runner/main.cpp runner/peers.cpp runner/run.cpp
            runner/table.cpp)
target_include_directories(kjit_bench_runner PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kjit_bench_runner PRIVATE kjit::kjit fmt::fmt CLI11::CLI11
                                                nlohmann_json::nlohmann_json)
# Nothing here is timed, and CLI11 is slow to optimise.
target_compile_options(kjit_bench_runner PRIVATE -O1)

add_executable(kjit-bench algorithm_suite.cpp authoring_suite.cpp bare_nvrtc.cpp checks_suite.cpp
               compile_suite.cpp cpu_suite.cpp
               cublas.cpp gradient_suite.cpp hit_suite.cpp kernel_suite.cpp measure.cpp nvrtc_pool.cpp overhead_suite.cpp
               pass_suite.cpp scale_suite.cpp service_suite.cpp startup_suite.cpp template_suite.cpp tile_suite.cpp
               ../tests/harness/process.cpp ../tests/harness/scratch.cpp)
target_include_directories(kjit-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kjit-bench PRIVATE kjit_bench_runner kjit::kjit kjit_cache kjit_cuda_headers
                                         fmt::fmt ${CMAKE_DL_LIBS})
target_compile_options(kjit-bench PRIVATE -O2)
# Clang warns of a deprecated call inside libstdc++ 12's own stable_sort.
target_compile_options(kjit-bench PRIVATE -Wno-deprecated-declarations)

configure_file(tile_product.cu ${PROJECT_BINARY_DIR}/share/tile/product.cu COPYONLY)

set(by_hand ${CMAKE_CURRENT_BINARY_DIR}/by_hand.fatbin)
kjit_nvcc(${by_hand} baselines/by_hand.cu FLAGS -fatbin -arch=all-major)
kjit_embed(kjit-bench baseline_files by_hand=${by_hand} loops.cpp=baselines/loops.cpp kernels=kernels.kj
           libraries.cu=baselines/libraries.cu libraries.hpp=baselines/libraries.hpp
           by_hand_source=baselines/by_hand.cu
           harness=peers/harness.py with_cuda_core=peers/with_cuda_core.py
           with_cupy=peers/with_cupy.py with_torch=peers/with_torch.py
           with_triton=peers/with_triton.py with_warp=peers/with_warp.py)
