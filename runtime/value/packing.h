#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/value/layout.h"

namespace rushlight::core {

/// How an operand of a product is rearranged, so that register tiles read it from end to end. Its columns are
/// cut into panels of `width`, which are the innermost dimension. All numbers count elements.
struct Packing {
  struct Dim {
    int64_t extent, stride, packed_stride;

    friend bool operator==(const Dim&, const Dim&) = default;
  };

  DType dtype = DType::F32;
  int64_t offset = 0;  ///< Of the first element in the source.
  int64_t columns = 0;
  int64_t column_stride = 0;
  int64_t width = 0;
  int64_t panel_stride = 0;
  SmallVector<Dim, 8> outer;  ///< The dimensions around the panels, the outermost first.
  SmallVector<Dim, 8> terms;  ///< Those within a panel.
  int64_t size = 0;           ///< With the room that the last panel leaves empty.
  /// Each column keeps this many neighbours along the last of `terms` together. See Tiling::group.
  int64_t group = 1;

  size_t bytes() const { return size * element_size(dtype); }
  /// The elements of the source, if it takes each one in a range exactly once.
  std::optional<Reach> covered() const;

  void pack(const std::byte* source, std::byte* packed) const;
  void unpack(std::byte* source, const std::byte* packed) const;

  friend bool operator==(const Packing&, const Packing&) = default;
};

}  // namespace rushlight::core
