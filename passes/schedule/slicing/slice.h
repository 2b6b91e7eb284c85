#pragma once

#include "passes/launches.h"

namespace rushlight::core {

/// One of the equal parts of a launch.
struct LaunchSlice {
  /// How one access of the slice moves.
  struct Reference {
    Var* buffer;  ///< Null if it only counts positions.
    Access* access;
    int64_t step;  ///< In elements, from one slice to the next.
    bool writes;
    bool is_in_panels;  ///< Its strides do not tell where its elements lie.
  };

  /// One slice has `run` neighbouring indices of `axis`. If `count` runs do not cover it, it has every
  /// `count`th run. Nothing if the launch cannot be cut like that.
  static std::optional<LaunchSlice> of(Node& launch, size_t axis, int64_t run, int64_t count);

  /// They point into `kernel`, in the order of for_each_access.
  std::vector<Reference> references();

  Node* launch;
  Kernel kernel;
  Shape steps;
};

/// Moves the indices of `axis` from `first` on into a new launch, which follows this one. Null if the new
/// numbers would not be plain.
Node* split_off_rest(Node& launch, size_t axis, int64_t first, const StandIns& stand_ins);

/// Whether the reference stays within one of the `count` cells, each `step` long, that repeat over its
/// buffer. Two slices then never meet there.
bool stays_within_slice(const Kernel& kernel, const LaunchSlice::Reference& reference, int64_t count,
                        const StandIns& stand_ins);

}  // namespace rushlight::core
