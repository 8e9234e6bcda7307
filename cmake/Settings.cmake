# Compiler settings and the layout of the build tree.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(KJIT_CCACHE ccache)
  if(KJIT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${KJIT_CCACHE})
    # Other checkouts, such as those that the packaging tests build, then share these objects.
    if(CMAKE_GENERATOR STREQUAL "Ninja")
      list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR})
    endif()
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the installed layout, so the library finds its worker the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(KJIT_WORKER_DIR ${CMAKE_INSTALL_LIBEXECDIR}/kjit)

add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${KJIT_WERROR}>:-Werror>)
# Designated initialisers leave members out on purpose.
add_compile_options(-Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports overlaps inside std::string's own operator+ (GCC bug 105651).
  add_compile_options(-Wno-restrict)
endif()
if(KJIT_SANITIZE)
  add_compile_options(-fsanitize=${KJIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KJIT_SANITIZE})
endif()

# kjit_layer(<name> SOURCES <file>... [USES <target>...]) makes one source folder into the static
# library kjit_<name>. Its subfolders are compiled with it as one file; see Unity.cmake.
function(kjit_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(kjit_${name} STATIC ${arg_SOURCES})
  target_include_directories(kjit_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(kjit_${name} PUBLIC ${arg_USES})
  set_source_files_properties(${arg_SOURCES} PROPERTIES UNITY_GROUP all)
endfunction()
