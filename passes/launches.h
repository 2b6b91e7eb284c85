#pragma once

#include "runtime/facts/size_variables.h"
#include "runtime/kernel/backend.h"

// What the passes after lower_to_kernels share.

namespace rushlight::core {

inline Kernel& kernel_in(const Node& launch) { return launch.payload_as<Launch>().kernel; }

/// Whether it is allocated by the graph and only launches use it, so that its layout is the compiler's
/// affair.
bool is_temporary(const Var& buffer);

/// The nodes that use it, each once.
std::vector<Node*> users_of(const Var& buffer);

/// Whether the launch writes one of the caller's tensors. Nothing may fail from there on.
bool commits(const Node& launch);

/// Inserts a launch before `position`, whose location and hints it gets. Its inputs are those of `buffers`
/// that the kernel uses.
Node& add_launch(Kernel kernel, const Vars& buffers, std::string label, Node& position);

/// Inserts the allocation of a flat temporary.
Var* add_temporary(DType dtype, int64_t elements, Node& position);

/// Tells a graph's stand-ins from its plain numbers.
class StandIns {
 public:
  explicit StandIns(const Graph& graph) : sizes_(SizeVariables::of(graph)) {}

  bool any() const { return sizes_ != nullptr; }
  bool varies(int64_t number) const { return any() && sizes_->varies(number); }
  bool varies(const Shape& numbers) const;
  /// Whether the elements that the access touches depend on the sizes.
  bool varies(const Kernel& kernel, const Access& access) const;
  /// The factor of a number that does not vary.
  int64_t fixed_part(int64_t number) const { return any() ? sizes_->meaning_of(number).coefficient : number; }

 private:
  const SizeVariables* sizes_;
};

/// For each input of a launch: a constant is free to be packed, unless the part that is read varies.
std::vector<Freedom> freedoms_of(const Node& launch, const StandIns& stand_ins);

}  // namespace rushlight::core
