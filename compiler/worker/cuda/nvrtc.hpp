#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/artifact/protocol/request.hpp"
#include "support/shared_library.hpp"

namespace kjit {

/// The NVRTC library. Every member throws CompileError when it cannot be used.
class Nvrtc {
 public:
  /// The library at `path`, loaded on first use and kept.
  static const Nvrtc& at(const std::string& path);

  struct Input {
    std::string name;
    std::string text;
    std::vector<std::string> options;
    std::vector<std::string> name_expressions;
  };

  struct Output {
    bool succeeded = false;
    std::string log;
    std::string ptx;
    /// A cubin; or LTO IR, or else the PTX, when there is none.
    std::string binary;
    /// Symbols, by name expression.
    std::map<std::string, std::string> lowered_names;
    /// Empty unless tile C++ is enabled.
    std::string tile_ir;
  };

  Output compile(const Input& input) const;
  NvrtcDescription describe() const;
  bool can_precompile() const { return std::pair(major_, minor_) >= std::pair(12, 8); }
  /// Sets aside the address space that making a precompiled header needs. Those made earlier can
  /// no longer be used.
  void reserve_for_precompiling(std::size_t bytes) const;
  bool has_tiles() const { return std::pair(major_, minor_) >= std::pair(13, 3); }
  int major_version() const { return major_; }
  const Digest& id() const { return id_; }

 private:
  explicit Nvrtc(std::string path);

  template <class Function>
  Function* find(const char* name) const;

  std::string path_;
  Digest id_;
  SharedLibrary library_;
  int major_ = 0;
  int minor_ = 0;
};

}  // namespace kjit
