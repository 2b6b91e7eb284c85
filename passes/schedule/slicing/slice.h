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
    bool is_in_panels;  ///< It is packed in tiles, so its strides do not give its addresses.
  };

  /// Splits a launch into `count` slices along `axis`. Runs of `run` neighbouring indices are dealt to the
  /// slices in turn. Nothing if the launch cannot be split like that.
  static std::optional<LaunchSlice> of(Node& launch, size_t axis, int64_t run, int64_t count);

  /// The references point into `kernel`, in the order of for_each_access.
  std::vector<Reference> references();

  Node* launch;
  Kernel kernel;
  Shape steps;
};

/// Moves the indices of `axis` from `first` on into a new launch, which follows this one. Null if an extent
/// or offset of the result would be, or look like, a stand-in.
Node* split_off_rest(Node& launch, size_t axis, int64_t first, const StandIns& stand_ins);

/// Views the buffer as repeating groups of `count` cells, each `step` long, with one cell for each slice.
/// Returns whether the reference touches only its own slice's cells, so that no two slices touch the same
/// element.
bool stays_within_slice(const Kernel& kernel, const LaunchSlice::Reference& reference, int64_t count,
                        const StandIns& stand_ins);

}  // namespace rushlight::core
