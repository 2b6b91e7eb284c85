#pragma once

#include <optional>

#include "operators/indexing/gather_scatter.h"
#include "runtime/ir/graph.h"
#include "runtime/kernel/kernel.h"
#include "runtime/kernel/native_kernel.h"

// What the passes after partial_evaluate need to know about one node of a specialized graph.

namespace rushlight::core {

/// The kernel of an operator node that has one. Its buffers are the node's inputs, then its output.
std::optional<Kernel> kernel_of(const Node& node);
std::optional<NativeKernel> native_kernel_of(const Node& node);

/// Nothing unless the node is the indexed form of rl::Scatter.
std::optional<Scattering> scattering_of(const Node& node);

/// Whether the node is an rl::Scatter whose result has its source's elements, in the same layout.
bool is_plain_copy(const Node& node);

/// Whether the node is rl::contract or rl::contract_mixed.
bool is_product(const Node& node);

/// Whether running the node may end the graph early, by a failed guard or an error. Any loop or branch may.
bool can_fail(const Node& node);

/// Whether the node sets an attribute, a container of the caller's or the generator, calls the host, or
/// empties the undo log.
bool writes_state(const Node& node);

/// Whether the node's output refers to its inputs, as a view or a list does. A use of the output is then a
/// use of the inputs too.
bool holds_its_inputs(const Node& node);

}  // namespace rushlight::core
