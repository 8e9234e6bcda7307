#include "compiler/generate/source_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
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
template <class T> const T& kjit_object();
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

bool is_kjits_native(const Fragment& fragment) { return fragment.native.starts_with("kjit_"); }

std::string constant_of(const std::string& type, const std::string& bytes) {
  std::string list;
  for (const char byte : bytes) list += fmt::format("{},", static_cast<unsigned char>(byte));
  return fmt::format("__builtin_bit_cast({}, (kjit_bytes<{}>{{{{{}}}}}))", type, bytes.size(),
                     list);
}

}  // namespace

SourceWriter::SourceWriter(GeneratedSource& source, const KernelVariant& kernel, bool is_widened)
    : source_(&source),
      kernel_(&kernel),
      is_widened_(is_widened),
      leaves_(leaves_of(kernel.kernel->signature.parameters)) {
  for (const std::uint32_t index :
       is_widened ? kernel.kernel->widened_fragments : kernel.kernel->fragments)
    fragments_.push_back(&kernel.program->fragments.at(index));
}

void SourceWriter::write(std::string_view lines, const LineOrigin& origin) {
  source_->text += lines;
  source_->origins.insert(source_->origins.end(),
                          static_cast<std::size_t>(std::ranges::count(lines, '\n')), origin);
}

std::vector<const Fragment*> SourceWriter::c_functions() const {
  std::vector<const Fragment*> found = fragments_;
  std::erase_if(
      found, [](const Fragment* each) { return each->native.empty() || is_kjits_native(*each); });
  return found;
}

void SourceWriter::enter(const std::vector<std::string>& scopes) {
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(scopes_, scopes).in1 - scopes_.begin());
  for (; scopes_.size() > shared; scopes_.pop_back())
    write(fmt::format("}}  // {}\n", scopes_.back()));
  while (scopes_.size() < scopes.size())
    write(scopes_.emplace_back(scopes[scopes_.size()]) + " {\n");
}

void SourceWriter::write_program(const Natives& natives, const std::string& entry_text) {
  write(fmt::format("\nnamespace {} {{\n\n", program_namespace));
  std::string mentioned = entry_text;
  for (const Fragment* fragment : fragments_) mentioned.append(" ").append(fragment->native);
  write(natives_needed_by(mentioned, natives) + '\n');
  for (std::size_t i = 0; i < fragments_.size(); ++i) {
    const Fragment* fragment = fragments_[i];
    if (fragment->text.empty() &&
        is_opened_later(fragment->scopes, std::span(fragments_).subspan(i + 1)))
      continue;
    enter(fragment->scopes);
    if (!fragment->native.empty()) {
      write(fmt::format("using {}::{};\n", is_kjits_native(*fragment) ? program_namespace : "",
                        fragment->native));
    } else if (!fragment->text.empty()) {
      if (fragment->origins.size() > 1 || fragment->origins.at(0).line != 0) write("\n");
      source_->text += fragment->text;
      source_->origins.insert(source_->origins.end(), fragment->origins.begin(),
                              fragment->origins.end());
    }
  }
  enter({});
}

std::string SourceWriter::symbol() const {
  std::string symbol = "kjit_";
  for (const char c : kernel_->kernel->signature.name + ' ' + name_of(kernel_->variant)) {
    if (is_identifier_character(c) && static_cast<unsigned char>(c) < 0x80) {
      symbol += c;
    } else if (!symbol.ends_with('_')) {
      symbol += '_';
    }
  }
  const bool is_taken = std::ranges::count(source_->entries, symbol, &EntryPoint::symbol) > 0;
  return is_taken ? symbol + std::to_string(source_->entries.size()) : symbol;
}

std::string SourceWriter::leaf_for(const std::string& deduced_type, Entry& entry) {
  const std::size_t index = entry.packed_types.size();
  const Parameter& leaf = leaves_.at(index);
  const LineOrigin& origin = kernel_->kernel->origin;
  const bool is_view = leaf.kind == Parameter::Kind::view;
  std::string type = kernel_->kernel->leaf_types.at(index);
  if (type.empty()) {
    type = fmt::format("kjit_type_{}", index);
    write(fmt::format("using {} = {};\n", type, deduced_type), origin);
  }
  // The host packs by Clang's layout, and NVRTC lays the type out again.
  if (leaf.dtype.kind() == DType::Kind::opaque && leaf.kind != Parameter::Kind::pointer) {
    write(fmt::format(
              "static_assert(sizeof({0}{1}) == {2} && alignof({0}{1}) == {3}, \"a parameter's "
              "type is laid out differently on this device\");\n",
              type, is_view ? "::value_type" : "", leaf.dtype.size(), leaf.dtype.alignment()),
          origin);
  }
  entry.types.push_back(type);
  if (!is_view) {
    entry.packed_types.push_back(type);
    const auto constant = std::ranges::find(kernel_->constants, index, &Constant::leaf);
    return constant != kernel_->constants.end() ? constant_of(type, constant->bytes)
                                                : fmt::format("arg{}", index);
  }
  entry.packed_types.push_back(
      fmt::format("kjit::abi::{}<{}>",
                  kernel_->variant == Variant::general ? "Descriptor" : "Dense", leaf.rank));
  const std::string view = fmt::format("{}(arg{})", type, index);
  return kernel_->check_bounds ? fmt::format("kjit_named({}, {})", view, string_literal(leaf.name))
                               : view;
}

