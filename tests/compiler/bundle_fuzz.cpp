// A libFuzzer target; see scripts/fuzz. It feeds each format's reader a body, past the checksum.

#include <cstdlib>

#include "compiler/artifact/bundle/format1.hpp"
#include "compiler/artifact/bundle/format2.hpp"

namespace {

void try_format1(std::string_view body) {
  const std::string again = kjit::format1::write(kjit::format1::read(body));
  if (again.size() != body.size() || kjit::format1::write(kjit::format1::read(again)) != again)
    std::abort();
}

/// Unknown sections are dropped and the binaries compressed anew, so only a second round is exact.
void try_format2(std::string_view body) {
  const std::string again = kjit::format2::write(kjit::format2::read(body));
  try {
    if (kjit::format2::write(kjit::format2::read(again)) != again) std::abort();
  } catch (const kjit::Error&) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  constexpr std::size_t version_at = 8;
  constexpr std::size_t header_bytes = 36;
  if (size < header_bytes) return 0;
  const std::string_view body = std::string_view(data, size).substr(header_bytes);
  data[version_at] == kjit::format1::version ? try_format1(body) : try_format2(body);
  return 0;
} catch (const kjit::Error&) {
  return 0;
}
