set(work ${CMAKE_CURRENT_BINARY_DIR}/work)
string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
set(type_flags "${CMAKE_CXX_FLAGS_${type}}")
configure_file(this_build.cmake.in this_build.cmake @ONLY)

function(package_test name)
  add_test(NAME package.${name} COMMAND ${CMAKE_COMMAND}
           -DTHIS_BUILD=${CMAKE_CURRENT_BINARY_DIR}/this_build.cmake -DSOURCE=${PROJECT_SOURCE_DIR}
           -DLIBRARY=$<TARGET_FILE:kjit> -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
  # Without ccache, two of these are whole builds.
  set_tests_properties(package.${name} PROPERTIES TIMEOUT 3600 ${ARGN})
endfunction()

package_test(layers)
package_test(exports)
package_test(notice_search)
if(NOT KJIT_BUILD_WORKER)
  return()
endif()

package_test(fetch_content)
package_test(make FIXTURES_SETUP packages)
foreach(route find_package bundle_arguments pkg_config deb archive notices)
  package_test(${route} FIXTURES_REQUIRED packages)
endforeach()
find_program(dpkg_deb dpkg-deb NO_CACHE)
if(NOT dpkg_deb)
  set_tests_properties(package.deb PROPERTIES DISABLED ON)
endif()
add_test(NAME package.tidy_up COMMAND ${CMAKE_COMMAND} -E rm -rf ${work}/made)
set_tests_properties(package.tidy_up PROPERTIES FIXTURES_CLEANUP packages)
