# Each package, and an installation that holds the toolkit, has the notices of the code in it.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

# What each notice must say.
set(CLI11 "University of Cincinnati")
set(CUDA "NVIDIA")
set(DLPack "Apache")
set(LLVM "LLVM Exceptions to the Apache 2.0 License")
set(fmt "Permission is hereby granted")
set(nlohmann_json "Permission is hereby granted")
set(xxHash "Redistributions in binary form must reproduce")
set(in_runtime CLI11 CUDA DLPack fmt nlohmann_json xxHash)
set(in_compiler CUDA LLVM fmt xxHash)

function(expect_notices prefix component)
  set(folder ${prefix}/share/doc/kjit-${component}/third-party)
  foreach(name IN LISTS in_${component})
    file(READ ${folder}/${name}.txt text)
    if(NOT text MATCHES "${${name}}")
      message(FATAL_ERROR "${folder}/${name}.txt should say '${${name}}'")
    endif()
    string(REGEX MATCHALL "common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" licences "${text}")
    foreach(licence IN LISTS licences)
      if(EXISTS /usr/share/${licence} AND NOT EXISTS ${folder}/${licence})
        message(FATAL_ERROR "${name}.txt refers to ${licence}, which is not in ${folder}")
      endif()
    endforeach()
  endforeach()
endfunction()

foreach(component runtime compiler)
  file(GLOB archive ${made}/kjit-${VERSION}-*-${component}.tar.gz)
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${work}/${component} PATTERNS */share/doc/*)
  file(GLOB prefix ${work}/${component}/kjit-*)
  expect_notices(${prefix} ${component})

  file(GLOB deb ${made}/kjit-${component}_${VERSION}_*.deb)
  if(deb)
    run(dpkg-deb -x ${deb} ${work}/${component}/deb)
    expect_notices(${work}/${component}/deb/usr ${component})
  endif()

  expect_notices("${made}/moved here" ${component})
endforeach()

# NVIDIA's own files go only with its licence agreement.
file(READ "${made}/moved here/share/doc/kjit-compiler/third-party/CUDA.txt" text)
if(NOT text MATCHES "License Agreement|LICENSE AGREEMENT")
  message(FATAL_ERROR "the toolkit was installed without NVIDIA's licence agreement")
endif()
file(REMOVE_RECURSE ${work})
