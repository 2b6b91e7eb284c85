#pragma once

#include <fmt/core.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace rushlight::core {

/// A refused model or a failed call: a problem that the user can fix.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)), text_(message_) {}
  const char* what() const noexcept override { return text_.c_str(); }

  /// Adds one line of the script's call stack. Inner frames are added first.
  void add_frame(std::string_view frame) { text_.append("\n  at ").append(frame); }
  /// Prefixes the message with the operator call that failed. Drops the frames inside that operator, which
  /// are of no use to the user. `call` is empty for an operator that the user cannot know.
  void blame(const std::string& call) { text_ = call.empty() ? message_ : call + ": " + message_; }

 private:
  std::string message_;
  std::string text_;
};

/// An operator or feature that Rushlight lacks.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// The system or the instance's memory limit refused an allocation. Unlike other errors, this can be thrown
/// at any point.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A GPU or its driver has failed, or is out of memory. Like OutOfMemory, this can be thrown at any point.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A bug in Rushlight: one of its own invariants does not hold.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args args);
[[noreturn]] void throw_unsupported(fmt::string_view format, fmt::format_args args);
[[noreturn]] void throw_internal(std::string_view what);

template <class... Ts>
[[noreturn]] void fail(fmt::format_string<Ts...> format, Ts&&... args) {
  throw_error(format, fmt::make_format_args(args...));
}

template <class... Ts>
[[noreturn]] void refuse(fmt::format_string<Ts...> format, Ts&&... args) {
  throw_unsupported(format, fmt::make_format_args(args...));
}

/// Checks one of our own invariants, in every build.
inline void ensure(bool holds, std::string_view what) {
  if (!holds) throw_internal(what);
}

}  // namespace rushlight::core
