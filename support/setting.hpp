#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/shared_setting.hpp"

namespace kjit {

/// The variable's value; empty when it is not set.
std::string environment(const char* name);

/// What setters have chosen, by setting. Each value has its setting's type.
using ChosenValues = std::map<const void*, std::shared_ptr<const void>>;
using Chosen = SharedSetting<ChosenValues>;

std::string complaint_about(const char* variable, std::string_view text, const char* advice,
                            const char* replacement);
void warn_of_setting(const char* variable, const std::string& message);

/// How values of one kind are written.
template <class T>
struct Syntax {
  std::optional<T> (*parse)(std::string_view text);
  /// Completes "write ...".
  const char* advice;
};

/// One row of the table in settings.hpp. What a setter chose wins over the environment variable,
/// and that over the default. A value that cannot be parsed costs one warning, and is replaced.
template <class T>
struct Setting {
  const char* variable;
  Syntax<T> syntax;
  const char* default_text = "";
  /// What replaces a bad value, where the default could do harm that the user meant to prevent.
  const char* safe_text = default_text;

  T get() const { return get(warn_of_setting); }

  /// `warn` is told the variable and the message.
  T get(void (*warn)(const char*, const std::string&)) const {
    std::optional<T> value;
    Chosen::change([&](const ChosenValues& chosen) {
      if (const auto found = chosen.find(this); found != chosen.end())
        value = *static_cast<const T*>(found->second.get());
    });
    if (value) return std::move(*value);
    const std::string text = environment(variable);
    if (text.empty()) return default_value();
    value = syntax.parse(text);
    if (value) return std::move(*value);
    warn(variable, complaint_about(variable, text, syntax.advice, safe_text));
    return syntax.parse(safe_text).value();
  }

  T default_value() const { return syntax.parse(default_text).value(); }

  /// Nothing hands the choice back to the environment.
  void choose(std::optional<T> value) const {
    Chosen::change([&](ChosenValues& chosen) {
      chosen.erase(this);
      if (value) chosen.emplace(this, std::make_shared<const T>(std::move(*value)));
    });
  }

  /// For setters to which zero, or an empty path, means no choice.
  void choose_unless_empty(const T& value) const {
    choose(value == T() ? std::nullopt : std::optional(value));
  }
};

template <class T, class... Texts>
Setting(const char*, Syntax<T>, Texts...) -> Setting<T>;

}  // namespace kjit