/// `object` is an expression of the parameter's type, or of the member's.
std::string SourceWriter::argument_for(const Parameter& parameter, const std::string& object,
                                       Entry& entry) {
  if (parameter.kind != Parameter::Kind::pack)
    return leaf_for(fmt::format("kjit_value<decltype(({}))>::type", object), entry);
  std::vector<std::string> members;
  members.reserve(parameter.fields.size());
  for (const Parameter& field : parameter.fields) {
    const std::string member =
        object + (field.name.starts_with('[') ? "" : ".") + in_ascii(field.name);
    members.push_back(argument_for(field, member, entry));
  }
  return '{' + join(members) + '}';
}

SourceWriter::Entry SourceWriter::begin_entry() {
  const LoweredKernel& lowered = *kernel_->kernel;
  Entry entry{
      .point = {lowered.signature, symbol(), abi::version, kernel_->variant, lowered.traits}};
  if (!is_widened_) entry.point.traits.widening = {};
  if (std::ranges::count(lowered.leaf_types, "") > 0) write(parameter_deduction);
  if (!kernel_->constants.empty())
    write("\ntemplate <int N> struct kjit_bytes { unsigned char byte[N]; };\n");
  for (const Parameter& parameter : lowered.signature.parameters) {
    const std::string object =
        fmt::format("kjit_object<decltype(kjit_parameter<{}>(&{}))::type>()",
                    entry.arguments.size() + (is_widened_ ? 1 : 0), lowered.function);
    entry.arguments.push_back(argument_for(parameter, object, entry));
  }

  source_->entries.push_back(entry.point);
  return entry;
}

std::string SourceWriter::call(const std::vector<std::string>& arguments) const {
  return fmt::format("::{}::{}({}{});", program_namespace, kernel_->kernel->function,
                     is_widened_ ? "kjit_lane, " : "", join(arguments));
}

void SourceWriter::finish() { write(fmt::format("\n}}  // namespace {}\n", program_namespace)); }

void add_kernel_natives(Natives& natives, const LoweredKernel& kernel) {
  const std::vector<int>& block = kernel.traits.block;
  std::string position;
  int inner = kernel.traits.block_threads();
  for (std::size_t d = 0; d < block.size(); ++d) {
    inner /= block[d];
    position += fmt::format("d == {} ? kjit_local_id() / {}U{} : ", d, inner,
                            d == 0 ? "" : fmt::format(" % {}U", block[d]));
  }
  add_native(natives, "int kjit_local_position(int d)", fmt::format("return {}0;", position));
  add_native(natives, "int kjit_block_size()",
             fmt::format("return {};", kernel.traits.block_threads()));
  add_native(natives, "const char* kjit_kernel_name()",
             fmt::format("return {};", string_literal(kernel.signature.name)));
}

void add_line_directives(GeneratedSource& source, const std::vector<std::string>& paths) {
  GeneratedSource marked{.entries = std::move(source.entries)};
  const std::vector<std::string_view> lines = split(source.text, '\n');
  for (std::size_t i = 0; i < source.origins.size(); ++i) {
    const LineOrigin& origin = source.origins[i];
    const bool is_users = origin.line != 0;
    if (origin.column != LineOrigin::inside_token &&
        (is_users || i == 0 || source.origins[i - 1].line != 0)) {
      marked.text += is_users ? fmt::format("#line {} {}\n", origin.line,
                                            string_literal(paths.at(origin.file)))
                              : fmt::format("#line {} \"<kjit>\"\n", i + 1);
      marked.origins.push_back(origin);
    }
    marked.text.append(lines[i]).push_back('\n');
    marked.origins.push_back(origin);
  }
  source = std::move(marked);
}

}  // namespace kjit
