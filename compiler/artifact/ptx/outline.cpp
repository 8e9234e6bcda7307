#include "compiler/artifact/ptx/outline.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "compiler/artifact/ptx/number.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::ptx {
namespace {

constexpr std::uint64_t most_declared_bytes = std::uint64_t{1} << 40;

/// 0 unless it is a type with a size.
unsigned bits_in(std::string_view type) {
  if (type == ".pred") return 1;
  const std::size_t digits = std::min(type.find_first_of("0123456789"), type.size());
  const std::string_view kind = type.substr(0, digits);
  if (kind != ".b" && kind != ".u" && kind != ".s" && kind != ".f" && kind != ".bf") return 0;
  unsigned bits = 0;
  std::from_chars(type.data() + digits, type.data() + type.size(), bits);
  return bits < 8 || bits > 128 || !std::has_single_bit(bits) ? 0
         : type.ends_with("x2")                               ? 2 * bits
                                                              : bits;
}

/// Skips to after the bracket that closes the one just read, and gives each token to `see`.
template <class See>
void skip_brackets(Scanner& in, See see) {
  for (long depth = 1; depth > 0;) {
    const std::string_view token = in.expect();
    depth += token == "{" || token == "(" ? 1 : token == "}" || token == ")" ? -1 : 0;
    see(token);
  }
}

void skip_brackets(Scanner& in) {
  skip_brackets(in, [](std::string_view) {});
}

Declaration read_type(Scanner& in, Space space) {
  Declaration declared{.space = space};
  std::uint64_t alignment = 0;
  // After `.ptr`, the alignment is of what it points to.
  for (bool is_pointer = false; in.peek().starts_with('.');) {
    const std::string_view word = in.next();
    is_pointer |= word == ".ptr";
    if (word == ".align") {
      const std::uint64_t bytes = read_size(in, 1U << 20);
      if (!is_pointer) alignment = std::bit_ceil(bytes);
    } else if (word == ".attribute" && in.take("(")) {
      skip_brackets(in);
    } else if (word == ".v2" || word == ".v4") {
      declared.lanes = word == ".v2" ? 2 : 4;
    } else if (!is_pointer) {
      declared.type = word;
    }
  }
  declared.bits = bits_in(declared.type);
  declared.bytes = std::uint64_t{(declared.bits + 7) / 8} * declared.lanes;
  declared.alignment = std::max({alignment, declared.bytes, std::uint64_t{1}});
  return declared;
}

/// Gives the number of its values.
std::uint64_t read_initialiser(Scanner& in, Declaration& declared) {
  const char* const start = in.rest().data();
  std::uint64_t count = 1;
  while (in.peek() != ";" && in.peek() != ",") {
    if (const std::string_view token = in.expect(); token == "{" || token == "(")
      skip_brackets(in, [&](std::string_view each) { count += each == "," ? 1U : 0U; });
  }
  declared.initialiser = {start, in.rest().data()};
  return count;
}

Declaration read_name(Scanner& in, Declaration declared) {
  declared.name = in.expect();
  if (in.take("<")) {
    declared.numbered = read_size(in);
    in.expect(">");
  }
  bool is_unsized = false;
  while (in.take("[")) {
    is_unsized |= in.peek() == "]";
    if (in.peek() != "]")
      declared.bytes *=
          read_size(in, most_declared_bytes / std::max<std::uint64_t>(declared.bytes, 1));
    in.expect("]");
  }
  const std::uint64_t values = in.take("=") ? read_initialiser(in, declared) : 0;
  if (is_unsized) declared.bytes = values * (declared.bits / 8);
  return declared;
}

void read_directives(Scanner& in, Function& function) {
  while (in.peek().starts_with('.')) {
    const std::string_view directive = in.next();
    std::array<std::uint64_t, 3> sizes = {1, 1, 1};
    for (std::uint64_t& size : sizes) {
      if (starts_number(in)) size = read_size(in, 1U << 20);
      in.take(",");
    }
    if (directive == ".pragma") {
      while (in.expect() != ";") {
      }
    }
    if (directive == ".maxntid") function.most_threads = sizes[0] * sizes[1] * sizes[2];
    if (directive == ".reqntid") function.required_threads = sizes;
    if (directive == ".explicitcluster" || directive == ".reqnctapercluster")
      function.cluster_directive = directive;
  }
}

void read_function(Scanner& in, bool is_kernel, Outline& outline) {
  if (in.take(".attribute") && in.take("(")) skip_brackets(in);
  Function function{.is_kernel = is_kernel, .results = read_parameters(in)};
  function.name = in.expect();
  function.parameters = read_parameters(in);
  read_directives(in, function);
  if (const char* const start = in.rest().data(); in.take("{")) {
    bool is_in_move = false;
    skip_brackets(in, [&](std::string_view token) {
      is_in_move = token == "mov" || (is_in_move && token != ";");
      if (is_in_move && outline.functions.contains(token)) outline.addressed.insert(token);
      if (is_in_move && token == function.name) outline.addressed.insert(token);
    });
    function.body = {start, in.rest().data()};
  }
  const auto [known, is_new] = outline.functions.try_emplace(function.name, function);
  if (!is_new && !function.body.empty()) known->second = std::move(function);
}

void add_variable(Declaration variable, Outline& outline) {
  for (Scanner in(variable.initialiser); !in.peek().empty();) {
    if (const std::string_view token = in.next(); token[0] > '9' || token[0] == '$')
      outline.addressed.insert(token);
  }
  if (variable.space != Space::shared && !variable.is_extern && variable.bits != 0) {
    // The gap keeps a small overrun from changing the next variable.
    const std::uint64_t alignment = std::max<std::uint64_t>(variable.alignment, 16);
    variable.offset = ((outline.variable_bytes / alignment) + 1) * alignment;
    outline.variable_bytes = *variable.offset + variable.bytes;
    outline.variable_alignment = std::max(outline.variable_alignment, alignment);
    if (outline.variable_bytes > most_declared_bytes)
      fail<LoadError>("the PTX's variables take more than {} bytes", most_declared_bytes);
  }
  if (!variable.is_extern || !outline.variables.contains(variable.name))
    outline.variables.insert_or_assign(variable.name, variable);
}

/// Reads `name`, `generic(name)+4`, or a byte of such an address, as in `0xFF00(name)`.
std::uint64_t read_value(Scanner& in, const Declaration& variable, const Outline& outline,
                         const std::byte* memory, bool may_mask = true) {
  if (starts_number(in)) {
    const Number number = read_number(in);
    if (!may_mask || !in.take("("))
      return variable.type == ".f32" || variable.type == ".f64" ? number.as_real(variable.bits)
                                                                : number.bits;
    const std::uint64_t whole = read_value(in, variable, outline, memory, false);
    in.expect(")");
    return (whole & number.bits) >> (std::countr_zero(number.bits) % 64);
  }
  std::string_view name = in.expect();
  if (name == "generic" && in.take("(")) {
    name = in.expect();
    in.expect(")");
  }
  const std::uint64_t offset = in.peek() == "+" || in.peek() == "-" ? read_number(in).bits : 0;
  if (const auto function = outline.functions.find(name); function != outline.functions.end())
    return function->second.address;
  const auto target = outline.variables.find(name);
  if (target == outline.variables.end() || !target->second.offset)
    fail<LoadError>("the PTX's variable {} points to {}, which it does not define",
                    printable(variable.name), printable(name));
  return reinterpret_cast<std::uintptr_t>(memory) + *target->second.offset + offset;
}

}  // namespace

