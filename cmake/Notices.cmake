# The third-party code inside each component: what is linked statically, compiled in from headers, or
# copied. A library that is only linked dynamically comes with its own package's notice.

# kjit_install_notice(<component> <name> <file>...) installs <name>.txt, the notices of whatever on
# this machine supplied those files or folders. They are gathered at install time, by
# GatherNotices.cmake. KJIT_NOTICE_<NAME> gives the notice's file instead.
function(kjit_install_notice component name)
  string(TOUPPER KJIT_NOTICE_${name} variable)
  set(${variable} "" CACHE FILEPATH "The copyright notice and licence of ${name}; searched for when empty")
  mark_as_advanced(${variable})
  install(CODE "
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/GatherNotices.cmake]])
    kjit_gather_notice(NAME ${name} GIVEN [[${${variable}}]] TOOLKIT [[${KJIT_TOOLKIT}]]
      FILES [[${ARGN}]]
      DESTINATION [[${CMAKE_INSTALL_DATAROOTDIR}/doc/kjit-${component}/third-party]])"
    COMPONENT ${component})
endfunction()

# Installs the notices of the libraries named, as in KJIT_<name>_LIBRARY, that were found as archives.
function(kjit_install_notices_if_static component)
  foreach(name IN LISTS ARGN)
    string(TOUPPER KJIT_${name}_LIBRARY library)
    if("${${library}}" MATCHES "\\.a$")
      kjit_install_notice(${component} ${name} ${${library}})
    endif()
  endforeach()
endfunction()

function(kjit_install_runtime_notices)
  kjit_install_notice(runtime CLI11 ${CLI11_DIR})
  kjit_install_notice(runtime DLPack ${KJIT_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h)
  kjit_install_notice(runtime fmt ${fmt_DIR})
  kjit_install_notice(runtime nlohmann_json ${nlohmann_json_DIR})
  kjit_install_notice(runtime xxHash ${KJIT_XXHASH_INCLUDE_DIR}/xxhash.h)
  # nvcc compiles the kernels that the library embeds, which use CUB. Its folder depends on the release.
  file(GLOB cub ${KJIT_TOOLKIT_INCLUDE_DIR}/cub/cub.cuh ${KJIT_TOOLKIT_INCLUDE_DIR}/cccl/cub/cub.cuh)
  kjit_install_notice(runtime CUDA ${KJIT_TOOLKIT_INCLUDE_DIR}/cuda.h
                      ${KJIT_TOOLKIT_INCLUDE_DIR}/nvtx3/nvToolsExt.h ${KJIT_NVCC} ${cub})
  kjit_install_notices_if_static(runtime hiredis LZ4 zstd)
endfunction()

# The arguments are the toolkit's files and folders that are installed along, if any.
function(kjit_install_compiler_notices)
  get_target_property(archives kjit_llvm INTERFACE_LINK_LIBRARIES)
  list(FILTER archives INCLUDE REGEX "\\.a$")
  kjit_install_notice(compiler LLVM ${archives})
  kjit_install_notice(compiler fmt ${fmt_DIR})
  kjit_install_notice(compiler xxHash ${KJIT_XXHASH_INCLUDE_DIR}/xxhash.h)
  kjit_install_notice(compiler CUDA ${KJIT_TOOLKIT_INCLUDE_DIR}/nvrtc.h
                      ${KJIT_TOOLKIT_INCLUDE_DIR}/nvJitLink.h ${ARGN})
  kjit_install_notices_if_static(compiler LZ4 zstd)
endfunction()
