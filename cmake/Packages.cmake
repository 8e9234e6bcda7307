# `cpack` makes the packages `runtime` and `compiler`, each as a .deb and a .tar.gz.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The kjit project")
set(CPACK_PACKAGE_FILE_NAME kjit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/RequireNotices.cmake)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageFormat.cmake)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
# Named for the soname, so that a package that links the library keeps the release that it needs.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME libkjit${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# It holds the headers and the tools too, so one release is installed at a time.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_PROVIDES "kjit-runtime (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONFLICTS kjit-runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_REPLACES kjit-runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "libssl3 | libssl3t64")  # Opened on first use.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS kjit-compiler)

include(CPack)
cpack_add_component(runtime
  DESCRIPTION "The library, its headers and its tools. It runs bundles and other prebuilt files.")
if(KJIT_BUILD_WORKER)
  cpack_add_component(compiler DEPENDS runtime
    DESCRIPTION "The worker process, with which the library compiles sources.")
endif()
