#include "passes/schedule/compile_kernels.h"

#include "runtime/support/interruption.h"

namespace rushlight::core {

void compile_kernels(Graph& graph, Backend& backend) {
  if (backend.is_for_accelerator()) return;
  for (Node* node : graph.all_nodes()) {
    if (!node->is(NodeKind::Launch)) continue;
    auto& launch = node->payload_as<Launch>();
    std::vector<std::optional<int64_t>> origins(node->inputs().size());
    launch.byte_shifts.assign(origins.size(), 0);
    for (Body* body : {&launch.kernel.inner, &launch.kernel.outer}) {
      for (Access& access : body->accesses) {
        if (access.buffer == Access::no_buffer) continue;
        std::optional<int64_t>& origin = origins[access.buffer];
        origin = origin.value_or(access.offset.offset());
        launch.byte_shifts[access.buffer] = *origin * element_size(access.dtype);
        access.offset -= *origin;
      }
    }
    bind_parameters(launch.kernel, static_cast<int>(origins.size()));
    Interruption::poll_current();
    launch.code = backend.compile(launch.kernel);
  }
  // A loop's launches keep their own code, with which `explain` times them.
  for (const Node* node : graph.all_nodes()) {
    if (const std::vector<const Kernel*> kernels = kernels_of_loop(*node); !kernels.empty())
      node->payload_as<KernelLoop>().code = backend.compile_loop(kernels);
  }
}

}  // namespace rushlight::core
