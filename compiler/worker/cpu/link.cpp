#include "compiler/worker/cpu/link.hpp"

#include <lld/Common/Driver.h>
#include <unistd.h>

#include <vector>

#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/shared_library.hpp"

LLD_HAS_DRIVER(elf)

namespace kjit {
namespace {

/// Where the loader finds a library. This needs none of a development package's files.
const char* path_of(const char* soname) {
  const SharedLibrary library(soname, SharedLibrary::Binding::lazy);
  if (!library) fail<CompileError>("cannot link for the CPU: {}", library.problem());
  return library.path();
}

std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

}  // namespace

std::string link_shared_object(const std::string& object) {
  const Descriptor input = memory_file("object", object);
  const std::string input_path = path_of(input);
  // lld makes a temporary file beside any named output, so it writes to standard output instead,
  // and linking needs no writable folder.
  const Descriptor output = memory_file("shared object", {});
  ::dup2(output.get(), STDOUT_FILENO);

  const std::vector<const char*> arguments = {"ld.lld",
                                              "-shared",
                                              "--no-undefined",
                                              "--threads=1",
                                              "--build-id",
                                              "--eh-frame-hdr",
                                              "-znow",
                                              "-o",
                                              "-",
                                              input_path.c_str(),
                                              "--as-needed",
                                              path_of("libm.so.6"),
                                              path_of("libc.so.6"),
                                              path_of("libgcc_s.so.1")};
  std::string log;
  llvm::raw_string_ostream messages(log);
  const lld::DriverDef driver{lld::Gnu, &lld::elf::link};
  if (lld::lldMain(arguments, messages, messages, driver).retCode != 0)
    fail<CompileError>("cannot link for the CPU: {}", log);
  return InputFile(path_of(output)).read_all();
}

}  // namespace kjit
