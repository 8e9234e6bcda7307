#include "runtime/module/module_file.hpp"

#include <elf.h>
#include <unistd.h>

#include <cerrno>
#include <new>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/protocol/source_size.hpp"
#include "compiler/client/workers/limits.hpp"
#include "support/encoding.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace kjit::detail {
namespace {

/// As much as is searched for the first word of PTX.
constexpr std::size_t telling_bytes = 64 << 10;
constexpr std::uint64_t most_binary_bytes = std::uint64_t{4} << 30;

bool may_be_loadable(std::string_view start) {
  if (is_bundle(start)) return true;
  const ImageFormat format = format_of(start);
  if (format != ImageFormat::cubin) return format != ImageFormat::unknown;
  // Any other ELF file, such as a library or a core dump, is taken for a cubin at first.
  return Decoder(start).get_bytes_as<Elf64_Ehdr>().e_machine == EM_CUDA;
}

void check_file_size(const std::string& name, std::uint64_t bytes, bool is_source) {
  if (is_source) return check_source_size(name, bytes, compile_limits().source_bytes);
  if (bytes > most_binary_bytes) {
    fail<LoadError>(
        "cannot load {}: it has at least {} bytes, over the limit of {} for an image or a bundle",
        name, bytes, format_size(most_binary_bytes));
  }
}

std::string read_standard_input(const std::string& name, bool is_source) {
  std::string bytes;
  std::string block(telling_bytes, '\0');
  for (ssize_t got = 0; (got = ::read(STDIN_FILENO, block.data(), block.size())) != 0;) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw FileError("read", name, errno);
    const bool could_tell = bytes.size() >= telling_bytes;
    check_file_size(name, bytes.size() + static_cast<std::size_t>(got), is_source);
    bytes.append(block, 0, static_cast<std::size_t>(got));
    if (!is_source && !could_tell && bytes.size() >= telling_bytes && !may_be_loadable(bytes))
      break;
  }
  return bytes;
}

}  // namespace

std::filesystem::path module_file_name(const std::filesystem::path& path) {
  return path == "-" ? "<stdin>" : path;
}

std::string read_module_file(const std::filesystem::path& path, bool is_source) try {
  if (path == "-") return read_standard_input(module_file_name(path), is_source);
  const InputFile file(path);
  if (!is_source && file.size() > telling_bytes) {
    std::string start = file.read(0, telling_bytes);
    if (start.size() < telling_bytes || !may_be_loadable(start)) return start;
  }
  check_file_size(path, file.size(), is_source);
  return file.read_all();
} catch (const FileError& error) {
  throw LoadError(error.what());
} catch (const std::bad_alloc&) {
  fail<LoadError>("cannot read {}: there is no memory to hold it", module_file_name(path).string());
}

}  // namespace kjit::detail
