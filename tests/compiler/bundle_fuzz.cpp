// A libFuzzer target; see scripts/fuzz. It feeds the body's reader, past the checksum.

#include <cstdlib>

#include "compiler/artifact/bundle/format1.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  constexpr std::size_t header_bytes = 36;
  const std::string_view body = std::string_view(data, size).substr(std::min(size, header_bytes));
  const std::string again = kjit::format1::write(kjit::format1::read(body));
  if (again.size() != body.size() || kjit::format1::write(kjit::format1::read(again)) != again)
    std::abort();
  return 0;
} catch (const kjit::Error&) {
  return 0;
}
