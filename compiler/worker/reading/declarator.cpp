#include "compiler/worker/reading/declarator.hpp"

#include <utility>

namespace kjit::reading {
namespace {

using Kind = Declaration::Kind;

bool is_kernel_mark(const Token& token) { return token.is({"__global__", "__tile_global__"}); }

bool is_device_mark(const Token& token) {
  return token.is({"__device__", "__constant__", "__managed__", "__shared__", "__tile__"});
}

bool is_misspelled_mark(const Token& token) {
  return token.is_name() && token.text.starts_with("__") && !is_kernel_mark(token) &&
         !is_device_mark(token) &&
         !token.is({"__host__", "__forceinline__", "__noinline__", "__inline_hint__"});
}

bool is_class_key(const Token& token) { return token.is({"struct", "class", "union", "enum"}); }

/// Whether it can only start a declaration, and so cannot be inside template arguments.
bool starts_declaration(const Token& token) {
  return is_kernel_mark(token) || is_device_mark(token) ||
         token.is({"__host__", "__forceinline__", "using", "typedef", "static", "inline",
                   "constexpr", "friend", "extern", "namespace", "concept"});
}

class DeclarationReader {
 public:
  DeclarationReader(const Tokens& tokens, std::size_t end, std::string_view class_name,
                    Declaration& declaration)
      : tokens_(&tokens),
        end_(end),
        class_name_(class_name),
        made_(&declaration),
        at_(declaration.begin) {}

  void read() {
    if (!read_unknown_macro()) {
      read_template_heads();
      if (!read_keyword_declaration()) {
        while (at_ < end_ && read_part()) {
        }
      }
    }
    made_->end = std::min(at_, end_);
    if (made_->body == 0) made_->body = made_->end;
  }

 private:
  const Token& token(std::size_t at) const { return (*tokens_)[at]; }
  const Token& here() const { return token(at_); }
  void step() { at_ = here().last + 1; }

  void step_over_angles() { at_ = closing_angle(*tokens_, at_, end_) + 1; }

  /// `REGISTER(x)` or `BEGIN_NAMESPACE`, with no semicolon.
  bool read_unknown_macro() {
    if (is_misspelled_mark(here()) && token(at_ + 1).text == "void") {
      made_->kind = Kind::unknown;
      ++at_;
      return true;
    }
    if (!here().is_name() || is_attribute(here()) || here().text == class_name_) return false;
    const bool has_arguments = token(at_ + 1).text == "(";
    const std::size_t next = (has_arguments ? token(at_ + 1).last : at_) + 1;
    const bool is_followed_by_another =
        token(next).is({"template", "namespace", "using", "typedef", "static_assert"}) ||
        (has_arguments &&
         (is_class_key(token(next)) || starts_declaration(token(next)) ||
          is_built_in_type(token(next)) || (token(next).is_name() && !is_attribute(token(next)))));
    // With no type before it, `NAME(x);` declares nothing.
    const bool stands_alone = has_arguments && token(next).text == ";";
    if (!is_followed_by_another && !stands_alone && (has_arguments || !has_type_and_name(next)) &&
        (next < end_ || tokens_->missing_headers.empty()))
      return false;
    made_->kind = Kind::unknown;
    at_ = next;
    return true;
  }

  /// Whether what starts at `at` lacks no type, so that a name before it, such as `EXPORT`, cannot
  /// be one.
  bool has_type_and_name(std::size_t at) const {
    while (starts_declaration(token(at)) || token(at).is({"const", "virtual", "explicit"})) ++at;
    return is_built_in_type(token(at)) || is_class_key(token(at)) ||
           (token(at).is_name() && !is_attribute(token(at)) && token(at + 1).is_name() &&
            !is_attribute(token(at + 1)));
  }

