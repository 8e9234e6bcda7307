#pragma once

#include <array>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/compiler/declaration_patterns.hpp"
#include "tests/compiler/statement_patterns.hpp"
#include "tests/harness/process.hpp"

namespace testing_kjit {

/// Makes a program that defines `U answer(U)`, the same from the same seed on every machine.
/// `ROOT::` is its outermost scope.
class ProgramGenerator {
 public:
  explicit ProgramGenerator(unsigned seed) : random_(seed) {}

  std::string program() {
    std::string text(program_prelude);
    for (int uses = 0; uses < 8; ++uses) text += use_of_a_pattern();
    const std::string statements = expand("f@");
    text += expand_lines(std::string(statement_function));
    text += "U answer(U x) {\n";
    text += "  x ^= " + statements + "(x);\n";
    // Some stay unreached.
    for (const std::string& function : functions_) {
      if (below(4) != 0) text += "  x = x * 31 + " + function + "(x);\n";
    }
    return text + "  return x;\n}\n";
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  std::string one_of(const Words& choices) { return choices[below(choices.size())]; }

  std::string expand_one_of(std::span<const std::string_view> choices) {
    return expand(std::string(choices[below(choices.size())]));
  }

  /// Nests no deeper than `room`, which it lowers meanwhile.
  std::string nested(int& room, std::span<const std::string_view> compound,
                     std::span<const std::string_view> simple) {
    if (room == 0 || below(3) == 0) return expand_one_of(simple);
    --room;
    std::string text = expand_one_of(compound);
    ++room;
    return text;
  }

  std::string statement_in_a_loop() {
    ++loops_;
    std::string text = placeholder('s');
    --loops_;
    return text;
  }

  std::string statement() {
    const std::string jump = loops_ > 0 && below(3) == 0 ? "if ($b) `break|continue`; " : "";
    std::string text = expand(jump);
    return text + nested(statement_room_, compound_statements, simple_statements);
  }

  std::string use_of_a_pattern() {
    // What opens a scope, what follows its closing, and how f@ is then named.
    static const std::vector<std::array<std::string, 3>> scopes = {
        {"", "", "f@"},
        {"", "", "ROOT::f@"},
        {"namespace {", "}", "f@"},
        {"inline namespace n@ {", "}", "`|n@::`f@"},
        {"namespace n@ {", "}", "`|ROOT::`n@::f@"},
        {"namespace n@ {", "}\nusing `n@::f@|namespace n@`;", "`|ROOT::`f@"},
        {"namespace outer::n@ {", "}\nnamespace m@ = outer::n@;", "m@::f@"},
        {"namespace outer { inline namespace n@ { namespace {", "} } }", "outer::f@"}};
    const auto& [open, close, name] = scopes[below(scopes.size())];
    const std::string decoys =
        "? namespace decoy { U f@(U x) { return $e; } struct S@; constexpr U g@ = $n; }\n"
        "? struct Decoy@ { U f@, g@; U h@(U x) { return $e; } };\n";
    const std::string_view pattern = declaration_patterns[below(declaration_patterns.size())];
    std::string text = expand_lines(decoys + open + "\n" + std::string(pattern) + "\n" +
                                    "? U f@(U, U x) { return $e; }\n" + close);
    functions_.push_back(expand(name));
    return text;
  }

  std::string expand_lines(const std::string& pattern) {
    std::string text;
    std::istringstream lines(pattern);
    for (std::string line; std::getline(lines >> std::ws, line);) {
      if (line[0] != '?') {
        text += expand(line) + "\n";
      } else if (below(3) != 0) {
        text += expand(line.substr(2)) + "\n";
      }
    }
    return text;
  }

  std::string expand(const std::string& pattern) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] == '@') {
        text += std::to_string(functions_.size());
      } else if (pattern[at] == '$') {
        text += placeholder(pattern[++at]);
      } else if (pattern[at] == '`') {
        Words choices(1);
        while (pattern[++at] != '`') {
          if (pattern[at] == '|') {
            choices.emplace_back();
          } else {
            choices.back() += pattern[at];
          }
        }
        text += expand(one_of(choices));
      } else {
        text += pattern[at];
      }
    }
    return text;
  }

  std::string placeholder(char letter) {
    if (letter == 's') return statement();
    if (letter == 'l') return statement_in_a_loop();
    if (letter == 'v') return nested(value_room_, compound_values, simple_values);
    if (letter == 'p') return expand_one_of(places);
    if (letter == 'b') return expand_one_of(conditions);
    if (letter == 'w') return expand_one_of(integer_types);
    if (letter == 'n') return std::to_string(below(100000)) + "u";
    if (letter == 'k') return std::to_string(1 + below(4));
    if (letter == 't') return one_of({"U", "int", "char", "short"});
    if (letter == 'e' && !functions_.empty() && below(4) == 0) {
      const std::string function = one_of(functions_);
      return function + expand("($c)");
    }
    return expand(one_of({"(x `+|-|*|^` $n)", "(x * $n + (x >> $k))", "(x % 3 ? $c : $n)",
                          "(x / $k ^ $c)", "(~x + $n)"}));
  }

  std::mt19937 random_;
  Words functions_;
  int statement_room_ = 3;
  int value_room_ = 2;
  int loops_ = 0;
};

}  // namespace testing_kjit
