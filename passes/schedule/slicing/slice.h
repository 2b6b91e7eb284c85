#pragma once

#include "passes/launches.h"

namespace rushlight::core {

/// How a sweep divides its work: into equal cells, of which each slice takes some neighbouring ones.
struct Cells {
  Size count;
  int64_t per_slice = 1;  ///< The last slice may have fewer.

  /// How many the slice at hand has. If `count` is constant, a short last slice has kernels of its own.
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
    size_t number;      ///< Its place among the kernel's accesses.
  };

  /// Splits a launch along `axis`. Runs of `run` neighbouring indices are dealt to the cells in turn. Nothing
  /// if the launch cannot be split like that.
  static std::optional<LaunchSlice> of(Node& launch, size_t axis, Size run, const Cells& cells);

  /// The references point into `kernel`, in the order of for_each_access.
  std::vector<Reference> references();

  /// Views the buffer as repeating groups of `cells.count` cells, each `step` long. Returns whether the work
  /// of one cell is proven to touch only that cell of each group, so that no two slices touch the same
  /// element.
  bool stays_within_cell(const Reference& reference, const Cells& cells) const;

  /// A slice of `length` cells, for a copy of the launch.
  LaunchSlice shortened(const Cells& cells, int64_t length) const;

  Node* launch;
  size_t axis;
  Size run;
  Kernel kernel;
  Sizes steps;
};

/// Moves the indices of `axis` from `first` on into a new launch, which follows this one. The extent must be
/// constant.
void split_off_rest(Node& launch, size_t axis, int64_t first);

}  // namespace rushlight::core
