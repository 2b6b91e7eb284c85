#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// A kernel that is written in C++, for work that a loop nest cannot express: scans, sorting, compaction and
/// elimination. It is called like generated code, on planned memory, and allocates nothing.
struct NativeKernel {
  /// The buffers are the operands, the results and the scratch memory. It may throw an Error, and should poll
  /// for interrupts.
  using Entry = void (*)(void* const* buffers, const int64_t* parameters);
  static constexpr size_t most_buffers = 9;
  static constexpr size_t most_parameters = 32;

  Entry entry = nullptr;
  /// The layouts in which it reads the operator's first arguments, and writes all the results. Tensors
  /// with other dtypes or strides are copied.
  SmallVector<SymbolicLayout, 2> operands{};
  SmallVector<SymbolicLayout, 2> results{};
  Sizes parameters{};
  Size scratch_bytes = 0;
  bool can_fail = true;  ///< Whether some elements make it throw.
  /// This many of the first operands may start anywhere in their buffers. The last parameters are their
  /// offsets, in elements, and are 0 until lower_to_kernels sets them.
  size_t offset_count = 0;

  /// For a kernel that cannot fail and whose work falls into independent parts, which threads may share.
  struct Sharing {
    /// 0 if the work is too little to share.
    int64_t (*count_parts)(const int64_t* parameters) = nullptr;
    /// Each thread has `scratch_bytes` of its own. If that size varies, the work is not shared.
    void (*run_part)(void* const* buffers, void* scratch, const int64_t* parameters, int64_t part) = nullptr;
  };
  Sharing sharing{};

  /// A GPU cannot call `entry`. It has code of its own for these, which takes the same parameters.
  enum class Algorithm : uint8_t {
    HostOnly,
    Scan,
    Count,
    Locate,
    Sort,
    Attention,
    Lu,
    Cholesky,
    Solve,
    Swap
  };
  Algorithm algorithm = Algorithm::HostOnly;
  Reduction combination = Reduction::None;  ///< Of a Scan.
};

/// Adapts a function of one operand and one result to NativeKernel::Entry.
template <void (*function)(const void* operand, void* result, void* scratch, const int64_t* parameters)>
void unary_entry(void* const* buffers, const int64_t* parameters) {
  function(buffers[0], buffers[1], buffers[2], parameters);
}

inline SymbolicLayout row_major(const Tensor& tensor, DType dtype) {
  return SymbolicLayout::contiguous(dtype, tensor.symbolic_layout().sizes);
}

/// Whether a tensor is proven to have its elements where the layout `wanted`, of the same sizes, has them.
inline bool lies_like(const SymbolicLayout& layout, const SymbolicLayout& wanted) {
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
    if (!layout.sizes[dim].is(1) && !same(layout.strides[dim], wanted.strides[dim])) return false;
  }
  return layout.dtype == wanted.dtype;
}

/// The payload of rl::NativeLaunch.
struct NativeLaunch final : TimedKernel {
  NativeKernel kernel;
  int threads = 1;

  std::string summary() const override {
    return fmt::format("kernel=\"{}\", parameters={}{}", label, to_string(kernel.parameters),
                       threads > 1 ? fmt::format(", threads={}", threads) : "");
  }
};

}  // namespace rushlight::core
