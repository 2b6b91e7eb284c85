#pragma once

#include "runtime/ir/graph.h"

// The payloads of the nodes that only specialized graphs have. Those of launches are in backend.h and
// native_kernel.h, and those of guards in runtime/facts.

namespace rushlight::core {

/// Of rl::View, rl::Alias and rl::Scatter: the part of the base that the node shows or overwrites.
struct Window final : Payload {
  Window(SymbolicLayout given, Size start) : layout(std::move(given)), offset(start) {}

  static const Window& of(const Node& node) { return node.payload_as<Window>(); }
  bool varies() const { return !is_constant(layout) || !offset.is_constant(); }
  /// Whether it is proven to include every element of the base.
  bool covers(const SymbolicLayout& base) const;
  std::string summary() const override;

  SymbolicLayout layout;
  Size offset;
};

/// Of rl::Size.
struct SizeValue final : Payload {
  explicit SizeValue(Size given) : size(given) {}
  std::string summary() const override { return "value=" + to_string(size); }

  Size size;
};

/// Of the prim::Cast through which a frozen tensor enters the graph.
struct FrozenWeight final : Payload {
  explicit FrozenWeight(TensorRef given) : elements(std::move(given)) {}
  std::string summary() const override { return "frozen=True"; }

  TensorRef elements;
};

/// Of an operator that is left to the interpreter.
struct Declined final : Payload {
  explicit Declined(std::string_view given) : reason(given) {}
  std::string summary() const override { return "declined=\"" + reason + "\""; }

  std::string reason;
};

/// The temporaries whose sizes are known from one stage on, which share one block of memory. Each starts
/// where the last of those `below` it ends. That keeps apart any two that are live together, at all sizes.
struct ArenaPart {
  struct Tenant {
    Size bytes;
    std::vector<size_t> below{};  ///< Earlier tenants.
  };

  int stage = 0;
  size_t block = 0;  ///< Which of the context's arenas it lies in.
  std::vector<Tenant> tenants;
};

/// Of rl::ArenaSlot.
struct ArenaSlot final : Payload {
  std::string summary() const override;

  std::shared_ptr<const ArenaPart> part;  ///< Null if the place is fixed, in the first arena.
  size_t tenant = 0;
  Size offset;  ///< The bytes from the tenant's start, or the first arena's, to the first element.
};

/// Of rl::Sweep. The work is `cells` equal cells, and each slice takes `cells_per_slice` of them, or what is
/// left.
struct SweepShape final : Payload {
  std::string summary() const override;

  Size cells;
  int64_t cells_per_slice = 1;
  /// The SizeSpace::slice_length with which the kernels' extents are written. It is 1 if `cells_per_slice`
  /// is.
  Size slice_length = 1;
  int threads = 1;
  /// With fewer cells than this, waking the other threads does not pay.
  int64_t fewest_shared_cells = 0;
};

}  // namespace rushlight::core
