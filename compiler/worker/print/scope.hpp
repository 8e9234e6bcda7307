#pragma once

#include <llvm/ADT/StringSet.h>

#include "compiler/worker/print/c_types.hpp"

namespace kjit::print {

/// What stands before the kernels of one source: each definition once, in the order of first need.
class Preamble {
 public:
  void add(const std::string& definition) {
    if (known_.insert(definition).second) text_ += definition;
  }
  bool has(const std::string& definition) const { return known_.contains(definition); }
  const std::string& text() const { return text_; }

 private:
  StringSet<> known_;
  std::string text_;
};

/// The C names in one function. Those of the user's variables end in an underscore, or in that and
/// a number, so that none is a keyword or a name of CUDA's.
class Names {
 public:
  /// `wish` may be empty, or any text.
  std::string fresh(StringRef wish);

  void bind(const Value* value, std::string spelling) { spellings_[value] = std::move(spelling); }

  /// Null if it has none.
  const std::string* find(const Value* value) const {
    const auto found = spellings_.find(value);
    return found != spellings_.end() ? &found->second : nullptr;
  }

 private:
  DenseMap<const Value*, std::string> spellings_;
  StringMap<unsigned> uses_;
};

}  // namespace kjit::print
