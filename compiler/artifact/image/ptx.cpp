#include "compiler/artifact/image/ptx.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "compiler/artifact/ptx/scanner.hpp"
#include "support/fail.hpp"
#include "support/source_text.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using ptx::Scanner;

/// The number that `text` starts with; 0 if none, or if it is too large to be a size.
std::size_t number(std::string_view text) {
  std::uint16_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// An integer literal, in any of C's bases; 0 if it is none, or too large to be a size.
std::uint16_t literal(std::string_view text) {
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0X")) base = 16;
  if (text.starts_with("0b") || text.starts_with("0B")) base = 2;
  if (base == 16 || base == 2) text.remove_prefix(2);
  std::uint16_t value = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, value, base).ptr == end ? value : 0;
}

/// Reads the rest of a directive between a kernel's parameters and its body, if it is a demand.
void read_demand(std::string_view directive, Scanner& in, LaunchDemands& demands) {
  if (directive == ".blocksareclusters") demands.grid_counts_clusters = true;
  if (directive == ".maxclusterrank") demands.most_cluster_blocks = literal(in.expect());
  if (directive != ".reqntid") return;
  demands.threads = {1, 1, 1};
  for (std::uint32_t& size : demands.threads) {
    size = literal(in.expect());
    if (size == 0) fail<LoadError>("the PTX requires a block of no possible size");
    if (!in.take(",")) break;
  }
}

/// Reads `( .param .align 8 .b8 name[24], .param .u64 .ptr .align 1 other )`, after the `(`.
std::vector<std::size_t> read_parameter_sizes(Scanner& in) {
  std::vector<std::size_t> sizes;
  for (std::string_view token = in.expect(); token != ")"; token = in.expect()) {
    if (token == ".param") sizes.push_back(0);
    if (sizes.empty())
      fail<LoadError>("the PTX has '{}' where a parameter should be", printable(token));
    if (token == "[")
      sizes.back() = std::min(sizes.back() * literal(in.expect()), max_parameter_bytes + 1);
    if (token.size() > 2 && token[0] == '.' && number(token.substr(2)) >= 8)
      sizes.back() = number(token.substr(2)) / 8;
  }
  if (std::ranges::any_of(sizes,
                          [](std::size_t size) { return size == 0 || size > max_parameter_bytes; }))
    fail<LoadError>("the PTX has a parameter of no possible size");
  return sizes;
}

/// Reads the rest of `.global .attribute(.managed) .align 4 .u32 name`.
std::string read_variable(Scanner& in) {
  for (;;) {
    const std::string_view token = in.expect();
    if (token[0] != '.' && token != "(" && token != ")" && (token[0] < '0' || token[0] > '9'))
      return std::string(token);
  }
}

/// ptxas takes line markers anywhere, but the driver does not know text that opens with one as PTX.
/// Line breaks stay, so that its errors name the right lines.
void blank_opening_markers(std::string& text) {
  const auto opening = static_cast<std::size_t>(Scanner(text).next().data() - text.data());
  if (text.find('#') >= opening) return;
  for (std::size_t i = 0; i < opening; ++i) {
    if (text[i] != '\n') text[i] = ' ';
  }
}

void read_header(Scanner& in, Image& ptx) {
  if (in.next() != ".version") fail<LoadError>("it is not PTX: there is no .version directive");
  const std::size_t major = number(in.expect());
  ptx.ptx_version = static_cast<int>((major * 10) + number(in.expect().substr(1)));
  if (in.expect() != ".target" || ptx.ptx_version == 0)
    fail<LoadError>("the PTX has no version or no .target directive");
  const Target target(in.expect());
  ptx.target =
      Target("compute" + target.name().substr(target.is_cuda() ? target.name().find('_') : 0));
}

}  // namespace

bool looks_like_ptx(std::string_view text) try {
  return Scanner(normalise_source(text.substr(0, 1U << 16))).next() == ".version";
} catch (const EncodingError& error) {
  return looks_like_ptx(text.substr(0, error.offset()));  // read_ptx will name the fault.
}

bool uses_variable(std::string_view ptx, std::string_view symbol) {
  Scanner in(ptx);
  int count = 0;
  // Debug sections name every variable.
  for (std::string_view token = in.next(); !token.empty() && token != ".section"; token = in.next())
    count += token == symbol ? 1 : 0;
  return count > 1;
}

Image read_ptx(std::string_view text) {
  Image ptx{.bytes = normalise_source(text)};
  ptx.bytes.resize(std::min(ptx.bytes.find('\0'), ptx.bytes.size()));  // The driver stops there.
  blank_opening_markers(ptx.bytes);
  Scanner in(ptx.bytes);
  read_header(in, ptx);
  std::optional<Image::Kernel> pending;  // Until a body shows that it is no mere declaration.
  long depth = 0;
  std::string_view last;
  for (std::string_view token = in.next(); !token.empty(); last = std::exchange(token, in.next())) {
    if (token == "{" && depth++ == 0 && pending)
      ptx.kernels.push_back(*std::exchange(pending, std::nullopt));
    if (token == "}") --depth;
    if (depth != 0) continue;
    if (token == ".entry") pending = Image::Kernel{.symbol = std::string(in.expect())};
    if (token == "(" && pending) pending->sizes = read_parameter_sizes(in);
    if (pending) read_demand(token, in, pending->demands);
    if ((token == ".global" || token == ".const") && last != ".extern" && last != ".ptr") {
      if (auto variable = users_variable(read_variable(in)))
        ptx.variables.push_back(std::move(*variable));
    }
    if (token == ".pragma") {
      while (in.expect() != ";") {
      }
    }
    if (token == ";") pending.reset();
  }
  if (depth != 0 || pending) fail<LoadError>("the PTX is cut short");
  return ptx;
}

}  // namespace kjit
