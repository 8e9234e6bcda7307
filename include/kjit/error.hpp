#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "kjit/export.hpp"

namespace kjit {

/// The base class of kjit's exceptions. If the host runs out of memory, a call can also throw
/// `std::bad_alloc`.
class KJIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A place in the user's own source. Lines and columns count from 1; 0 means not known.
struct SourceLocation {
  /// The file's path, or the name of a source that was given as text.
  std::string file;
  /// The line's number.
  int line = 0;
  /// The column's number.
  int column = 0;
  /// The text of that line.
  std::string source_line;
};

/// The source is wrong, or no compiler could run. `what()` holds the whole log.
class KJIT_API CompileError : public Error {
 public:
  /// `log` becomes `what()`.
  explicit CompileError(const std::string& log, SourceLocation where = {})
      : Error(log), where_(std::make_shared<const SourceLocation>(std::move(where))) {}

  /// Where the first error is.
  const SourceLocation& location() const noexcept { return *where_; }

 private:
  std::shared_ptr<const SourceLocation> where_;  // Shared, so that copying cannot throw.
};

/// A call was refused before it did anything.
class KJIT_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A file or a binary could not be read or loaded.
class KJIT_API LoadError : public Error {
 public:
  using Error::Error;
};

/// The driver or the device failed, or is not there.
class KJIT_API DeviceError : public Error {
 public:
  using Error::Error;
  /// For a driver call that failed with `code`.
  DeviceError(const std::string& message, int code, bool is_context_lost)
      : Error(message), code_(code), is_context_lost_(is_context_lost) {}

  /// The driver's CUresult, such as 700 for an illegal address; 0 if no driver call failed.
  int code() const noexcept { return code_; }
  /// Whether the GPU's context is lost, as after an illegal address or a trap. Its memory is gone,
  /// every later call on it fails, and only a new process can use that GPU again.
  bool is_context_lost() const noexcept { return is_context_lost_; }

 private:
  int code_ = 0;
  bool is_context_lost_ = false;
};

/// An allocation failed, even after unused memory was given back.
class KJIT_API OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

/// Queued work failed a check. The message has the kernel, the lines, the threads and the values. A
/// wait for that work's stream, for an array that it wrote, or for its whole device throws it. The
/// device stays usable.
class KJIT_API CheckError : public Error {
 public:
  using Error::Error;
};

/// Queued work failed the `bounds` check or an `assert`, or met an index out of range in a copy.
class KJIT_API BoundsError : public CheckError {
 public:
  using CheckError::CheckError;
};

/// The request makes sense, but not on this device or in this state.
class KJIT_API UnsupportedError : public Error {
 public:
  using Error::Error;
};

}  // namespace kjit
