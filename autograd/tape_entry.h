#pragma once

// The record of how tensors were made.

#include "runtime/value/containers.h"

namespace rushlight::core {

class Function;
struct TapeEntry;

/// One result of an entry, where its gradient is collected. Without an entry, no gradient is wanted.
struct Edge {
  Ref<TapeEntry> entry;
  size_t output = 0;

  explicit operator bool() const { return static_cast<bool>(entry); }
};

/// An argument of a branch's function.
struct Saved {
  static constexpr int none = -1;

  Value value{};         ///< A tensor is a view that nothing else holds.
  uint64_t version = 0;  ///< Of a tensor's storage.
  Edge edge{};           ///< The tensor's own history.
  int result = none;     ///< Which of the entry's results it is. An edge to that would be a cycle.
  int slot = none;       ///< In a TapeFragment: where the running program supplies the value.

  bool is_overwritten() const { return value.is_tensor() && value.tensor().storage().version() != version; }
};

/// The way from an entry's gradients to one of its inputs.
struct Branch {
  enum class Kind : uint8_t {
    Same,     ///< The gradient passes as it is.
    Formula,  ///< The function takes a gradient for each of the entry's results, and then what was saved.
    Part,     ///< Likewise, but after the gradient it takes a running total, and adds to a part of that.
    // A gradient that reaches one of these is an error.
    NoDerivative,
    Overwritten,
    Freed,
    Expired,  ///< The history ended with an earlier call.
  };

  Edge target;
  Kind kind = Kind::Same;
  const Function* function = nullptr;
  SmallVector<Saved, 2> saved{};
  /// Where the input may have been broadcast: its size if it was, and else None.
  std::optional<Value> size{};

  bool is_faulty() const { return kind >= Kind::NoDerivative; }
  bool saves_tensors() const;
  /// Lets go of what was saved.
  void spoil(Kind fault);
};

/// An operator, view or write that gradients flow back through.
struct TapeEntry final : Counted {
  enum class Kind : uint8_t {
    Operation,
    Leaf,
    Foreign,      ///< At compile time, the history that a tensor brings into a region.
    EarlierCall,  ///< Whatever an expired history led to.
  };

  Kind kind = Kind::Operation;
  bool is_behind_expired_history = false;  ///< Whether an EarlierCall may stand for this entry.
  std::string_view name;                   ///< Of the operator that the program called.
  uint64_t order = 0;                      ///< Above that of every entry that it leads to.
  SmallVector<Layout, 1> outputs;
  SmallVector<Branch, 2> branches;
  Tensor* leaf = nullptr;    ///< While that tensor exists and is this leaf.
  Tensor* import = nullptr;  ///< At compile time, the region's input whose edge this stands for.
};

using TapeEntries = SmallVector<TapeEntry*, 32>;

/// The entries that these edges lead to, their own included, oldest first.
TapeEntries entries_behind(std::span<const Edge> edges);

/// Whether it is a tensor of a dtype that has gradients.
inline bool is_differentiable(const Value& value) {
  return value.is_tensor() && (is_floating(value.tensor().dtype()) || is_complex(value.tensor().dtype()));
}

/// Another tensor with the same elements, which has neither a mark nor a history of its own.
inline TensorRef alias_of(const Tensor& tensor) { return tensor.view(tensor.sizes(), tensor.strides()); }

}  // namespace rushlight::core
