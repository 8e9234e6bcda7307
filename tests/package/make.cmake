# Builds a copy of the sources, installs and packs it, and deletes both the copy and its build. So
# the tests that use the results cannot reach either.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
file(REMOVE_RECURSE ${made})

set(checkout ${work}/checkout)
copy_sources(${checkout})
configure_alike(${checkout} ${checkout} -DKJIT_BUILD_TESTS=OFF -DKJIT_INSTALL_TOOLKIT=OFF
                -DCMAKE_INSTALL_LIBDIR=lib)
run(${CMAKE_COMMAND} --build ${build})

set(cpack ${CMAKE_CPACK_COMMAND} --config ${build}/CPackConfig.cmake -B ${build}/packages)
run(${cpack} -G TGZ)
find_program(dpkg_deb dpkg-deb)
if(dpkg_deb)
  run(${cpack} -G DEB -D CPACK_DEBIAN_COMPRESSION_TYPE=none)
endif()
file(GLOB packages ${build}/packages/*kjit*)
file(COPY ${packages} DESTINATION ${made})

# No package is made without one of its notices.
run(${CMAKE_COMMAND} -DKJIT_NOTICE_LLVM=${work}/missing ${build})
execute_process(COMMAND ${cpack} -G TGZ RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(status EQUAL 0 OR NOT output MATCHES "KJIT_NOTICE_LLVM")
  message(FATAL_ERROR "cpack should ask for LLVM's notice, but ended with ${status}:\n${output}")
endif()

run(${CMAKE_COMMAND} -DKJIT_INSTALL_TOOLKIT=ON -UKJIT_NOTICE_LLVM ${build})
run(${CMAKE_COMMAND} --install ${build} --prefix ${work}/first)
file(RENAME ${work}/first "${made}/moved here")

# Debug information names the sources on purpose.
set(skipped)
if(SAME_FLAGS MATCHES "[= ]-g")
  set(skipped --binary-files=without-match)
endif()
execute_process(COMMAND grep -rlF ${skipped} -e ${work} "${made}/moved here"
                RESULT_VARIABLE status OUTPUT_VARIABLE files)
if(NOT status EQUAL 1)
  message(FATAL_ERROR "these name the source, the build or the first prefix:\n${files}")
endif()
file(REMOVE_RECURSE ${work})
