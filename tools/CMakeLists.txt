find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(kjit_tools STATIC cache_commands.cpp commands.cpp depfile.cpp output.cpp tuning_output.cpp)
target_link_libraries(kjit_tools PUBLIC kjit::kjit fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(kjit-tool kjit.cpp npy.cpp run.cpp run_geometry.cpp run_inputs.cpp run_kernel.cpp
                         run_results.cpp run_types.cpp tune.cpp watch.cpp)
target_include_directories(kjit-tool PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(kjit-tool PROPERTIES OUTPUT_NAME kjit)
add_executable(kjit-cache kjit_cache.cpp)

foreach(tool kjit_tools kjit-tool kjit-cache)
  target_compile_options(${tool} PRIVATE -O1)  # Nothing here is hot, and CLI11 is slow to optimise.
endforeach()
target_link_libraries(kjit-tool PRIVATE kjit_tools)
target_link_libraries(kjit-cache PRIVATE kjit_tools)
