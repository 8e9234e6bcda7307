#include "compiler/worker/reading/device_text.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "compiler/worker/reading/stand_ins.hpp"
#include "support/text.hpp"

namespace kjit::reading {
namespace {

/// Those that nvcc leaves to the host's compiler, or that are about calls of host functions.
bool is_host_pragma(const Directive& pragma) {
  return Token{pragma.name}.is({"omp", "acc", "warning", "comment", "ivdep", "diag_suppress",
                                "diag_default", "nv_exec_check_disable", "hd_warning_disable"});
}

/// It holds for all that follows, and not only for the next statement.
bool is_lasting(const Directive& pragma) {
  return pragma.name == "pack" || pragma.name.starts_with("nv_diag");
}

/// Under `-default-device` a mark says nothing, and NVRTC refuses `__host__` alone, and any mark on
/// a lambda.
bool is_needless(const Tokens& tokens, std::size_t at) {
  if (tokens[at].is({"__host__", "register"})) return true;
  if (tokens[at].text != "__device__") return false;
  while (tokens[at - 1].text == "__host__") --at;
  return tokens[at - 1].text == "]";
}

/// kjit_gnu.h has the GNU built-ins that NVRTC lacks under other names.
std::string spelling_of(const Token& token) {
  if (!token.text.starts_with("__builtin_")) return std::string(token.text);
  const std::string ours = fmt::format("__kjit{}", token.text.substr(1));
  return supplier_of(ours).empty() ? std::string(token.text) : ours;
}

/// The user's macros are expanded already, so they are defined only where a system header or a name
/// expression may need them.
class Printer {
 public:
  explicit Printer(const Tokens& tokens) : tokens_(&tokens) {}

  void print(const Directive& directive) {
    if (directive.kind == Directive::Kind::include) {
      define_macros();
      add_line("#include " + directive.text);
    } else if (directive.kind == Directive::Kind::pragma) {
      undefine_macros();
      add_line("#pragma " + directive.text);
    } else if (directive.kind == Directive::Kind::define) {
      // The source's macro replaces one of a header that it never asked for.
      if (is_c_header(supplier_of(directive.name))) add_line("#undef " + directive.name);
      macros_[directive.name] = &directive;
      if (are_defined_) add_line("#define " + directive.text);
    } else {
      macros_.erase(directive.name);
      add_line("#undef " + directive.name);
    }
  }

  void print(const Token& place, std::string_view text) {
    constexpr int longest_gap = 40;
    undefine_macros();
    if (line_ == 0 || place.file != file_ || place.line < line_ ||
        place.line > line_ + longest_gap) {
      add_line(fmt::format("#line {} {}", place.line, string_literal(tokens_->files[place.file])));
      file_ = place.file;
      line_ = place.line;
    }
    for (; line_ < place.line; ++line_) end_line();
    const int column = static_cast<int>(text_.size() - line_start_) + 1;
    // Tokens touch only where they did in the file, or they might become one.
    const bool may_touch = column == 1 || (&place - 1 == exact_ && !place.is_from_macro);
    const int spaces = std::max(may_touch ? 0 : 1, place.column - column);
    text_.append(static_cast<std::size_t>(spaces), ' ').append(text);
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    exact_ = column + spaces == place.column && text == place.text && !place.is_from_macro
                 ? &place
                 : nullptr;
  }

  std::string finish() {
    define_macros();
    return std::move(text_) + '\n';
  }

 private:
  void define_macros() {
    if (std::exchange(are_defined_, true)) return;
    for (const auto& [name, macro] : macros_) add_line("#define " + macro->text);
  }

  void undefine_macros() {
    if (!std::exchange(are_defined_, false)) return;
    for (const auto& [name, macro] : macros_) add_line("#undef " + name);
  }

  void end_line() {
    text_ += '\n';
    line_start_ = text_.size();
  }

  void add_line(const std::string& line) {
    if (text_.size() != line_start_) end_line();
    text_ += line;
    end_line();
    line_ = 0;
  }

  const Tokens* tokens_;
  std::string text_;
  std::map<std::string, const Directive*> macros_;
  bool are_defined_ = false;
  std::uint32_t file_ = 0;
  /// 0 when NVRTC's count of lines is not the file's.
  int line_ = 0;
  std::size_t line_start_ = 0;
  /// The last token, if it stands just as in the file.
  const Token* exact_ = nullptr;
};

}  // namespace

std::string device_text(const Tokens& tokens, const std::vector<Edit>& edits) {
  Printer printer(tokens);
  auto directive = tokens.directives.begin();
  auto edit = edits.begin();
  for (std::size_t at = 0; at <= tokens.source_end; ++at) {
    while (edit != edits.end() && edit->end <= at) ++edit;
    const bool is_edited = edit != edits.end() && edit->begin <= at;
    for (; directive != tokens.directives.end() && directive->before <= at; ++directive) {
      const bool is_lost = directive->kind == Directive::Kind::pragma &&
                           (is_host_pragma(*directive) || (is_edited && !is_lasting(*directive)));
      if (!is_lost) printer.print(*directive);
    }
    if (is_edited) {
      if (edit->begin == at && !edit->text.empty()) printer.print(tokens[at], edit->text);
    } else if (at < tokens.source_end && !is_needless(tokens, at)) {
      printer.print(tokens[at], spelling_of(tokens[at]));
    }
  }
  return printer.finish();
}

}  // namespace kjit::reading
