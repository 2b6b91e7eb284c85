#include "runtime/kernel/backend.h"

#include <algorithm>

namespace rushlight::core {
namespace {

std::string text_of_steps(const std::vector<Launch::Step>& steps) {
  if (steps.empty()) return "";
  Sizes bytes;
  Shape per_thread;
  for (const Launch::Step& step : steps) {
    if (step.is_per_thread) per_thread.push_back(std::ssize(bytes));
    bytes.push_back(step.bytes);
  }
  const std::string text = fmt::format("steps={}, ", to_string(bytes));
  return text + (per_thread.empty() ? "" : fmt::format("per_thread={}, ", to_string(per_thread)));
}

}  // namespace

size_t buffer_count(const Kernel& kernel) {
  int highest = kernel.parameter_buffer;
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    for (const Access& access : body->accesses) highest = std::max(highest, access.buffer);
  }
  return highest + 1;
}

std::string_view Backend::why_declined(const Kernel& kernel) const {
  if (declines_draws && kernel.outer.contains(ScalarOp::Random)) return "fallback_random is on";
  return can_compile(kernel) ? "" : "its tensors are too large for the back end";
}

bool Launch::writes(size_t buffer) const {
  const auto stores_in = [&](const Body& body) {
    return std::ranges::any_of(body.instructions, [&](const Instruction& instruction) {
      return writes_memory(instruction.op) &&
             body.accesses[instruction.immediate].buffer == static_cast<int>(buffer);
    });
  };
  return stores_in(kernel.inner) || stores_in(kernel.outer);
}

std::string Launch::summary() const {
  std::string text = text_of_steps(steps) + fmt::format("kernel=\"{}\"", label);
  if (std::ranges::any_of(byte_shifts, [](int64_t shift) { return shift != 0; })) {
    text += ", byte_shifts=" + to_string(Shape(byte_shifts.begin(), byte_shifts.end()));
  }
  return text;
}

std::vector<const Kernel*> kernels_of_loop(const Node& node) {
  std::vector<const Kernel*> kernels;
  if (dynamic_cast<const KernelLoop*>(node.payload.get()) == nullptr) return kernels;
  for (const Node* launch : node.block().nodes()) kernels.push_back(&launch->payload_as<Launch>().kernel);
  return kernels;
}

bool commits(const Node& launch) {
  for (size_t buffer = 0; buffer < launch.inputs().size(); ++buffer) {
    // The caller's tensors have layouts only through casts, which insert_guards removes.
    const Var& tensor = *launch.input(buffer);
    const bool is_callers = tensor.is_made_by(NodeKind::Cast) || !tensor.type->layout;
    if (is_callers && launch.payload_as<Launch>().writes(buffer)) return true;
  }
  return false;
}

}  // namespace rushlight::core
