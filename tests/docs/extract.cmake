# cmake -DPAGES=<page>;... -DOUTPUT=<file> -P extract.cmake
# Writes the code blocks of Markdown pages as tests.
#
# fence    the block                                  is
# cpp      includes <kjit/kjit.hpp>                   a program, which is run and must exit with 0. It is
#                                                     statements, or ends with `int main()`
# output   follows a program                          exactly what that program prints
# cpp      has [[kjit::kernel]], and no raw string    the dialect, compiled for the CPU and for sm_90
# cuda                                                plain CUDA, compiled for sm_90
# cpp      any other                                  statements, compiled and linked. They may use the
#                                                     names of `Given`, in manual.hpp
#
# A kernel under `template <class T>` is built for float. For any other template, put instantiations
# after the language, with no spaces inside them: ```cuda blur<float,3>
# A block that would go unchecked is an error: C++ under another fence, or a kernel in a string of
# statements that are not run.
#
# Pages are full of semicolons and brackets, so their text is never made a list.
cmake_minimum_required(VERSION 3.25)

set(prose_languages "" text console sh cmake python json yaml ini dockerfile make ninja)
set(kernel_mark "(\\[\\[kjit::kernel|__global__)")

function(refuse problem)
  message(FATAL_ERROR "${page}:${line}: ${problem}")
endfunction()

function(count_lines result text)
  string(REGEX REPLACE "[^\n]+" "" breaks "${text}")
  string(LENGTH "${breaks}" count)
  set(${result} ${count} PARENT_SCOPE)
endfunction()

function(add_kernels factory)
  separate_arguments(names UNIX_COMMAND "${fence}")
  list(POP_FRONT names)
  set(rest "${code}")
  while(rest MATCHES "template *<([^\n]*)>[ \n]*${kernel_mark}[^\n]* void ([A-Za-z0-9_]+)\\((.*)")
    set(parameters "${CMAKE_MATCH_1}")
    set(kernel ${CMAKE_MATCH_3})
    set(rest "${CMAKE_MATCH_4}")
    if(fence MATCHES " ${kernel}<")
      continue()
    elseif(NOT parameters MATCHES "^(class|typename) [A-Za-z]+$")
      refuse("name an instantiation of ${kernel} after the block's language")
    endif()
    list(APPEND names "${kernel}<float>")
  endwhile()
  list(TRANSFORM names REPLACE ".+" "\"\\0\"")
  list(JOIN names ", " names)
  file(APPEND ${OUTPUT}.body "${here}TEST(Manual, ${id}) { expect_kernels(kjit::Module::${factory}, "
    "__FILE__, ${first}, {${names}}, R\"block(${code})block\"); }\n")
endfunction()

# Moves the block's opening #include lines to the top of the file.
function(hoist_includes)
  string(REGEX MATCH "^(#include[^\n]*\n|//[^\n]*\n|\n)+" opening "${code}")
  file(APPEND ${OUTPUT}.head "#line ${first} \"${page}\"\n${opening}")
  string(LENGTH "${opening}" length)
  string(SUBSTRING "${code}" ${length} -1 code)
  count_lines(skipped "${opening}")
  math(EXPR first "${first} + ${skipped}")
  set(code "#line ${first} \"${page}\"\n${code}" PARENT_SCOPE)
endfunction()

function(add_program)
  hoist_includes()
  if(code MATCHES "\nint main\\(")
    # Inside a namespace, main gets no `return 0` of its own.
    string(REPLACE "\n} catch" "\nreturn 0; } catch" code "${code}")
    string(REGEX REPLACE "}\n+$" "return 0; }\n" code "${code}")
  else()
    set(code "int main() {\n${code}return 0; }\n")
  endif()
  file(APPEND ${OUTPUT}.body "namespace ${id} {\n${code}}\n"
    "${here}SCENARIO(${id}_program) { return ${id}::main(); }\n"
    "${here}TEST(Manual, ${id}) { expect_success(\"${id}_program\"); }\n")
endfunction()

function(add_statements)
  hoist_includes()
  file(APPEND ${OUTPUT}.body "struct ${id} : Given { void run(); };\nvoid ${id}::run() {\n${code}}\n")
endfunction()

file(WRITE ${OUTPUT}.head "#include \"tests/docs/manual.hpp\"\n")
file(WRITE ${OUTPUT}.body "")
foreach(page IN LISTS PAGES)
  cmake_path(GET page STEM stem)
  file(READ ${page} text)
  string(PREPEND text "\n")
  string(APPEND text "\n")
  set(line 0)
  set(program "")
  while(text MATCHES "\n[ >]*(```+|~~~+) *([^\n]*)\n")
    set(opening "${CMAKE_MATCH_0}")
    set(ticks "${CMAKE_MATCH_1}")
    string(STRIP "${CMAKE_MATCH_2}" fence)
    string(FIND "${text}" "${opening}" start)
    string(SUBSTRING "${text}" 0 ${start} before)
    count_lines(passed "${before}\n")
    math(EXPR line "${line} + ${passed}")
    math(EXPR first "${line} + 1")

    # From here the text starts with the line break that ends the fence.
    string(LENGTH "${before}${opening}" start)
    math(EXPR start "${start} - 1")
    string(SUBSTRING "${text}" ${start} -1 text)
    if(NOT text MATCHES "\n[ >]*${ticks} *\n")
      refuse("this block never ends")
    endif()
    set(closing "${CMAKE_MATCH_0}")
    string(FIND "${text}" "${closing}" length)
    string(SUBSTRING "${text}" 1 ${length} code)
    string(LENGTH "${code}${closing}" start)
    math(EXPR start "${start} - 1")
    string(SUBSTRING "${text}" ${start} -1 text)

    string(MAKE_C_IDENTIFIER "${stem}_line_${line}" id)
    set(here "#line ${line} \"${page}\"\n")
    if(fence MATCHES "^cuda( |$)")
      add_kernels(from_cuda)
    elseif(fence STREQUAL "cpp" AND code MATCHES "#include <kjit/kjit.hpp>")
      add_program()
      set(program ${id})
    elseif(fence MATCHES "^cpp( |$)" AND code MATCHES "\\[\\[kjit::kernel" AND NOT code MATCHES "R\"[a-z]*\\(")
      add_kernels(from_dialect)
    elseif(fence STREQUAL "cpp" AND code MATCHES "${kernel_mark}")
      refuse("nothing compiles this kernel: give it a cpp or cuda block of its own, or make this a program")
    elseif(fence STREQUAL "cpp")
      add_statements()
    elseif(fence STREQUAL "output")
      if(NOT program)
        refuse("no program comes before this output")
      endif()
      file(APPEND ${OUTPUT}.body "${here}TEST(Manual, ${id}) { "
        "EXPECT_EQ(expect_success(\"${program}_program\"), R\"block(${code})block\"); }\n")
    elseif(NOT fence IN_LIST prose_languages)
      refuse("the fence '${fence}' is not known; C++ takes cpp, and plain CUDA cuda")
    elseif(fence STREQUAL "" AND code MATCHES "#include|kjit::[^\n]*;|${kernel_mark}")
      refuse("this looks like C++: fence it as cpp or cuda, or as text if it is a message")
    endif()

    count_lines(passed "${code}\n")
    math(EXPR line "${line} + ${passed}")
  endwhile()
endforeach()

file(READ ${OUTPUT}.head head)
file(READ ${OUTPUT}.body body)
file(REMOVE ${OUTPUT}.head ${OUTPUT}.body)
file(WRITE ${OUTPUT} "${head}using namespace testing_kjit::manual;\n${body}")
