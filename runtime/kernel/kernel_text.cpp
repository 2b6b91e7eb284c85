#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "runtime/kernel/kernel.h"

namespace rushlight::core {
namespace {

constexpr std::string_view reductions[] = {"", "sum", "product", "max", "min", "dot"};

std::string constant_text(const Instruction& constant) {
  const uint64_t bits = constant.immediate;
  if (!is_floating(constant.type)) {
    return std::to_string(constant.type == DType::I32 ? static_cast<int32_t>(bits)
                                                      : static_cast<int64_t>(bits));
  }
  const auto text = [&](auto real) {
    return std::isnan(real) ? fmt::format("{:#x}", bits) : fmt::format("{}", real);
  };
  if (constant.type == DType::F64) return text(std::bit_cast<double>(bits));
  return text(std::bit_cast<float>(static_cast<uint32_t>(bits)));
}

std::string access_text(const Access& access) {
  std::string place = fmt::format("{} + {}", access.offset, to_string(access.strides));
  if (access.is_indexed()) place += fmt::format(" + {} below {}", access.jump, access.limit);
  if (access.combination != Reduction::None)
    place.append(" by ").append(reductions[static_cast<size_t>(access.combination)]);
  if (access.buffer == Access::no_buffer) return place;
  return fmt::format("{} b{} at {}", name_of(access.dtype), access.buffer, place);
}

void append_body(std::string& text, const Body& body, std::string_view indent) {
  for (size_t index = 0; index < body.instructions.size(); ++index) {
    const Instruction& instruction = body.instructions[index];
    text += indent;
    if (!has_effect(instruction.op)) text += fmt::format("v{}: {} = ", index, name_of(instruction.type));
    text += name_of(instruction.op);
    for (const int operand : instruction.operands) {
      if (operand != Instruction::absent) text += fmt::format(" v{}", operand);
    }
    if (instruction.op == ScalarOp::Constant) text.append(" ").append(constant_text(instruction));
    if (has_access(instruction.op))
      text.append(" ").append(access_text(body.accesses[instruction.immediate]));
    text += "\n";
  }
}

}  // namespace

std::string_view name_of(ScalarOp op) {
  constexpr std::string_view names[] = {
      "constant", "load",         "index",     "random",     "gather",      "scatter",
      "reduced",  "store",        "check",     "accumulate", "add",         "subtract",
      "multiply", "divide",       "remainder", "fma",        "sqrt",        "scale",
      "min",      "max",          "floor",     "ceil",       "trunc",       "round",
      "and",      "or",           "xor",       "shift_left", "shift_right", "shift_right_signed",
      "less",     "less_equal",   "equal",     "not_equal",  "select",      "convert",
      "bitcast",  "round_to_f16", "sin_where", "cos_where",  "tan",         "asin",
      "acos",     "atan",         "sinh",      "cosh",       "asinh",       "acosh",
      "atanh",    "erfc",         "lgamma",    "log10",      "pow",         "atan2",
      "hypot"};
  static_assert(std::size(names) == static_cast<size_t>(ScalarOp::Hypot) + 1);
  return names[static_cast<size_t>(op)];
}

std::string to_string(const Kernel& kernel) {
  std::string text = fmt::format("for {}:\n", to_string(kernel.kept_extents()));
  if (kernel.reduction != Reduction::None) {
    text += fmt::format("  {} over {}", reductions[static_cast<size_t>(kernel.reduction)],
                        to_string(Shape(kernel.extents.nth(kernel.kept), kernel.extents.end())));
    if (const auto& tiling = kernel.tiling) {
      text += fmt::format(", v{} in {}tiles of {} along axis {}, {} apart", tiling->operand,
                          tiling->padded ? "padded " : "", tiling->width, tiling->axis, tiling->tile_stride);
    }
    text += ":\n";
    append_body(text, kernel.inner, "    ");
  }
  append_body(text, kernel.outer, "  ");
  for (const auto& [stand_in, slot] : kernel.varying.slots)
    text += fmt::format("  where {} stands for b{}[{}]\n", stand_in, kernel.varying.table, slot);
  return text;
}

}  // namespace rushlight::core
