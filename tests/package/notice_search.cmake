# Where a notice is found when no Debian package owns the files, and what happens when it is not.

include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
include(${SOURCE}/cmake/GatherNotices.cmake)
set(CMAKE_INSTALL_PREFIX "${work}/my prefix")
unset(ENV{DESTDIR})

function(expect_notice expected)
  file(REMOVE_RECURSE ${CMAKE_INSTALL_PREFIX})
  kjit_gather_notice(NAME CUDA DESTINATION doc ${ARGN})
  file(READ ${CMAKE_INSTALL_PREFIX}/doc/CUDA.txt text)
  if(NOT text STREQUAL expected OR NOT CMAKE_INSTALL_MANIFEST_FILES MATCHES "/doc/CUDA.txt$")
    message(FATAL_ERROR "expected, and in the manifest:\n${expected}\ngot:\n${text}")
  endif()
endfunction()

# Wheels, as scripts/setup installs them. Only those that supplied a file count.
set(wheels ${work}/site/nvidia/cu13)
function(add_wheel name header licence_file licence)
  file(WRITE ${wheels}/include/${header} "")
  file(WRITE ${work}/site/${name}.dist-info/RECORD "nvidia/cu13/include/${header},,\n")
  file(WRITE ${work}/site/${name}.dist-info/${licence_file} "${licence}")
endfunction()
add_wheel(nvidia_a-1.0 a.h licenses/License.txt "first; terms")
add_wheel(nvidia_b-1.0 b.h License.txt "first; terms")
add_wheel(nvidia_c-1.0 c.h licenses/License.txt "second terms")
expect_notice("==== From the wheel nvidia_a-1.0\n\nfirst; terms\n"
              TOOLKIT ${wheels} FILES ${wheels}/include/a.h)
expect_notice("==== From the wheel nvidia_a-1.0\n==== From the wheel nvidia_b-1.0\n\nfirst; terms\n\
==== From the wheel nvidia_c-1.0\n\nsecond terms\n" TOOLKIT ${wheels} FILES ${wheels}/include)

# NVIDIA's installer; and a notice that the builder names.
set(cuda ${work}/cuda)
file(WRITE ${cuda}/include/cuda.h "")
file(WRITE ${cuda}/EULA.txt "the agreement")
file(WRITE ${work}/mine.txt "mine")
expect_notice("==== From the CUDA toolkit\n\nthe agreement\n" TOOLKIT ${cuda} FILES ${cuda}/include/cuda.h)
expect_notice("==== From CUDA\n\nmine\n" GIVEN ${work}/mine.txt TOOLKIT ${cuda} FILES ${cuda}/include/cuda.h)

# A library from nowhere known does not get the toolkit's notice. Installing warns, and goes on.
file(WRITE ${work}/install.cmake "include([[${SOURCE}/cmake/GatherNotices.cmake]])
  kjit_gather_notice(NAME fmt TOOLKIT [[${cuda}]] FILES [[${work}/mine.txt]] DESTINATION [[${work}/doc]])")
expect("Warning.*-DKJIT_NOTICE_FMT=FILE" ${CMAKE_COMMAND} -P ${work}/install.cmake)
file(REMOVE_RECURSE ${work})
