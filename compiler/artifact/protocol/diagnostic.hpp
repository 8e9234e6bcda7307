#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kjit/error.hpp"
#include "support/encoding.hpp"

namespace kjit {

/// What is shown as the file of a diagnostic about a name expression.
inline constexpr std::string_view name_expression_file = "<name expression>";

template <>
struct Codec<SourceLocation> : FieldsCodec<SourceLocation, Codec<SourceLocation>> {
  static auto fields(auto& self) {
    return std::tie(self.file, self.line, self.column, self.source_line);
  }
};

/// One thing that a compiler said.
struct Diagnostic {
  enum class Severity : std::uint8_t {
    error,
    warning,
    note,
    verbatim,  ///< A tool's own words, which have no place.
  };

  Severity severity = Severity::verbatim;
  std::string message;
  SourceLocation where{};
  /// It is about a kernel's name that was asked for, and not about the source.
  bool is_in_name_expression = false;

  /// In the form that editors parse:
  ///
  ///   k.kj:3:10: error: use of undeclared identifier 'z'
  ///       3 |   y[i] = z;
  ///         |          ^
  std::string text() const;

  static auto fields(auto& self) {
    return std::tie(self.severity, self.message, self.where, self.is_in_name_expression);
  }
};

/// All that one job's compiler said, in order. It becomes text only to be shown.
struct Diagnostics {
  std::vector<Diagnostic> all;

  static Diagnostics verbatim(std::string message) { return {{{.message = std::move(message)}}}; }

  /// Null if there is none.
  const Diagnostic* first_error() const;
  bool blames_name_expression() const;
  /// Whole lines.
  std::string text() const;

  static auto fields(auto& self) { return std::tie(self.all); }
};

/// A CompileError that keeps what its message was made from.
class CompileFailure : public CompileError {
 public:
  explicit CompileFailure(Diagnostics diagnostics);

  const Diagnostics& diagnostics() const noexcept { return *diagnostics_; }

 private:
  std::shared_ptr<const Diagnostics> diagnostics_;  // Shared, so that copying cannot throw.
};

}  // namespace kjit
