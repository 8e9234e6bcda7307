# An installation that has moved, with Makefiles.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
set(prefix "${made}/moved here")

# The toolkit that was installed with kjit serves.
set(alone ${CMAKE_COMMAND} -E env --unset=KJIT_TOOLKIT --unset=CUDA_HOME --unset=CUDA_PATH PATH=/nowhere)
expect("NVRTC +[^\n]*/moved here/libexec/kjit/toolkit/lib/libnvrtc" ${alone} ${prefix}/bin/kjit info)
file(WRITE ${work}/half.cu "#include <cuda_fp16.h>\n__global__ void k(__half* x) { *x = *x + *x; }")
expect("sm_80: 1 compiled" ${alone} ${prefix}/bin/kjit compile ${work}/half.cu --target sm_80)

build_against(${prefix} "my build" -G "Unix Makefiles" -DWITH_BUNDLE=ON)
set(build "${work}/my build")
expect("${from_source}by .*/moved here/" ${build}/outside ${project}/axpy.kj)
expect(${from_bundle} ${build}/outside)
expect_header_tracking(${build})

# What `kjit emit` prints is CUDA that nvcc takes too.
run(${prefix}/bin/kjit emit ${project}/axpy.kj --kernel axpy<float>)
file(WRITE ${work}/axpy.cu "${output}")
run(${TOOLKIT}/bin/nvcc -std=c++20 -cubin ${work}/axpy.cu -o ${work}/axpy.cubin)

set(finding "find_package(kjit REQUIRED)\n")
expect_refusal(${prefix} "needs SOURCE, and TARGETS" "${finding}kjit_add_bundle(k SOURCE k.kj)")
expect_refusal(${prefix} "unknown arguments: k.kj" "${finding}kjit_add_bundle(k k.kj TARGETS cpu)")
expect_refusal(${prefix} "must end in .kjb" "${finding}kjit_add_bundle(k SOURCE k.kj TARGETS cpu OUTPUT k.ptx)")
expect_refusal(${prefix} "needs an existing target" "${finding}kjit_add_bundle(k SOURCE k.kj TARGETS cpu EMBED app)")
expect_refusal(${prefix} "no component 'python'" "find_package(kjit REQUIRED COMPONENTS python)")
# An old CMake finds the library, and lacks only the function.
expect_refusal(${prefix} "kjit_add_bundle.k. needs CMake 3.21"
               "set(CMAKE_VERSION 3.16.3)\n${finding}kjit_add_bundle(k SOURCE k.kj TARGETS cpu)")
file(REMOVE_RECURSE ${work})
