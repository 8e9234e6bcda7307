#include "compiler/worker/ptx/body.hpp"

#include <algorithm>

#include "compiler/worker/source_files.hpp"
#include "support/fail.hpp"

namespace kjit::ptx {
namespace {

/// Prebuilt PTX does not say where its toolkit was, so this goes by the header's name. A wrong
/// guess only moves a report to the calling line.
bool is_library_file(std::string_view path) {
  if (path.starts_with(SourceFiles::builtin_folder) || path.starts_with("/__nv_")) return true;
  constexpr std::string_view folder = "/include/";
  const std::size_t at = path.rfind(folder);
  return at != std::string_view::npos &&
         std::ranges::any_of(std::to_array<std::string_view>(
                                 {"cccl/", "cooperative_groups", "crt/", "cub/", "cuda/",
                                  "cuComplex", "cuda_", "curand", "device_", "math_", "nv/", "sm_",
                                  "surface_", "texture_", "thrust/", "vector_", "c++/"}),
                             [&](std::string_view name) {
                               return path.substr(at + folder.size()).starts_with(name);
                             });
}

class BodyReader {
 public:
  BodyReader(const Function& function, const Outline& outline)
      : in_(function.body), outline_(&outline) {
    body_.scopes.emplace_back();
    for (const auto* list : {&function.results, &function.parameters}) {
      for (const Declaration& each : *list) declare(each);
    }
  }

  Body read() && {
    do {
      read_statement();
    } while (scope_ != 0);
    return std::move(body_);
  }

 private:
  using Position = std::array<std::uint64_t, 3>;

  void declare(const Declaration& declared) {
    Scope& scope = body_.scopes[scope_];
    (declared.numbered != 0 ? scope.numbered : scope.names).emplace(declared.name, declared);
  }

  void skip_statement() {
    while (in_.expect() != ";") {
    }
  }

  void read_statement() {
    if (in_.take("{")) {
      body_.scopes.push_back({scope_});
      scope_ = body_.scopes.size() - 1;
    } else if (in_.take("}")) {
      scope_ = body_.scopes[scope_].parent;
    } else if (in_.take(".loc")) {
      read_location();
    } else if (in_.take(".pragma")) {
      skip_statement();
    } else if (const std::optional<Space> space = space_named(in_.peek())) {
      in_.next();
      for (const Declaration& each : read_declarations(in_, *space)) declare(each);
    } else if (!in_.take(";")) {
      read_instruction();
    }
  }

  Position read_position() { return {read_size(in_), read_size(in_), read_size(in_)}; }

  void read_location() {
    const Position position = read_position();
    const auto file = outline_->files.find(position[0]);
    Line line{file != outline_->files.end() ? file->second : "", position[1]};
    line.is_in_library = is_library_file(line.file);
    while (in_.take(",")) {
      if (in_.expect() != "inlined_at") {
        in_.expect();
        if (in_.take("+")) read_size(in_);
      } else if (const auto caller = lines_.find(read_position());
                 caller != lines_.end() && (line.is_in_library || line.number == 0)) {
        line = {caller->second.file, caller->second.number, line.is_in_library};
      }
    }
    if (line.number != 0) line_ = lines_[position] = line;
  }

  void read_label(std::string_view name) {
    Scope& scope = body_.scopes[scope_];
    if (in_.take(".callprototype") || in_.take(".calltargets")) return skip_statement();
    if (in_.take(".branchtargets")) {
      for (; !in_.take(";"); in_.take(",")) scope.branch_tables[name].push_back(in_.expect());
      return;
    }
    if (!scope.labels.insert(name).second) fail<LoadError>("the PTX has the label {} twice", name);
    body_.statements.push_back({.name = name, .is_label = true, .scope = scope_});
  }

  void read_instruction() {
    Statement statement{.scope = scope_, .line = line_};
    if (in_.take("@")) statement.guard = read_name();
    statement.name = in_.expect();
    if (in_.take(":")) return read_label(statement.name);
    while (in_.peek().starts_with('.')) {
      std::string_view word = in_.next().substr(1);
      while (in_.rest().starts_with("::")) {
        in_.skip(2);
        word = {word.begin(), in_.expect().end()};
      }
      statement.modifiers.push_back(word);
    }
    statement.operands = read_operands(";", 0);
    body_.statements.push_back(std::move(statement));
  }

  std::vector<Operand> read_operands(std::string_view end, int depth) {
    if (depth > 2) fail<LoadError>("the PTX has an operand that is nested too deeply");
    std::vector<Operand> operands;
    while (!in_.take(end)) {
      if (!operands.empty()) in_.expect(",");
      Operand first = read_operand(depth);
      if (in_.take("|")) first = {.kind = Operand::Kind::pair, .parts = {first, read_name()}};
      operands.push_back(std::move(first));
    }
    return operands;
  }

  Operand read_operand(int depth) {
    using Kind = Operand::Kind;
    if (starts_number(in_)) return {.kind = Kind::number, .number = read_number(in_)};
    if (in_.take("[")) return {.kind = Kind::address, .parts = read_operands("]", depth + 1)};
    if (in_.take("{")) return {.kind = Kind::vector, .parts = read_operands("}", depth + 1)};
    if (in_.take("(")) return {.kind = Kind::vector, .parts = read_operands(")", depth + 1)};
    return read_name();
  }

  Operand read_name() {
    Operand operand;
    operand.is_negated = in_.take("!") || in_.take("-");
    operand.name = in_.expect();
    if (in_.peek().starts_with('.')) operand.suffix = in_.next().substr(1);
    if (in_.peek() == "+" || in_.peek() == "-") operand.number = read_number(in_);
    return operand;
  }

  Scanner in_;
  const Outline* outline_;
  Body body_;
  std::size_t scope_ = 0;
  Line line_;
  std::map<Position, Line> lines_;
};

}  // namespace

Body read_body(const Function& function, const Outline& outline) {
  return BodyReader(function, outline).read();
}

}  // namespace kjit::ptx
