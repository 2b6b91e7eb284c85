#pragma once

#include "cuda/ptx/writer.h"
#include "operators/attention/blocks.h"

// The GPU's forms of the native kernels. They write only fresh buffers and are safe on any contents, so they
// need not look at the failure flag.

namespace rushlight::core::cuda::ptx {

/// A row-major tensor as [outer, length, inner], with lines along the middle dimension.
struct Lines {
  DType dtype;
  Number address;
  Number outer, length, inner;

  Number count() const { return outer * inner; }
  /// The distance of a line's element in a tensor like this one, whose lines have `own_length` elements.
  Reg distance(Writer& out, const Reg& line, const Reg& index, Number own_length) const;
};

/// A scan in which each warp takes one chunk of a line. If a line has several, a first kernel leaves their
/// totals in memory, in 8 bytes each.
struct ChunkedScan {
  Lines lines;  ///< Bools count as 0 and 1.
  Reduction combination;
  Number totals;

  Number chunks() const;
};

Code emit_chunk_totals(Writer& out, const ChunkedScan& scan);
/// These finish a chunked scan. The last two take one line of Bools.
Code emit_chunked_scan(Writer& out, const ChunkedScan& scan, Number result);
Code emit_count(Writer& out, const ChunkedScan& scan, Number result);
/// Fails unless exactly `count` are true.
Code emit_true_positions(Writer& out, const ChunkedScan& scan, Number result, Number count,
                         std::span<const Number> sizes);
/// One thread takes each line.
Code emit_serial_scan(Writer& out, const Lines& lines, Reduction combination, Number result);

/// A stable merge sort, in which each element finds its own place in every pass. Short runs are sorted first,
/// then `passes` launches merge them, and the last kernel copies out the positions of some ranks.
struct MergeSort {
  Lines lines;
  Number scratch;

  Number passes() const;
  Number scratch_bytes() const;
};

Code emit_sorted_runs(Writer& out, const MergeSort& sort, Number is_descending);
Code emit_merge_pass(Writer& out, const MergeSort& sort);
Code emit_ranks(Writer& out, const MergeSort& sort, Number first, Number count, Number result);

/// A batch of column-major float64 matrices. The buffers are those of the CPU's kernels.
struct Matrices {
  Number count, rows, columns;
};

Code emit_lu(Writer& out, const Matrices& shape, std::span<const Number> buffers);
Code emit_cholesky(Writer& out, const Matrices& shape, std::span<const Number> buffers);
Code emit_triangular_solve(Writer& out, const Matrices& shape, std::span<const Number> buffers, Number upper,
                           Number unit);
Code emit_row_swaps(Writer& out, const Matrices& shape, std::span<const Number> buffers, Number count,
                    Number backwards);

/// rl::attend in float32. The depth, the width, the masking and `is_causal` must be constant.
Code emit_attention(Writer& out, const attention::Geometry<Number>& geometry,
                    std::span<const Number> buffers);

}  // namespace rushlight::core::cuda::ptx
