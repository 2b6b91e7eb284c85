#pragma once

#include <functional>

#include "runtime/kernel/backend.h"

// Helpers for the passes after lower_to_kernels, which work on rl::Launch nodes and their buffers.

namespace rushlight::core {

inline Kernel& kernel_in(const Node& launch) { return launch.payload_as<Launch>().kernel; }

/// Whether the graph allocates the buffer and only launches use it. Passes may then change its layout.
bool is_temporary(const Var& buffer);

/// Whether it is a temporary whose launches all lie in the block that allocates it.
bool is_local_temporary(const Var& buffer);

/// Visits the buffers that a node or the nodes in its blocks use, with whether they may write them.
void for_each_buffer(const Node& node, const std::function<void(Var* buffer, bool writes)>& visit);

/// The nodes that use it, each once.
std::vector<Node*> users_of(const Var& buffer);

/// Inserts a launch before `position`, whose location and hints it gets. Its inputs are those of `buffers`
/// that the kernel uses.
Node& add_launch(Kernel kernel, const Vars& buffers, std::string label, Node& position);

/// Inserts the allocation of a flat temporary. If its length varies, that may be zero.
Var* add_temporary(DType dtype, Size elements, Node& position);

/// How each input of a launch may be rearranged. A constant may be packed, unless the part of it that is read
/// depends on a varying size.
std::vector<Freedom> freedoms_of(const Node& launch);

}  // namespace rushlight::core
