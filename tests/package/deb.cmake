# The two .deb files, unpacked: the runtime alone builds a program, and runs a bundle with it.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

file(GLOB runtime ${made}/libkjit${ABI}_${VERSION}_*.deb)
file(GLOB compiler ${made}/kjit-compiler_${VERSION}_*.deb)
expect("libfmt.*libstdc\\+\\+6" dpkg-deb --field ${runtime} Depends)
expect("kjit-runtime \\(= ${VERSION}\\)" dpkg-deb --field ${runtime} Provides)
expect("^libkjit ${ABI} libkjit${ABI} " dpkg-deb --info ${runtime} shlibs)
expect("libkjit${ABI} \\(= ${VERSION}\\)" dpkg-deb --field ${compiler} Depends)
expect("libstdc\\+\\+6" dpkg-deb --field ${compiler} Depends)

run(dpkg-deb -x ${runtime} ${work}/root)
build_against(${work}/root/usr build -G Ninja)
expect_refusal(${work}/root/usr "compiler package is not installed"
               "find_package(kjit REQUIRED COMPONENTS compiler)")

run(dpkg-deb -x ${compiler} ${work}/root)
expect("${from_source}by .*/root/usr/libexec/" ${work}/build/outside ${project}/axpy.kj)
run(${work}/root/usr/bin/kjit compile ${project}/axpy.kj --kernel axpy<float> --target cpu
    -o ${work}/axpy.kjb)

file(REMOVE_RECURSE ${work}/root ${project} $ENV{KJIT_CACHE_DIR})
run(dpkg-deb -x ${runtime} ${work}/root)
set(ENV{KJIT_TOOLKIT} /nowhere)
expect("${from_source}by no worker" ${work}/build/outside ${work}/axpy.kjb)
file(REMOVE_RECURSE ${work})
