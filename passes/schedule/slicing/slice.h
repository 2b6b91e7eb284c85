#pragma once

#include "passes/launches.h"

namespace rushlight::core {

/// How a sweep divides its work: into equal cells, of which each slice takes some neighbouring ones.
struct Cells {
  Size count;
  int64_t per_slice = 1;  ///< It is 1 unless `count` varies. The last slice may have fewer.

  /// How many the slice at hand has.
  Size slice_length() const;
  /// At the samples. A short last slice counts as a fraction.
  double slices() const { return static_cast<double>(count.sample()) / static_cast<double>(per_slice); }
};

/// One of the parts of a launch.
struct LaunchSlice {
  /// How one access of the slice moves.
  struct Reference {
    Var* buffer;  ///< Null if it only counts positions.
    Access* access;
    Size step;  ///< In elements, from one cell to the next.
    bool writes;
    bool is_in_panels;  ///< It is packed in tiles, so its strides do not give its addresses.
  };

  /// Splits a launch along `axis`. Runs of `run` neighbouring indices are dealt to the cells in turn. Nothing
  /// if the launch cannot be split like that.
  static std::optional<LaunchSlice> of(Node& launch, size_t axis, Size run, const Cells& cells);

  /// The references point into `kernel`, in the order of for_each_access.
  std::vector<Reference> references();

  Node* launch;
  Kernel kernel;
  Sizes steps;
};

/// Moves the indices of `axis` from `first` on into a new launch, which follows this one. The extent must be
/// constant.
void split_off_rest(Node& launch, size_t axis, int64_t first);

/// Views the buffer as repeating groups of `cells.count` cells, each `step` long. Returns whether the work of
/// one cell is proven to touch only that cell of each group, so that no two slices touch the same element.
bool stays_within_cell(const Kernel& kernel, const LaunchSlice::Reference& reference, const Cells& cells);

}  // namespace rushlight::core
