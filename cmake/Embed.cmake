# kjit_embed(<target> <function> <name>=<path>...) adds to a target the function
#   std::span<const kjit::EmbeddedFile> kjit::<function>()
# which returns those files' bytes. Each is aligned to 16 bytes and followed by a NUL.
function(kjit_embed target function)
  set(text "#include <span>\n#include \"support/embedded_file.hpp\"\n")
  set(index 0)
  foreach(pair IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.+)$" matched "${pair}")
    set(path ${CMAKE_MATCH_2})
    cmake_path(ABSOLUTE_PATH path)
    set(symbol kjit_${function}_${index})
    string(APPEND text
      "asm(R\"(.pushsection .rodata\n.balign 16\n${symbol}: .incbin \"${path}\"\n"
      "${symbol}_end: .byte 0\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND rows "    {\"${CMAKE_MATCH_1}\", {${symbol}, ${symbol}_end}},\n")
    list(APPEND paths ${path})
    math(EXPR index "${index} + 1")
  endforeach()
  string(APPEND text "namespace kjit {\nstd::span<const EmbeddedFile> ${function}() {\n"
    "  static const EmbeddedFile files[] = {\n${rows}  };\n  return files;\n}\n}\n")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "${text}" @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}")
  target_sources(${target} PRIVATE ${source})
endfunction()
