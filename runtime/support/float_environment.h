// Our code runs with floating-point traps masked, because unused vector lanes and untaken sides of a select
// divide by zero, and it rounds to nearest, because the math functions reduce their arguments by rounding.
// Whether subnormal numbers are flushed to zero stays the host's choice.
#pragma once

#include <cstdint>

namespace rushlight::core {

/// A thread's floating-point modes and sticky flags. <cfenv> does the same, but takes as long as a small
/// call.
struct FloatEnvironment {
  static FloatEnvironment current();
  /// Writes only the registers that differ.
  void install() const;
  FloatEnvironment without_traps_or_directed_rounding() const;

  uint64_t control;  ///< MXCSR, or FPCR.
  uint64_t other;    ///< The x87 unit's control word and flags, or FPSR.
};

/// Marks an entry into the library. It sets up our environment, and afterwards restores the host's. One
/// within another does nothing.
class LibraryFloatScope {
 public:
  LibraryFloatScope();
  LibraryFloatScope(const LibraryFloatScope&) = delete;
  LibraryFloatScope& operator=(const LibraryFloatScope&) = delete;
  ~LibraryFloatScope();

 private:
  FloatEnvironment of_host_{};
  FloatEnvironment**
      saved_;  // Null within another scope. Finding a thread's variable twice would take longer.
};

/// Marks a call back into the host, which finds its own environment there and keeps what it changes.
class HostFloatScope {
 public:
  HostFloatScope();
  HostFloatScope(const HostFloatScope&) = delete;
  HostFloatScope& operator=(const HostFloatScope&) = delete;
  ~HostFloatScope();

 private:
  FloatEnvironment* of_host_;
  FloatEnvironment ours_{};
};

}  // namespace rushlight::core
