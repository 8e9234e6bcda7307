#pragma once

#include <dlfcn.h>
#include <link.h>

#include <string>

#include "support/mutex.hpp"

namespace kjit {

/// A library that is opened at run time. It stays loaded until `close`, since most must outlive
/// every thread and static.
class SharedLibrary {
 public:
  enum class Binding { now = RTLD_NOW, lazy = RTLD_LAZY };

  /// A bare name is searched for. Its symbols stay out of the global scope.
  explicit SharedLibrary(const std::string& name, Binding binding = Binding::now)
      : handle_(open(name, binding)), problem_(handle_ == nullptr ? ::dlerror() : "") {}

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it could not be opened.
  const std::string& problem() const { return problem_; }

  /// Null if it is not there.
  template <class Function>
  Function* find(const char* name) const {
    return handle_ != nullptr ? reinterpret_cast<Function*>(::dlsym(handle_, name)) : nullptr;
  }

  /// Where the loader found it. It must be open.
  const char* path() const {
    link_map* map = nullptr;
    ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    return map->l_name;
  }

  void close() {
    const NoFork scope;
    if (handle_ != nullptr) ::dlclose(handle_);
    handle_ = nullptr;
  }

 private:
  static void* open(const std::string& name, Binding binding) {
    const NoFork scope;
    return ::dlopen(name.c_str(), static_cast<int>(binding) | RTLD_LOCAL);
  }

  void* handle_;
  std::string problem_;
};

}  // namespace kjit
