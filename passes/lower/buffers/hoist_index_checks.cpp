#include "passes/lower/buffers/hoist_index_checks.h"

#include <algorithm>
#include <map>

#include "passes/launches.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/expr.h"

namespace rushlight::core {
namespace {

/// The index operand of the body's only Gather or Scatter.
std::optional<int> only_index_in(const Body& body) {
  if (std::ranges::count_if(body.accesses, &Access::is_indexed) != 1) return std::nullopt;
  const auto indexed = std::ranges::find_if(body.instructions, [&](const Instruction& instruction) {
    return index_operand_of(instruction) != Instruction::absent;
  });
  return index_operand_of(*indexed);
}

/// A kernel that makes the checks and stores the index densely in `buffer`, with its last access. The axes
/// along which nothing in it moves have the extent 1.
Kernel checking_part(Kernel kernel, int index, int buffer) {
  Body& body = kernel.outer;
  for (Instruction& instruction : body.instructions) {
    if (writes_memory(instruction.op)) instruction = nothing;
  }
  body.accesses.push_back({buffer, DType::I64, 0, Sizes(kernel.kept)});
  body.instructions.push_back({ScalarOp::Store,
                               DType::I64,
                               {index, Instruction::absent, Instruction::absent},
                               body.accesses.size() - 1});
  prune(body);
  Size stride = 1;
  for (size_t axis = kernel.kept; axis-- > 0;) {
    if (std::ranges::all_of(body.accesses,
                            [&](const Access& access) { return access.strides[axis].is(0); })) {
      kernel.extents[axis] = 1;
    } else {
      body.accesses.back().strides[axis] = std::exchange(stride, stride * kernel.extents[axis]);
    }
  }
  return kernel;
}

class CheckHoister {
 public:
  explicit CheckHoister(const Tuning& tuning) : tuning_(tuning) {}

  void run(const Block& block) {
    for (Node* node : block.nodes()) {
      for (const auto& inner : node->blocks()) CheckHoister(tuning_).run(*inner);
      if (node->is(NodeKind::Launch)) node = &hoist_from(*node);
      for_each_buffer(*node, [&](const Var* buffer, bool writes) {
        if (writes) checked_.erase(buffer);
      });
    }
  }

 private:
  /// Gives the launch, or what replaces it.
  Node& hoist_from(Node& launch) {
    Kernel kernel = kernel_in(launch);
    const int64_t iterations = product_of_all(kernel.extents).sample();
    if (kernel.reduction != Reduction::None || !kernel.can_fail() || iterations < tuning_.forwarded_elements)
      return launch;
    const std::optional<int> index = only_index_in(kernel.outer);
    if (!index) return launch;
    Vars buffers = launch.inputs();
    Kernel checks = checking_part(kernel, *index, static_cast<int>(buffers.size()));
    const Size count = product_of_all(checks.extents);
    const std::vector<Access>& accesses = checks.outer.accesses;
    const auto has_buffer = [](const Access& access) { return access.buffer != Access::no_buffer; };
    if (2 * count.sample() > iterations || std::ranges::count_if(accesses, has_buffer) != 2) return launch;

    kernel.outer.accesses.push_back(accesses.back());
    kernel.outer.instructions[*index] = {
        .op = ScalarOp::Load, .type = DType::I64, .immediate = kernel.outer.accesses.size() - 1};
    for (Instruction& instruction : kernel.outer.instructions) {
      if (instruction.op == ScalarOp::Check) instruction = nothing;
    }
    prune(kernel.outer);
    const Var* const source = buffers[std::ranges::find_if(accesses, has_buffer)->buffer];
    Var*& checked = checked_[source][key_of(checks)];
    const bool is_new = checked == nullptr;
    if (is_new) checked = add_temporary(DType::I64, count, launch);
    buffers.push_back(checked);
    if (is_new) add_launch(std::move(checks), buffers, "check_indices", launch);
    Node& replacement = add_launch(std::move(kernel), buffers, launch.payload_as<Launch>().label, launch);
    launch.erase();
    return replacement;
  }

  static std::string key_of(Kernel checks) {
    simplify_axes(checks);
    for_each_access(checks, [](Access& access) { access.buffer = std::min(access.buffer, 0); });
    return to_string(checks);
  }

  const Tuning& tuning_;
  // The buffers of checked indices, by their source and their kernel's text.
  std::unordered_map<const Var*, std::map<std::string, Var*>> checked_;
};

}  // namespace

void hoist_index_checks(Graph& graph, const Backend& backend, const Tuning& tuning) {
  if (backend.cost_model() != nullptr) CheckHoister(tuning).run(graph);
}

}  // namespace rushlight::core
