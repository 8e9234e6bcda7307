# kjit_add_bundle(<name> SOURCE <file> TARGETS <target>... [KERNELS <expression>...]
#                 [DEFINES <name>[=<value>]...] [INCLUDE_DIRS <folder>...] [FLAGS <flag>...]
#                 [OPTIONS <option of kjit compile>...] [OUTPUT <file>] [EMBED <target>])
#
# Adds the target <name>, which compiles a source into a bundle, by default <name>.kjb in the current
# build folder. EMBED gives a target the header <name>.hpp, which declares
#   std::span<const std::byte> <name>();
# All but <name> and EMBED may hold generator expressions.

if(CMAKE_VERSION VERSION_LESS 3.21)
  function(kjit_add_bundle name)
    message(FATAL_ERROR "kjit_add_bundle(${name}) needs CMake 3.21 or later, but this is ${CMAKE_VERSION}")
  endfunction()
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)

function(kjit_add_bundle name)
  set(call "kjit_add_bundle(${name})")
  # A generator expression may give a list, or nothing, so the command line is made at build time, by
  # KjitCompileBundle.cmake. This quotes each keyword's arguments for it. cmake_parse_arguments would
  # put them in lists, where a lone `[` joins one to its neighbours.
  set(single SOURCE OUTPUT EMBED)
  set(several TARGETS KERNELS DEFINES INCLUDE_DIRS FLAGS OPTIONS)
  foreach(keyword IN LISTS single several)
    unset(arg_${keyword})
    set(quoted_${keyword} "")
  endforeach()
  set(keyword "")
  set(index 1)
  while(index LESS ARGC)
    set(word "${ARGV${index}}")
    math(EXPR index "${index} + 1")
    if(word IN_LIST single OR word IN_LIST several)
      set(keyword ${word})
      set(arg_${keyword} "")
    elseif(keyword STREQUAL "")
      message(FATAL_ERROR "${call}: unknown arguments: ${word}")
    else()
      set(arg_${keyword} "${word}")
      if(keyword IN_LIST single)
        set(keyword "")
      else()
        string(APPEND quoted_${keyword} " [=======[${word}]=======]")
      endif()
    endif()
  endwhile()
  if("${arg_SOURCE}" STREQUAL "" OR quoted_TARGETS STREQUAL "")
    message(FATAL_ERROR "${call} needs SOURCE, and TARGETS such as sm_90 cpu")
  elseif(NOT "${arg_OUTPUT}" MATCHES "^$|\\.kjb>*$")
    message(FATAL_ERROR "${call}: OUTPUT must end in .kjb, but is ${arg_OUTPUT}")
  elseif(DEFINED arg_EMBED AND NOT TARGET "${arg_EMBED}")
    message(FATAL_ERROR "${call}: EMBED needs an existing target, but got '${arg_EMBED}'")
  elseif(DEFINED arg_EMBED AND NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "${call}: with EMBED, the name must be a C++ identifier")
  endif()

  if("${arg_OUTPUT}" STREQUAL "")
    set(arg_OUTPUT ${name}.kjb)
  endif()
  if(NOT arg_SOURCE MATCHES "^\\$<")
    cmake_path(ABSOLUTE_PATH arg_SOURCE)
  endif()
  if(NOT arg_OUTPUT MATCHES "^\\$<")
    cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} NORMALIZE)
  endif()
  set(work ${CMAKE_CURRENT_BINARY_DIR}/${name}.kjit)

  set(calls "take(SOURCE [=======[${arg_SOURCE}]=======])\ntake(OUTPUT [=======[${arg_OUTPUT}]=======])\n")
  foreach(keyword IN LISTS several)
    string(APPEND calls "take(${keyword} \"\"${quoted_${keyword}})\n")
  endforeach()
  # The file is evaluated once for each language, and a target's properties may differ between them.
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(condition 1)
  foreach(language C CUDA CXX)
    if(language IN_LIST languages)
      set(condition $<COMPILE_LANGUAGE:${language}>)
    endif()
  endforeach()
  set(arguments ${work}/arguments$<CONFIG>.cmake)
  file(GENERATE OUTPUT ${arguments} CONTENT "${calls}" CONDITION ${condition})

  # The worker is a target where kjit is a subproject.
  if(TARGET kjit-worker)
    set(worker kjit-worker)
  else()
    get_property(worker TARGET kjit::tool PROPERTY KJIT_WORKER)
  endif()
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KjitCompileBundle.cmake)
  set(depfile ${work}/bundle$<CONFIG>.d)
  add_custom_command(
    OUTPUT "${arg_OUTPUT}"
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DTOOL=$<TARGET_FILE:kjit::tool> -DARGUMENTS=${arguments}
            -DDEPFILE=${depfile} -DSOURCE_DIR=${CMAKE_CURRENT_SOURCE_DIR} -P ${script}
    DEPENDS "${arg_SOURCE}" ${arguments} ${script} $<TARGET_FILE:kjit::tool> ${worker}
    DEPFILE ${depfile}
    COMMENT "Compiling the bundle ${name}"
    VERBATIM)
  if(NOT DEFINED arg_EMBED)
    add_custom_target(${name} ALL DEPENDS ${arg_OUTPUT})
    return()
  endif()

  file(CONFIGURE OUTPUT ${work}/include/${name}.hpp @ONLY CONTENT [[
#pragma once

#include <cstddef>
#include <span>

/// A bundle, for kjit::Module::from_binary.
std::span<const std::byte> @name@();
]])
  set(source ${work}/${name}.cpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KjitEmbedBundle.cmake)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DBUNDLE=${arg_OUTPUT} -DOUTPUT=${source} -P ${script}
    DEPENDS ${arg_OUTPUT} ${script}
    COMMENT "Embedding the bundle ${name}"
    VERBATIM)
  add_custom_target(${name} DEPENDS ${source})
  # The target may be in another folder, where these commands are unknown.
  set_source_files_properties(${source} TARGET_DIRECTORY ${arg_EMBED} PROPERTIES GENERATED ON)
  add_dependencies(${arg_EMBED} ${name})
  target_sources(${arg_EMBED} PRIVATE ${source})
  target_include_directories(${arg_EMBED} PUBLIC $<BUILD_INTERFACE:${work}/include>)
  target_compile_features(${arg_EMBED} PUBLIC cxx_std_20)
endfunction()

cmake_policy(POP)
