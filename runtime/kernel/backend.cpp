#include "runtime/kernel/backend.h"

#include <algorithm>

namespace rushlight::core {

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
  std::string text = fmt::format("kernel=\"{}\"", label);
  if (std::ranges::any_of(byte_shifts, [](int64_t shift) { return shift != 0; })) {
    text += ", byte_shifts=" + to_string(Shape(byte_shifts.begin(), byte_shifts.end()));
  }
  return text;
}

bool commits(const Node& launch) {
  for (size_t buffer = 0; buffer < launch.inputs().size(); ++buffer) {
    if (launch.input(buffer)->is_made_by(NodeKind::Cast) && launch.payload_as<Launch>().writes(buffer))
      return true;
  }
  return false;
}

}  // namespace rushlight::core
