# Defines kjit_llvm: Clang, lld and LLVM 19, linked statically. The distributions' CMake packages
# are not used, as they tie Clang's libraries to the shared libLLVM.

find_program(KJIT_LLVM_CONFIG NAMES llvm-config-19 llvm-config HINTS /usr/lib/llvm-19/bin)
if(NOT KJIT_LLVM_CONFIG)
  message(FATAL_ERROR "llvm-config-19 was not found. Run scripts/setup, or set KJIT_LLVM_CONFIG.")
endif()

function(kjit_ask_llvm variable)
  execute_process(COMMAND ${KJIT_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

kjit_ask_llvm(llvm_version --version)
if(NOT llvm_version MATCHES "^19\\.")
  message(FATAL_ERROR "kjit needs LLVM 19, but ${KJIT_LLVM_CONFIG} is ${llvm_version}.")
endif()
kjit_ask_llvm(llvm_include_dir --includedir)
kjit_ask_llvm(llvm_lib_dir --libdir)
kjit_ask_llvm(llvm_bin_dir --bindir)
kjit_ask_llvm(llvm_libraries --link-static --libfiles all-targets coverage frontenddriver
              frontendhlsl frontendopenmp lto option passes windowsdriver)

set(clang_libraries)
foreach(name Tooling CodeGen Frontend Driver Serialization Parse Sema APINotes Analysis Edit
             ASTMatchers AST Lex Basic Support)
  list(APPEND clang_libraries ${llvm_lib_dir}/libclang${name}.a)
endforeach()

add_library(kjit_llvm INTERFACE)
target_include_directories(kjit_llvm SYSTEM INTERFACE ${llvm_include_dir})
target_link_libraries(kjit_llvm INTERFACE -Wl,--start-group ${clang_libraries}
  ${llvm_lib_dir}/liblldELF.a ${llvm_lib_dir}/liblldCommon.a ${llvm_libraries} -Wl,--end-group z zstd)
if(EXISTS ${llvm_bin_dir}/ld.lld)
  target_link_options(kjit_llvm INTERFACE -B${llvm_bin_dir} -fuse-ld=lld)
endif()