  void read_template_heads() {
    if (here().text == "extern" && token(at_ + 1).kind == Token::Kind::literal) {
      made_->is_extern = true;
      at_ += 2;
    }
    if (here().text == "extern" && token(at_ + 1).text == "template") {
      made_->is_extern = true;
      ++at_;
    }
    while (here().text == "template") {
      ++at_;
      made_->is_template = here().text == "<" && token(at_ + 1).text != ">";
      made_->is_instance = made_->is_addition = !made_->is_template;
      if (here().text == "<") step_over_angles();
    }
  }

  bool read_keyword_declaration() {
    if (here().is({"static_assert", "_Static_assert", "asm", "__asm__"})) {
      made_->kind = Kind::assertion;
    } else if (here().text == "using" && token(at_ + 1).is({"namespace", "enum"})) {
      made_->kind = Kind::using_namespace;
    } else if (here().is({"using", "namespace", "concept"}) && token(at_ + 1).is_name() &&
               (token(at_ + 2).is({"=", "["}) || is_attribute(token(at_ + 2)))) {
      made_->kind = Kind::type;
      made_->is_typedef = here().text == "using";
      made_->names = {at_ + 1};
    } else if (here().text == "using") {
      made_->kind = Kind::using_name;
    } else {
      return false;
    }
    for (; at_ < end_ && here().text != ";"; step()) {
      if (made_->kind == Kind::using_name && here().is_name() && token(at_ + 1).is({",", ";"}))
        made_->names.push_back(at_);
    }
    ++at_;
    return true;
  }

  /// False at the end of the declaration.
  bool read_part() {
    const Token& part = here();
    if (part.text == ";") {
      end_declarator();
      ++at_;
      return false;
    }
    if (part.text == "{") return read_braces();
    if (part.text == ",") end_declarator();
    if (part.text == "=" || (part.text == ":" && !has_parameters_)) {
      read_initialiser();
    } else if (part.text == ":") {
      read_member_initialisers();
    } else if (part.text == "<") {
      step_over_angles();
      has_arguments_ = true;
    } else if (part.text == "(") {
      read_parentheses();
    } else if (part.text == "operator") {
      read_operator();
    } else if (is_class_key(part) && !has_parameters_) {
      read_class();
    } else if (part.text == "requires" && token(at_ + 1).text == "requires") {
      for (at_ += 2; at_ < end_ && token(at_ - 1).text != "}";) step();
    } else {
      read_word();
    }
    return true;
  }

  void read_word() {
    const Token& word = here();
    made_->is_kernel |= is_kernel_mark(word);
    made_->is_marked |= is_device_mark(word);
    made_->is_constexpr |= word.is({"constexpr", "consteval"});
    made_->is_static |= word.text == "static";
    made_->is_extern |= word.text == "extern";
    made_->is_inline |= word.is({"inline", "__inline", "__inline__", "__forceinline__"});
    made_->is_virtual |=
        word.text == "virtual" || (has_parameters_ && word.is({"override", "final"}));
    made_->is_friend |= word.text == "friend";
    if (word.text == "typedef") {
      made_->is_typedef = true;
      made_->kind = Kind::type;
    }
    if (word.text == "try") made_->body = at_;
    if (word.is({"const", "*"})) is_const_ = word.text == "const";
    // A function may have a name like `__check__`.
    const bool is_function =
        word.is_name() && token(at_ + 1).text == "(" && token(token(at_ + 1).last + 1).text == "{";
    const bool is_plain =
        !is_attribute(word) || (is_function && !has_parameters_ && word.text != "requires");
    if (word.is_name() && is_plain && !has_parameters_) {
      name_ = at_;
      has_arguments_ = false;
    }
    step();
    if (!is_plain && here().text == "(") step();
  }

  void end_declarator() {
    if (name_ != none) {
      made_->is_const = (is_const_ || made_->is_constexpr) && (made_->is_const || !has_declarator_);
      made_->is_addition |=
          has_arguments_ || token(name_ - (token(name_ - 1).text == "~" ? 2 : 1)).text == "::";
      made_->names.push_back(name_);
      has_declarator_ = true;
      if (made_->kind == Kind::type && !made_->is_typedef && made_->parent)
        made_->kind = Kind::variable;
    }
    name_ = none;
    has_parameters_ = false;
  }

