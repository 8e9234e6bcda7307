# Checks that each symbol of libkjit.so belongs to something that a public header marks KJIT_API.

cmake_minimum_required(VERSION 3.25)
include(${THIS_BUILD})

execute_process(COMMAND readelf --dynamic ${LIBRARY} OUTPUT_VARIABLE dynamic COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" abi ${VERSION})
if(NOT dynamic MATCHES "SONAME[^\n]*\\[libkjit\\.so\\.${abi}\\]")
  message(SEND_ERROR "the soname is not libkjit.so.${abi}:\n${dynamic}")
endif()
# A program's own hiredis would take its place.
if(dynamic MATCHES "NEEDED[^\n]*hiredis")
  message(SEND_ERROR "hiredis should be linked from its archive:\n${dynamic}")
endif()

set(public)
file(GLOB headers ${SOURCE}/include/kjit/*.hpp)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "(class|struct) KJIT_API [A-Za-z]+|KJIT_API [^(;{]*[ \n][a-z_0-9]+\\(" marked "${text}")
  list(TRANSFORM marked REPLACE "^.*[ \n]([A-Za-z_0-9]+)\\(?$" "\\1")
  list(APPEND public ${marked})
endforeach()

execute_process(COMMAND nm --dynamic --defined-only --demangle ${LIBRARY} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "\\[abi:[a-z0-9]+\\]" "" symbols "${symbols}")
string(REGEX MATCHALL "[^\n]+" symbols "${symbols}")
list(FILTER symbols EXCLUDE REGEX " A KJIT$")  # The version itself.
set(exported)
foreach(symbol IN LISTS symbols)
  set(owner "")
  if(symbol MATCHES "^[0-9a-f]+ . ([a-z ]+ for )?kjit::(detail::)?([A-Za-z_0-9]+).*@@KJIT$")
    set(owner ${CMAKE_MATCH_3})
  endif()
  if(NOT owner OR NOT owner IN_LIST public)
    message(SEND_ERROR "exported, but not public: ${symbol}")
  endif()
  list(APPEND exported ${owner})
endforeach()

# A class may be all inline, but a function that is marked must be there.
list(FILTER public INCLUDE REGEX "^[a-z]")
list(REMOVE_ITEM public ${exported})
if(public OR NOT "Module" IN_LIST exported)
  message(SEND_ERROR "public, but not exported: ${public}")
endif()
