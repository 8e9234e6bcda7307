#include "compiler/client/options/flag_syntax.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using Value = KnownFlag::Value;

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

/// Whether `text` ends inside quotes or brackets. An apostrophe between digits opens nothing.
bool is_open(std::string_view text) {
  char quote = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || (c == '\'' && (i == 0 || text[i - 1] < '0' || text[i - 1] > '9'))) {
      quote = c;
    } else if (std::string_view("([{").find(c) != std::string_view::npos) {
      ++depth;
    } else if (std::string_view(")]}").find(c) != std::string_view::npos) {
      --depth;
    }
  }
  return quote != 0 || depth > 0;
}

bool is_quoted(std::string_view text) {
  return text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
}

/// Such as `-g`, which is also minus g.
bool is_one_letter(std::string_view word) {
  const std::optional<FlagMatch> match = find_flag(word);
  return word.size() == 2 && match && match->flag->value == Value::none;
}

bool ends_macro(std::string_view macro, std::string_view next) {
  if (is_open(macro)) return false;
  const std::size_t equals = macro.find('=');
  if (equals == std::string_view::npos) return true;
  const std::string_view body = macro.substr(equals + 1);
  const bool is_expression = body.find(' ') != std::string_view::npos;
  if (is_one_letter(next)) return !is_expression;
  const bool awaits_operand =
      is_expression && body.find_last_of("+-/%=?:,|^!~<") == body.size() - 1;
  return find_flag(next) || (next.starts_with("--") && next.size() > 3 && !awaits_operand);
}

/// Whether `next`, a word that starts with a dash, is a flag, and not more of `value`.
bool ends_value(const SpelledFlag& flag, bool follows_equals, std::string_view value,
                std::string_view next) {
  switch (flag.known != nullptr ? flag.known->value : Value::word) {
    case Value::macro:
      return ends_macro(value, next);
    case Value::path:
      if (value[0] == '"' || value[0] == '\'') return is_quoted(value);
      return find_flag(next) || next.starts_with("--");
    case Value::options: {
      if (is_open(value)) return false;
      const std::optional<FlagMatch> match = find_flag(next);
      return match && !(follows_equals && match->flag->name == "-O");
    }
    default:
      return true;
  }
}

class Splitter {
 public:
  Splitter(const std::vector<std::string>& items, PathTest exists)
      : items_(&items), exists_(exists) {}

  std::vector<SpelledFlag> all() {
    while (next_item_ < items_->size()) {
      follows_host_flag_ = false;
      for (rest_ = trimmed(take_item()); !rest_.empty(); rest_ = trimmed(rest_)) read_flag();
    }
    return std::move(flags_);
  }

 private:
  const std::string& take_item() {
    const std::string& item = (*items_)[next_item_++];
    if (printable(item) != item)
      fail<ArgumentError>("'{}' is not a compiler flag", printable(item));
    return item;
  }

  void read_flag() {
    const std::string_view word = first_word(rest_);
    const std::optional<FlagMatch> match = find_flag(word);
    SpelledFlag flag{
        .known = match ? match->flag : nullptr,
        .name = std::string(match ? match->flag->name : word.substr(0, word.find('='))),
        .is_ambiguous = std::exchange(may_be_operand_, false) && is_one_letter(word),
        .is_hosts = !match && follows_host_flag_};
    if (match) follows_host_flag_ = match->flag->use == KnownFlag::Use::host;
    const std::size_t start =
        match ? match->value_start : std::min(flag.name.size() + 1, word.size());
    rest_.remove_prefix(start);
    if (!match || match->flag->value != Value::none)
      flag.value = read_value(flag, start < word.size(), word[start - 1] == '=');
    flags_.push_back(std::move(flag));
  }

  std::string read_value(const SpelledFlag& flag, bool is_attached, bool follows_equals) {
    const Value kind = flag.known != nullptr ? flag.known->value : Value::level;
    const bool is_text = kind == Value::macro || kind == Value::path || kind == Value::options;
    rest_ = trimmed(rest_);
    if (!is_attached) {
      const bool is_next_item = rest_.empty() && next_item_ < items_->size();
      const std::string_view ahead = is_next_item ? trimmed((*items_)[next_item_]) : rest_;
      if (ahead.empty() || (ahead.starts_with('-') && !is_text)) {
        if (kind == Value::level) return "";
        if (!(is_text && is_next_item)) fail<ArgumentError>("the flag {} needs a value", flag.name);
      }
      if (is_next_item && is_text) return take_item();
      if (is_next_item) rest_ = trimmed(take_item());
    }
    const std::string_view value = trimmed(rest_.substr(0, value_size(flag, follows_equals)));
    rest_.remove_prefix(value.size());
    const std::size_t equals = value.find('=');
    may_be_operand_ = kind == Value::macro && !rest_.empty() && equals < value.size() - 1 &&
                      value.back() != '"' && (value[equals + 1] < '0' || value[equals + 1] > '9');
    return std::string(kind != Value::macro && is_quoted(value) ? value.substr(1, value.size() - 2)
                                                                : value);
  }

  /// How much of what is left of the item is the flag's value.
  std::size_t value_size(const SpelledFlag& flag, bool follows_equals) const {
    std::vector<std::size_t> ends;
    for (std::size_t at = rest_.find(" -"); at != std::string_view::npos;
         at = rest_.find(" -", at + 1)) {
      if (ends_value(flag, follows_equals, trimmed(rest_.substr(0, at)),
                     first_word(rest_.substr(at + 1))))
        ends.push_back(at);
    }
    ends.push_back(rest_.size());
    if (flag.known != nullptr && flag.known->value == Value::path) {
      for (std::size_t i = ends.size() - 1; i > 0; --i) {
        if (exists_(std::string(trimmed(rest_.substr(0, ends[i]))))) return ends[i];
      }
    }
    return ends.front();
  }

  const std::vector<std::string>* items_;
  PathTest exists_;
  std::size_t next_item_ = 0;
  /// What is left of the current item.
  std::string_view rest_;
  bool follows_host_flag_ = false;
  /// The last flag was a macro whose value a minus sign could go on from.
  bool may_be_operand_ = false;
  std::vector<SpelledFlag> flags_;
};

}  // namespace

std::vector<SpelledFlag> split_flags(const std::vector<std::string>& items, PathTest exists) {
  return Splitter(items, exists).all();
}

}  // namespace kjit
