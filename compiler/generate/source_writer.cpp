#include "compiler/generate/source_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "kjit/kernel/abi.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

constexpr std::string_view parameter_deduction = R"(
template <class T> struct kjit_value { using type = T; };
template <class T> struct kjit_value<const T&> { using type = T; };
template <int I, class T, class... Rest> struct kjit_nth : kjit_nth<I - 1, Rest...> {};
template <class T, class... Rest> struct kjit_nth<0, T, Rest...> : kjit_value<T> {};
template <int I, class... T> kjit_nth<I, T...> kjit_parameter(void (*)(T...));
)";

/// Whether a namespace gets opened anyway, before any of the user's code could name it.
bool is_opened_later(const std::vector<std::string>& scopes,
                     std::span<const Fragment* const> later) {
  for (const Fragment* fragment : later) {
    if (fragment->text.empty()) continue;
    if (std::ranges::mismatch(scopes, fragment->scopes).in1 == scopes.end()) return true;
    if (fragment->origins.at(0).line != 0) return false;
  }
  return false;
}

}  // namespace

SourceWriter::SourceWriter(const Lowered& program, std::span<const KernelVariant> kernels) {
  std::set<std::uint32_t> reached;
  for (const KernelVariant& each : kernels)
    reached.insert(each.kernel->fragments.begin(), each.kernel->fragments.end());
  for (const std::uint32_t index : reached) fragments_.push_back(&program.fragments.at(index));
}

void SourceWriter::write(std::string_view lines, const LineOrigin& origin) {
  source_.text += lines;
  source_.origins.insert(source_.origins.end(),
                         static_cast<std::size_t>(std::ranges::count(lines, '\n')), origin);
}

std::vector<const Fragment*> SourceWriter::natives() const {
  std::vector<const Fragment*> found = fragments_;
  std::erase_if(found, [](const Fragment* fragment) { return fragment->native.empty(); });
  return found;
}

bool SourceWriter::uses_native(std::string_view name) const {
  return std::ranges::any_of(fragments_,
                             [&](const Fragment* fragment) { return fragment->native == name; });
}

void SourceWriter::enter(const std::vector<std::string>& scopes) {
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(scopes_, scopes).in1 - scopes_.begin());
  for (; scopes_.size() > shared; scopes_.pop_back())
    write(fmt::format("}}  // {}\n", scopes_.back()));
  while (scopes_.size() < scopes.size())
    write(scopes_.emplace_back(scopes[scopes_.size()]) + " {\n");
}

void SourceWriter::write_program() {
  write(fmt::format("\nnamespace {} {{\n\n", program_namespace));
  for (std::size_t i = 0; i < fragments_.size(); ++i) {
    const Fragment* fragment = fragments_[i];
    if (fragment->text.empty() &&
        is_opened_later(fragment->scopes, std::span(fragments_).subspan(i + 1)))
      continue;
    enter(fragment->scopes);
    if (!fragment->native.empty()) {
      write(fmt::format("using ::{};\n", fragment->native));
    } else if (!fragment->text.empty()) {
      if (fragment->origins.size() > 1 || fragment->origins.at(0).line != 0) write("\n");
      source_.text += fragment->text;
      source_.origins.insert(source_.origins.end(), fragment->origins.begin(),
                             fragment->origins.end());
    }
  }
  enter({});
}

std::string SourceWriter::symbol_for(const KernelVariant& kernel) const {
  std::string symbol = "kjit_";
  for (const char c : kernel.kernel->signature.name + ' ' + name_of(kernel.variant)) {
    if (is_identifier_character(c) && static_cast<unsigned char>(c) < 0x80) {
      symbol += c;
    } else if (!symbol.ends_with('_')) {
      symbol += '_';
    }
  }
  const bool is_taken = std::ranges::count(source_.entries, symbol, &EntryPoint::symbol) > 0;
  return is_taken ? symbol + std::to_string(source_.entries.size()) : symbol;
}

std::string SourceWriter::deduced_type(const LoweredKernel& kernel, std::size_t index) {
  if (!std::exchange(can_deduce_, true)) write(parameter_deduction);
  const std::string alias = fmt::format("kjit_type_{}_{}", source_.entries.size(), index);
  write(fmt::format("using {} = decltype(kjit_parameter<{}>(&{}))::type;\n", alias, index,
                    kernel.function),
        kernel.origin);

  // The host packs by Clang's layout, and NVRTC lays the type out again.
  const Parameter& parameter = kernel.signature.parameters[index];
  if (parameter.dtype.kind() == DType::Kind::opaque && parameter.kind != Parameter::Kind::pointer) {
    write(fmt::format(
              "static_assert(sizeof({0}{1}) == {2} && alignof({0}{1}) == {3}, \"a parameter's "
              "type is laid out differently on this device\");\n",
              alias, parameter.kind == Parameter::Kind::view ? "::value_type" : "",
              parameter.dtype.size(), parameter.dtype.alignment()),
          kernel.origin);
  }
  return alias;
}

SourceWriter::Entry SourceWriter::begin_entry(const KernelVariant& kernel) {
  const LoweredKernel& lowered = *kernel.kernel;
  Entry entry{.point = {lowered.signature, symbol_for(kernel), abi::version, kernel.variant,
                        lowered.launch_rank}};
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < lowered.signature.parameters.size(); ++i) {
    const Parameter& parameter = lowered.signature.parameters[i];
    const std::string type = lowered.parameter_types.at(i).empty() ? deduced_type(lowered, i)
                                                                   : lowered.parameter_types[i];
    if (parameter.kind == Parameter::Kind::view) {
      entry.packed_types.push_back(fmt::format(
          "kjit::abi::{}<{}>", kernel.variant == Variant::contiguous ? "Dense" : "Descriptor",
          parameter.rank));
      arguments.push_back(fmt::format("{}(arg{})", type, i));
    } else {
      entry.packed_types.push_back(type);
      arguments.push_back(fmt::format("arg{}", i));
    }
  }
  entry.call = fmt::format("::{}::{}({});", program_namespace, lowered.function, join(arguments));
  source_.entries.push_back(entry.point);
  return entry;
}

GeneratedSource SourceWriter::finish() {
  write(fmt::format("\n}}  // namespace {}\n", program_namespace));
  return std::move(source_);
}

}  // namespace kjit
