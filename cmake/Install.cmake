# What `cmake --install` lays down, in the components `runtime` and `compiler`.

include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(kjit-tool kjit-cache PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(kjit-tool PROPERTIES EXPORT_NAME tool)

install(TARGETS kjit kjit-tool EXPORT kjit-targets COMPONENT runtime)
install(TARGETS kjit-cache COMPONENT runtime)
install(DIRECTORY include/kjit TYPE INCLUDE COMPONENT runtime)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kjit)
install(EXPORT kjit-targets NAMESPACE kjit:: DESTINATION ${config_dir} COMPONENT runtime)
write_basic_package_version_file(kjit-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH config_to_worker ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/kjit
     ${CMAKE_INSTALL_FULL_LIBEXECDIR}/kjit/kjit-worker)
# Not in the top build folder, where find_package would take it for an installation.
configure_file(cmake/kjit-config.cmake.in package/kjit-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/kjit-config.cmake
              ${PROJECT_BINARY_DIR}/kjit-config-version.cmake
              cmake/KjitBundle.cmake cmake/KjitCompileBundle.cmake cmake/KjitEmbedBundle.cmake
        DESTINATION ${config_dir} COMPONENT runtime)

# All paths in kjit.pc start from its own folder, so that the installation can move.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/kjit.pc.in kjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT runtime)
kjit_install_runtime_notices()

if(NOT KJIT_BUILD_WORKER)
  return()
endif()
install(TARGETS kjit-worker DESTINATION ${KJIT_WORKER_DIR} COMPONENT compiler)

set(KJIT_INSTALL_TOOLKIT AUTO CACHE STRING
    "Install NVRTC and the CUDA headers with kjit: ON, OFF, or AUTO if they lie in the build")
if(KJIT_INSTALL_TOOLKIT STREQUAL "AUTO" AND KJIT_LASTING_TOOLKIT OR NOT KJIT_INSTALL_TOOLKIT)
  kjit_install_compiler_notices()
  return()
endif()
set(toolkit_files ${KJIT_TOOLKIT_INCLUDE_DIR})
set(toolkit_dir ${KJIT_WORKER_DIR}/toolkit)
install(DIRECTORY ${KJIT_TOOLKIT_INCLUDE_DIR}/ DESTINATION ${toolkit_dir}/include COMPONENT compiler)
string(REGEX MATCH "^[0-9]+" major ${KJIT_TOOLKIT_VERSION})
foreach(name libnvrtc.so.${major} libnvrtc-builtins.so.${KJIT_TOOLKIT_VERSION}
             libnvJitLink.so.${major} libcudadevrt.a)
  file(REAL_PATH ${KJIT_TOOLKIT_LIBRARY_DIR}/${name} library)
  install(FILES ${library} RENAME ${name} DESTINATION ${toolkit_dir}/lib COMPONENT compiler OPTIONAL)
  if(EXISTS ${library})
    list(APPEND toolkit_files ${library})
  endif()
endforeach()
kjit_install_compiler_notices(${toolkit_files})
