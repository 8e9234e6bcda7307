# What `cmake --install` lays down, and the find_package(kjit) config.

include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kjit)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(kjit-tool kjit-cache PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS kjit EXPORT kjit-targets)
install(TARGETS kjit-tool kjit-cache)
if(KJIT_BUILD_WORKER)
  install(TARGETS kjit-worker DESTINATION ${KJIT_WORKER_DIR})
endif()
install(DIRECTORY include/kjit TYPE INCLUDE)
install(EXPORT kjit-targets NAMESPACE kjit:: FILE kjit-config.cmake DESTINATION ${config_dir})
write_basic_package_version_file(kjit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/kjit-config-version.cmake DESTINATION ${config_dir})
