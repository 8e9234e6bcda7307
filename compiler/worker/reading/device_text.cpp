#include "compiler/worker/reading/device_text.hpp"

#include <fmt/core.h>

#include <map>

#include "compiler/worker/reading/stand_ins.hpp"
#include "support/text.hpp"

namespace kjit::reading {
namespace {

/// The first token that this fate takes from the declaration.
std::size_t first_lost(const Declaration& declaration, Fate fate) {
  return fate == Fate::declared || fate == Fate::trapping ? declaration.body : declaration.begin;
}

/// What stands in place of the tokens that it loses.
std::string stub_for(const Tokens& tokens, const Declaration& declaration, Fate fate) {
  constexpr const char* trap = "{ for (;;) __trap(); }";
  if (fate == Fate::declared) return ";";
  if (fate == Fate::trapping) return trap;
  if (fate == Fate::slot)
    return fmt::format("virtual void __kjit_slot_{}() {}", declaration.begin, trap);
  std::string fields;
  for (const std::size_t name : declaration.names)
    fields += fmt::format("void* {};", tokens[name].text);
  return fields;
}

/// Those that nvcc leaves to the host's compiler, or that are about calls of host functions.
bool is_host_pragma(const Directive& directive) {
  return directive.kind == Directive::Kind::pragma &&
         Token{directive.name}.is({"omp", "acc", "warning", "comment", "ivdep", "diag_suppress",
                                   "diag_default", "nv_exec_check_disable", "hd_warning_disable"});
}

/// Under `-default-device` a mark says nothing, and NVRTC refuses `__host__` alone, and any mark on
/// a lambda.
bool is_needless(const Tokens& tokens, std::size_t at) {
  if (tokens[at].is({"__host__", "register"})) return true;
  if (tokens[at].text != "__device__") return false;
  while (tokens[at - 1].text == "__host__") --at;
  return tokens[at - 1].text == "]" && tokens[at - 2].text != "]";
}

class Printer {
 public:
  explicit Printer(const Tokens& tokens) : tokens_(&tokens) {}

  void print(const Directive& directive) {
    switch (directive.kind) {
      case Directive::Kind::include:
        return add_line("#include " + directive.text);
      case Directive::Kind::define:
        // The source's macro replaces one of a header that it never asked for.
        if (is_c_header(supplier_of(directive.name))) add_line("#undef " + directive.name);
        macros_[directive.name] = &directive;
        return add_line("#define " + directive.text);
      case Directive::Kind::undefine:
        macros_.erase(directive.name);
        return add_line("#undef " + directive.name);
      case Directive::Kind::pragma:
        return add_line("#pragma " + directive.text);
    }
  }

  void print(const Token& token) {
    const auto macro = token.is_spent_macro ? macros_.find(token.text) : macros_.end();
    if (macro != macros_.end()) add_line("#undef " + std::string(token.text));
    add_text(token, token.text);
    if (macro != macros_.end()) add_line("#define " + macro->second->text);
  }

  void add_text(const Token& place, std::string_view text) {
    constexpr int longest_gap = 40;
    if (line_ == 0 || place.file != file_ || place.line < line_ ||
        place.line > line_ + longest_gap) {
      add_line(fmt::format("#line {} {}", place.line, string_literal(tokens_->files[place.file])));
      file_ = place.file;
      line_ = place.line;
    }
    for (; line_ < place.line; ++line_) end_line();
    const int column = static_cast<int>(text_.size() - line_start_) + 1;
    // Tokens touch only where they did in the file, or they might become one.
    const bool touches = place.column == column && (column == 1 || &place == last_ + 1) &&
                         text_.size() == exact_end_;
    const int spaces = touches ? 0 : std::max(column == 1 ? 0 : 1, place.column - column);
    text_.append(static_cast<std::size_t>(spaces), ' ').append(text);
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    if (column + spaces == place.column) exact_end_ = text_.size();
    last_ = &place;
  }

  std::string take() { return std::move(text_) + '\n'; }

 private:
  void end_line() {
    text_ += '\n';
    line_start_ = exact_end_ = text_.size();
  }

  void add_line(const std::string& line) {
    if (text_.size() != line_start_) end_line();
    text_ += line;
    end_line();
    line_ = 0;
  }

  const Tokens* tokens_;
  std::string text_;
  std::map<std::string, const Directive*, std::less<>> macros_;
  std::uint32_t file_ = 0;
  /// 0 when NVRTC's count of lines is not the file's.
  int line_ = 0;
  std::size_t line_start_ = 0;
  /// The end of the last token that stands at its own column.
  std::size_t exact_end_ = 0;
  const Token* last_ = nullptr;
};

}  // namespace

std::vector<std::size_t> tokens_left(const Tokens& tokens, const Declarations& declarations,
                                     const Cut& cut) {
  std::vector<std::size_t> left;
  std::size_t at = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; at < end; ++at) left.push_back(at);
  };
  for (std::size_t i = 0; i < declarations.all.size(); ++i) {
    const Declaration& each = declarations.all[i];
    if (cut.fates[i] == Fate::kept || each.begin < at) continue;
    keep_until(first_lost(each, cut.fates[i]));
    at = each.end;
  }
  keep_until(tokens.source_end);
  return left;
}

std::string device_text(const Tokens& tokens, const Declarations& declarations, const Cut& cut,
                        const std::vector<std::size_t>& left) {
  std::map<std::size_t, std::string> stubs;
  std::vector<bool> is_between_declarations(tokens.all.size() + 1);
  for (std::size_t i = 0; i < declarations.all.size(); ++i) {
    const Declaration& each = declarations.all[i];
    is_between_declarations[each.begin] = !each.parent || cut.fates[*each.parent] == Fate::kept;
    if (cut.fates[i] != Fate::kept && cut.fates[i] != Fate::left_out)
      stubs[first_lost(each, cut.fates[i])] = stub_for(tokens, each, cut.fates[i]);
  }

  Printer printer(tokens);
  auto directive = tokens.directives.begin();
  auto next = left.begin();
  for (std::size_t at = 0; at <= tokens.source_end; ++at) {
    const bool is_left = at < tokens.source_end && next != left.end() && *next == at;
    for (; directive != tokens.directives.end() && directive->before <= at; ++directive) {
      const bool is_lost = directive->kind == Directive::Kind::pragma && !is_left &&
                           !is_between_declarations[at] && at < tokens.source_end;
      if (!is_lost && !is_host_pragma(*directive)) printer.print(*directive);
    }
    if (const auto stub = stubs.find(at); stub != stubs.end())
      printer.add_text(tokens[at], stub->second);
    if (!is_left) continue;
    ++next;
    if (!is_needless(tokens, at)) printer.print(tokens[at]);
  }
  return printer.take();
}

}  // namespace kjit::reading
