#pragma once

// The nodes and edges of the autograd graph.

#include "runtime/value/containers.h"

namespace rushlight::core {

class Function;
class History;
struct TapeEntry;

/// Refers to one result of a tape entry, where that result's gradient is accumulated. An edge without an
/// entry means that no gradient is needed.
struct Edge {
  Ref<TapeEntry> entry;
  size_t output = 0;

  explicit operator bool() const { return static_cast<bool>(entry); }
};

/// A value that the forward pass saves as an argument for a derivative rule.
struct Saved {
  static constexpr int none = -1;

  Value value{};         ///< A tensor is saved as a new view, which nothing else holds.
  uint64_t version = 0;  ///< The version of a tensor's storage when it was saved, to detect later writes.
  Edge edge{};           ///< The tensor's own history.
  int result = none;     ///< Set if it is one of the entry's own results, to which an edge would be a cycle.
  int slot = none;       ///< In a TapeFragment, the slot that supplies the value at run time.

  bool is_overwritten() const { return value.is_tensor() && value.tensor().storage().version() != version; }
};

/// Says how to compute the gradient of one of an entry's inputs from the gradients of its results.
struct Branch {
  enum class Kind : uint8_t {
    Same,     ///< The gradient passes as it is.
    Formula,  ///< The function takes a gradient for each of the entry's results, and then what was saved.
    Part,     ///< Like Formula, but also takes a running total after the gradient, and adds to part of it.
    /// All the entry's branches have one function and the same saved values. The function gives a tuple with
    /// a gradient for each branch.
    Joint,
    // A gradient that reaches one of these is an error.
    NoDerivative,
    Overwritten,
    Freed,
    Expired,  ///< The history is on another tape, or has been dropped.
  };

  Edge target;
  Kind kind = Kind::Same;
  const Function* function = nullptr;
  SmallVector<Saved, 2> saved{};
  /// Set if the input may have been broadcast. It holds the input's size if it was, and otherwise None.
  /// In a TapeFragment, a size that varies is an int: the slot that supplies it.
  std::optional<Value> size{};
  std::shared_ptr<const Function> joint{};  ///< Owns the function of a Joint branch.
  size_t result = 0;                        ///< Which of that function's gradients is this branch's.

  bool is_faulty() const { return kind >= Kind::NoDerivative; }
  bool saves_tensors() const;
  /// Turns the branch into an error of this kind, and releases its saved values.
  void spoil(Kind fault);
};

/// A call that ran without a tape, and has kept what it takes to run again on one.
class DeferredCall : public Counted {
 public:
  /// The history of one of the call's outputs, which is empty if it has none. The first use repeats the call.
  virtual Edge edge_of_output(size_t position, History& history) = 0;
};

/// An operator, view or write that gradients flow back through.
struct TapeEntry final : Counted {
  enum class Kind : uint8_t {
    Operation,
    Leaf,
    Foreign,      ///< At compile time, the history that a tensor brings into a region.
    EarlierCall,  ///< Represents everything that an expired history led to.
    Deferred,     ///< An output of a DeferredCall. It has no branches until History::complete reaches it.
    Resolved,     ///< The same afterwards, with one branch, or none if the output has no history.
  };

  Kind kind = Kind::Operation;
  bool is_behind_expired_history = false;  ///< Whether an EarlierCall entry may represent this one.
  bool is_complete = false;                ///< Whether History::complete has been through it.
  std::string_view name;                   ///< The name of the operator that the program called.
  uint64_t order = 0;                      ///< Greater than the order of every entry that it leads to.
  SmallVector<SymbolicLayout, 1> outputs;
  SmallVector<Branch, 2> branches;
  Tensor* leaf = nullptr;    ///< For a Leaf, its tensor. Null once that is gone or is no longer this leaf.
  Tensor* import = nullptr;  ///< At compile time, the region's input whose edge this represents.
  Ref<DeferredCall> call;    ///< For a Deferred entry.
  size_t position = 0;       ///< Which of that call's outputs it is.
};

using TapeEntries = SmallVector<TapeEntry*, 32>;

/// The entries that these edges lead to, their own included, oldest first. The search stops at entries
/// whose order is below `first_order`.
TapeEntries entries_behind(std::span<const Edge> edges, uint64_t first_order = 0);

/// Whether it is a tensor of a dtype that has gradients.
inline bool is_differentiable(const Value& value) {
  return value.is_tensor() && (is_floating(value.tensor().dtype()) || is_complex(value.tensor().dtype()));
}

/// A new view of the same elements, which is not a leaf and has no history of its own.
inline TensorRef alias_of(const Tensor& tensor) { return tensor.toggled(ViewFlags::None); }

}  // namespace rushlight::core