std::optional<Space> space_named(std::string_view directive) {
  constexpr auto names =
      std::to_array<std::string_view>({".reg", ".global", ".const", ".shared", ".local", ".param"});
  const auto* const found = std::ranges::find(names, directive);
  return found != names.end() ? std::optional(static_cast<Space>(found - names.begin() + 1))
                              : std::nullopt;
}

std::vector<Declaration> read_declarations(Scanner& in, Space space) {
  const Declaration type = read_type(in, space);
  std::vector<Declaration> all = {read_name(in, type)};
  for (Scanner ahead = in; ahead.take(",") && !ahead.peek().starts_with('.'); ahead = in) {
    in = ahead;
    all.push_back(read_name(in, type));
  }
  return all;
}

std::vector<Declaration> read_parameters(Scanner& in) {
  std::vector<Declaration> all;
  if (!in.take("(")) return all;
  for (; !in.take(")"); in.take(",")) {
    const std::string_view word = in.expect();
    const std::optional<Space> space = space_named(word);
    if (!space) fail<LoadError>("the PTX has '{}' where a parameter should be", printable(word));
    std::ranges::copy(read_declarations(in, *space), std::back_inserter(all));
  }
  return all;
}

Outline::Outline(std::string_view ptx) : text(ptx.substr(0, ptx.find('\0'))) {
  Scanner in(text);
  std::vector<std::pair<std::string_view, std::string_view>> aliases;
  std::string_view last;
  for (std::string_view token = in.next(); !token.empty(); last = std::exchange(token, in.next())) {
    if (token == ".entry" || token == ".func") {
      read_function(in, token == ".entry", *this);
    } else if (const std::optional<Space> space = space_named(token)) {
      for (Declaration& variable : read_declarations(in, *space)) {
        variable.is_extern = last == ".extern";
        add_variable(variable, *this);
      }
    } else if (token == ".file") {
      const std::uint64_t number = read_size(in);
      const std::string_view quoted = in.expect();
      files[number] = quoted.substr(1, quoted.size() - 2);
    } else if (token == ".alias") {
      const std::string_view alias = in.expect();
      in.expect(",");
      aliases.emplace_back(alias, in.expect());
    } else if (token == ".address_size") {
      address_bits = static_cast<unsigned>(read_size(in, 64));
    } else if (token == "{") {
      skip_brackets(in);
    }
  }
  std::uint64_t address = 0;
  for (auto& [name, function] : functions) function.address = address += 16;
  for (const auto& [alias, name] : aliases) {
    functions[alias] = functions[name];
    if (addressed.contains(alias)) addressed.insert(name);
  }
}

void Outline::initialise(std::byte* memory) const {
  for (const auto& [name, variable] : variables) {
    if (!variable.offset) continue;
    const std::size_t step = (variable.bits + 7) / 8;
    std::uint64_t at = 0;
    for (Scanner in(variable.initialiser); !in.peek().empty();) {
      if (in.take("{") || in.take("}") || in.take(",")) continue;
      const std::uint64_t value = read_value(in, variable, *this, memory);
      if (at + step > variable.bytes)
        fail<LoadError>("the PTX gives {} more values than it holds", printable(name));
      std::memcpy(memory + *variable.offset + at, &value, std::min(step, sizeof value));
      at += step;
    }
  }
}

std::size_t Outline::line_of(const char* place) const {
  return 1 + static_cast<std::size_t>(std::count(text.data(), place, '\n'));
}

}  // namespace kjit::ptx
