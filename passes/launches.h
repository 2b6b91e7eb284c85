#pragma once

#include "runtime/facts/size_variables.h"
#include "runtime/kernel/backend.h"

// Helpers for the passes after lower_to_kernels, which work on rl::Launch nodes and their buffers.

namespace rushlight::core {

inline Kernel& kernel_in(const Node& launch) { return launch.payload_as<Launch>().kernel; }

/// Whether the graph allocates the buffer and only launches use it. Passes may then change its layout.
bool is_temporary(const Var& buffer);

/// The nodes that use it, each once.
std::vector<Node*> users_of(const Var& buffer);

/// Inserts a launch before `position`, whose location and hints it gets. Its inputs are those of `buffers`
/// that the kernel uses.
Node& add_launch(Kernel kernel, const Vars& buffers, std::string label, Node& position);

/// Inserts the allocation of a flat temporary.
Var* add_temporary(DType dtype, int64_t elements, Node& position);

/// Tells which numbers in a graph are stand-ins for varying sizes; see runtime/facts/size_variables.h.
class StandIns {
 public:
  explicit StandIns(const Graph& graph) : sizes_(SizeVariables::of(graph)) {}

  bool any() const { return sizes_ != nullptr; }
  bool varies(int64_t number) const { return any() && sizes_->varies(number); }
  bool varies(const Shape& numbers) const;
  /// Whether the elements that the access touches depend on the sizes.
  bool varies(const Kernel& kernel, const Access& access) const;
  /// The constant factor of a number: 4 for a stand-in for 4 * n, and a plain number itself.
  int64_t fixed_part(int64_t number) const { return any() ? sizes_->meaning_of(number).coefficient : number; }

 private:
  const SizeVariables* sizes_;
};

/// How each input of a launch may be rearranged. A constant may be packed, unless the part of it that is read
/// depends on a varying size.
std::vector<Freedom> freedoms_of(const Node& launch, const StandIns& stand_ins);

}  // namespace rushlight::core
