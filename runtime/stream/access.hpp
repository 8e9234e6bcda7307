#pragma once

#include <memory>

#include "kjit/fwd.hpp"
#include "support/fail.hpp"

namespace kjit::detail {

/// The library's way into and out of the public handles.
struct Access {
  /// The handle's pointer, which may be null.
  template <class Handle>
  static auto& pointer(Handle& handle) {
    return handle.state_;
  }

  /// Throws ArgumentError for a default-constructed or moved-from handle.
  template <class Handle>
  static auto& state(const Handle& handle, const char* kind) {
    if (!handle.state_)
      fail<ArgumentError>("this {} is an empty handle: it was default-constructed or moved from",
                          kind);
    return *handle.state_;
  }

  template <class Handle, class... Parts>
  static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
};

}  // namespace kjit::detail
