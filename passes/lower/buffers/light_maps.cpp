#include "passes/lower/buffers/light_maps.h"

#include <algorithm>

#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

constexpr int most_repeated_operations = 4;
/// How often a reader may need each result, unless the map only copies.
constexpr int64_t most_repeats = 16;
/// Shorter rows would be gathered lane by lane, which is too slow to repeat.
constexpr int64_t shortest_gathered_row = 4;
/// A copy that repeats elements in shorter runs would leave its readers no axis to vectorize.
constexpr int64_t shortest_repeated_run = 8;

/// Whether a reader is no worse off with the source than with the copy.
bool keeps_order(const Access& load, const Access& store) {
  for (size_t axis = 0; axis < store.strides.size(); ++axis) {
    const int64_t stride = load.strides[axis].sample();
    if (stride <= 0 || (axis > 0 && load.strides[axis - 1].sample() < stride)) return false;
  }
  return store.strides.empty() || load.strides.back().sample() <= store.strides.back().sample();
}

/// Whether the map copies its operand, perhaps to a wider dtype.
bool is_copy(const Body& body) {
  const std::vector<Instruction>& steps = body.instructions;
  return steps[0].op == ScalarOp::Load &&
         (steps.size() == 2 || (steps.size() == 3 && steps[1].op == ScalarOp::Convert)) &&
         element_size(body.accesses[0].dtype) <= element_size(body.accesses.back().dtype);
}

bool gathers_rows(const Kernel& kernel, const Instruction& gather) {
  const Body& body = kernel.outer;
  const Access& index = body.accesses[body.instructions[gather.operands[0]].immediate];
  for (size_t axis = 0; axis < kernel.kept; ++axis) {
    // Within a row, the harmonics of a channel may lie between it and the next channel.
    const int64_t stride = body.accesses[gather.immediate].strides[axis].sample();
    if (axis > 0 && index.strides[axis].is(0) && stride > 0 && stride <= most_repeats &&
        kernel.extents[axis].sample() >= shortest_gathered_row)
      return true;
  }
  return false;
}

}  // namespace

const Access* only_store_of(const Kernel& kernel) {
  const std::vector<Instruction>& instructions = kernel.outer.instructions;
  const auto effects = std::ranges::count_if(instructions, has_effect, &Instruction::op);
  if (kernel.reduction != Reduction::None || effects != 1 || instructions.back().op != ScalarOp::Store)
    return nullptr;
  // `prune` gives each instruction an access of its own, in order.
  return &kernel.outer.accesses[instructions.back().immediate];
}

bool is_light(const Kernel& kernel, const Access& store) {
  const Body& body = kernel.outer;
  if (is_copy(body) && keeps_order(body.accesses[0], store)) return true;
  if (is_copy(body) && kernel.kept > 1 && kernel.extents.back().sample() < shortest_repeated_run)
    return false;
  const std::vector<bool> is_index = find_direct_indices(body);
  const double elements = static_cast<double>(product_of_all(kernel.extents).sample());
  int operations = 0;
  int streams = 0;  // Loads of about as many elements as there are results.
  for (size_t index = 0; index < body.instructions.size(); ++index) {
    const Instruction& instruction = body.instructions[index];
    if (!is_index[index] && instruction.type != register_type(store.dtype)) return false;
    if (instruction.op == ScalarOp::Constant || instruction.op == ScalarOp::Store) continue;
    if (!reads_memory(instruction.op)) {
      operations += has_access(instruction.op) ? most_repeated_operations + 1 : 1;
      continue;
    }
    const Access& access = body.accesses[instruction.immediate];
    const double touched = bytes_touched_by(kernel, access) / static_cast<double>(element_size(access.dtype));
    if (instruction.op == ScalarOp::Gather &&
        (!is_index[instruction.operands[0]] || !gathers_rows(kernel, instruction)))
      return false;
    streams += 2 * touched > elements ? 1 : 0;
  }
  if (operations > most_repeated_operations || body.accesses.size() > most_repeated_accesses) return false;
  return streams == 0 || (streams == 1 && body.contains(ScalarOp::Gather));
}

bool suits_reader(const Kernel& map, const Kernel& reader, const Access& load) {
  if (is_copy(map.outer) || is_fill(map)) return true;
  int64_t repeats = 1;
  int64_t outer_stride = INT64_MAX;
  for (size_t axis = 0; axis < load.strides.size(); ++axis) {
    const int64_t stride = load.strides[axis].sample();
    if (stride == 0) {
      repeats *= reader.extents[axis].sample();
    } else if (axis < reader.kept && stride > std::exchange(outer_stride, stride)) {
      return false;
    }
  }
  return repeats <= most_repeats;
}

}  // namespace rushlight::core
