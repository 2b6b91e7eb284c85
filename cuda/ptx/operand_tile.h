#pragma once

#include "cuda/ptx/elements.h"

namespace rushlight::core::cuda::ptx {

/// Each thread of a tiled product holds a square of this many results a side, and fetches this many words of
/// each operand's tile.
inline constexpr int64_t tile_share = 4;

/// Stages one operand of a product in shared memory, where its tile has a line for each word of the sum.
class OperandTile {
 public:
  /// What a word holds: `terms` elements as they are, or with 0, one element converted to `type`.
  struct Format {
    DType type;
    int64_t terms;
    int64_t line_length;  ///< In words.
  };

  /// `first` is the tile's first row or column, which `lines` counts.
  OperandTile(Writer& out, const Kernel& kernel, const Product::Factor& factor, const Bindings& buffers,
              const Format& format, const Counter& lines, const Position& batch, const Reg& first);

  /// Loads this thread's words into registers. What lies outside the operand, or from step `end` on, is zero.
  void fetch(const Counter& steps, const Reg& first_step, const Reg& end) const;
  /// Stores those registers in the tile.
  void stage() const;
  /// The shared address of a word, from I32 coordinates.
  Reg address(const Reg& word, const Reg& line) const;

 private:
  struct Fetch {
    Reg word;
    Reg distance;
    std::vector<Reg> guards;  // Their positions at the first step.
    Reg has_line;
    Reg address;
    Reg value;
  };

  Reg load(const Fetch& fetch, const Counter& steps, const Reg& step, const Reg& end) const;

  Writer& out_;
  const Access& access_;
  Format format_;
  Elements elements_;
  std::vector<Elements> guards_;
  Reg tile_;
  std::vector<Fetch> fetches_;
};

}  // namespace rushlight::core::cuda::ptx