  /// Or a bit-field's width.
  void read_initialiser() {
    made_->is_defaulted = has_parameters_;
    for (++at_; at_ < end_ && !here().is({",", ";"});) {
      // After a missing semicolon. A kernel is never left out.
      made_->is_kernel |= is_kernel_mark(here());
      const bool may_open = here().text == "<" && token(at_ - 1).is_name();
      const std::size_t close = may_open ? closing_angle(*tokens_, at_, end_) : here().last;
      // In `a < b, c = d > e` it compares.
      const bool compares = may_open && std::any_of(&here(), &token(close), [](const Token& each) {
                              return each.text == "=";
                            });
      at_ = compares ? at_ + 1 : close + 1;
    }
  }

  void read_member_initialisers() {
    if (made_->body == 0) made_->body = at_;
    while (at_ < end_ && (here().text != "{" || !token(at_ - 1).is({")", "}", "..."}))) step();
  }

  bool read_braces() {
    if (!has_parameters_) {
      step();
      return true;
    }
    if (made_->body == 0) made_->body = at_;
    made_->kind = Kind::function;
    end_declarator();
    for (step(); here().text == "catch";) at_ = token(token(at_ + 1).last + 1).last + 1;
    return false;
  }

  void read_parentheses() {
    const std::size_t close = here().last;
    const bool is_followed = token(close + 1).is({"(", "["}) || token(at_ + 1).is({"*", "&"});
    const bool has_type = name_ != made_->begin;
    if (has_parameters_) {
      // They are an attribute's, or a return type's.
    } else if (is_followed && close == at_ + 2 && token(at_ + 1).is_name()) {
      name_ = at_ + 1;  // T (max)(T a, T b)
    } else if (is_followed && read_nested_declarator(close)) {
      at_ = token(close + 1).is({"(", "["}) ? token(close + 1).last + 1 : close + 1;
      return;
    } else if (!has_type ||
               (token(at_ + 1).kind != Token::Kind::literal && token(at_ + 1).text != "-")) {
      has_parameters_ = true;
      if (!made_->is_typedef) made_->kind = Kind::function;
      made_->is_special |=
          name_ != none &&
          (token(name_).text == class_name_ || token(name_ - 1).text == "~" ||
           (token(name_ - 1).text == "::" && token(name_ - 2).text == token(name_).text));
    }
    at_ = close + 1;
  }

  /// `(*table[4])`, `(Class::*member)` or `(&function(int))`.
  bool read_nested_declarator(std::size_t close) {
    std::size_t at = at_ + 1;
    while (at < close && !token(at).is({"*", "&", "&&"})) at = token(at).last + 1;
    if (at == close || (at > at_ + 1 && token(close + 2).text == "[")) return false;
    for (name_ = none; at < close && !token(at).is({"(", "["}); ++at) {
      if (token(at).is({"const", "*"})) is_const_ = token(at).text == "const";
      if (token(at).is_name()) name_ = at;
    }
    if (name_ == none && token(at).text == "(") {
      const std::size_t outer = std::exchange(at_, at);
      read_nested_declarator(token(at).last);
      at_ = outer;
      return true;
    }
    has_parameters_ = token(at).text == "(";
    if (has_parameters_ && !made_->is_typedef) made_->kind = Kind::function;
    return true;
  }

  void read_operator() {
    made_->kind = Kind::function;
    made_->is_special = has_parameters_ = true;
    name_ = none;
    made_->is_addition |= token(at_ - 1).text == "::";
    for (at_ = token(at_ + 1).last + 1; at_ < end_ && !here().is({"(", ";"});) step();
  }

