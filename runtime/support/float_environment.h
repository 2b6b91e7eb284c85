// Our code runs with floating-point traps masked, because unused vector lanes and untaken sides of a select
// divide by zero, and it rounds to nearest, because the math functions reduce their arguments by rounding.
// Whether subnormal numbers are flushed to zero stays the host's choice.
#pragma once

#include <cstdint>

namespace rushlight::core {

/// A thread's floating-point modes and sticky flags. <cfenv> offers the same, but its functions take as long
/// as a whole call of a small model.
struct FloatEnvironment {
  static FloatEnvironment current();
  /// Writes only the registers that differ.
  void install() const;
  FloatEnvironment without_traps_or_directed_rounding() const;

  uint64_t control;  ///< MXCSR, or FPCR.
  uint64_t other;    ///< The x87 unit's control word and flags, or FPSR.
};

/// Marks an entry into the library. It installs our floating-point environment, and restores the host's when
/// it ends. A nested scope does nothing.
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

/// Marks a callback into the host. It restores the host's floating-point environment for the callback, and
/// any changes that the callback makes to that environment are kept.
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