  void read_class() {
    const bool is_enum = here().text == "enum";
    std::size_t name = none;
    bool has_arguments = false;
    for (++at_; at_ < end_;) {
      if (is_class_key(here()) || here().is({"[", "::", "final"})) {
        step();
      } else if (is_attribute(here())) {
        at_ = token(at_ + 1).text == "(" ? token(at_ + 1).last + 1 : at_ + 1;
      } else if (here().is_name() && (name == none || token(at_ - 1).text == "::")) {
        name = at_++;
      } else if (here().text == "<") {
        step_over_angles();
        has_arguments = true;
      } else {
        break;
      }
    }
    if (!here().is({"{", ":", ";"})) return;  // It only names the type of something else.
    while (at_ < end_ && !here().is({"{", ";"})) here().text == "<" ? step_over_angles() : step();

    made_->kind = name == none && made_->parent && !is_enum && !made_->is_typedef ? Kind::variable
                                                                                  : Kind::type;
    made_->is_addition |= has_arguments || (name != none && token(name - 1).text == "::");
    if (name != none) made_->names.push_back(name);
    if (here().text != "{") return;
    made_->body = at_;
    made_->is_class = !is_enum;
    for (std::size_t at = at_ + 1; is_enum && at < here().last; at = token(at).last + 1) {
      if (token(at).is_name() && token(at - 1).is({"{", ","}) &&
          token(at + 1).is({",", "=", "}", "[", "__attribute__"}))
        made_->names.push_back(at);
    }
    step();
  }

  static constexpr std::size_t none = -1UL;

  const Tokens* tokens_;
  std::size_t end_;
  std::string_view class_name_;
  Declaration* made_;
  std::size_t at_;
  bool has_declarator_ = false;

  // Of the declarator that is being read.
  std::size_t name_ = none;
  bool has_arguments_ = false;
  bool has_parameters_ = false;
  bool is_const_ = false;
};

}  // namespace

std::size_t end_of_class_name(const Tokens& tokens, const Declaration& definition) {
  const std::size_t next = definition.names[0] + 1;
  return tokens[next].text == "<" ? closing_angle(tokens, next, definition.body) + 1 : next;
}

bool takes_address_of(const Tokens& tokens, std::size_t at, const Names& templates) {
  if (tokens[at + 1].text != "<" || !templates.contains(tokens[at].text)) return false;
  while (tokens[at - 1].text == "::" && tokens[at - 2].is_name()) at -= 2;
  return tokens[at - 1].text == "&";
}

bool is_built_in_type(const Token& token) {
  return token.kind == Token::Kind::keyword &&
         token.is({"void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float",
                   "double", "auto", "wchar_t", "char16_t", "char32_t", "__int128"});
}

bool is_attribute(const Token& token) {
  return (token.text.starts_with("__") && token.text.ends_with("__")) ||
         token.is({"alignas", "decltype", "noexcept", "throw", "explicit", "requires", "sizeof",
                   "typeof", "__typeof", "__declspec", "__attribute", "asm", "__asm"});
}

std::size_t closing_angle(const Tokens& tokens, std::size_t at, std::size_t end) {
  int depth = 1;
  std::size_t last_closer = at;
  for (std::size_t i = at + 1; i < end && tokens[i].text != ";"; i = tokens[i].last + 1) {
    const Token& before = tokens[i - 1];
    if (tokens[i].text == "<" &&
        (before.is_name() || before.text == "template" || before.text.ends_with("_cast")))
      ++depth;
    if (tokens[i].is({">", ">>"})) {
      depth -= static_cast<int>(tokens[i].text.size());
      last_closer = i;
      // What was taken for a bracket may have been a comparison, as in <N < 3>.
      if (depth <= 0 || starts_declaration(tokens[i + 1]) ||
          tokens[i + 1].is({"struct", "void", "auto"}))
        return i;
    }
    if (tokens[i].text == "{" &&
        !tokens[tokens[i].last + 1].is({",", ">", ">>", ".", "(", "...", "&&", "||", "=="}))
      break;
  }
  return last_closer;
}

void read_declaration(const Tokens& tokens, std::size_t end, std::string_view class_name,
                      Declaration& declaration) {
  DeclarationReader(tokens, end, class_name, declaration).read();
}

}  // namespace kjit::reading
