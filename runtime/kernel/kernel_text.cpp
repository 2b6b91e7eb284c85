#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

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

using SizeText = std::function<std::string(Size)>;

std::string list_text(const Sizes& sizes, const SizeText& text_of) {
  std::string text;
  for (const Size size : sizes) text.append(text.empty() ? "" : ", ").append(text_of(size));
  return fmt::format("[{}]", text);
}

std::string access_text(const Access& access, const SizeText& text_of) {
  std::string place = fmt::format("{} + {}", text_of(access.offset), list_text(access.strides, text_of));
  if (access.is_indexed())
    place += fmt::format(" + {} below {}", text_of(access.jump), text_of(access.limit));
  if (access.combination != Reduction::None)
    place.append(" by ").append(reductions[static_cast<size_t>(access.combination)]);
  if (access.buffer == Access::no_buffer) return place;
  return fmt::format("{} b{} at {}", name_of(access.dtype), access.buffer, place);
}

void append_body(std::string& text, const Body& body, std::string_view indent, const SizeText& text_of) {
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
      text.append(" ").append(access_text(body.accesses[instruction.immediate], text_of));
    text += "\n";
  }
}

std::string tiling_text(const Tiling& tiling, const SizeText& text_of) {
  const std::string distance = tiling.depth.is_constant()
                                   ? std::to_string(tiling.width * tiling.depth.exact())
                                   : fmt::format("{} * ({})", tiling.width, text_of(tiling.depth));
  return fmt::format(", v{} in {}tiles of {} along axis {}, {} apart{}{}", tiling.operand,
                     tiling.padded ? "padded " : "", tiling.width, tiling.axis, distance,
                     tiling.streamed ? ", streamed" : "",
                     tiling.group > 1 ? fmt::format(", {} terms in a lane", tiling.group) : "");
}

std::string kernel_text(const Kernel& kernel, const SizeText& text_of) {
  std::string text = fmt::format("for {}:\n", list_text(kernel.kept_extents(), text_of));
  if (kernel.reduction != Reduction::None) {
    text += fmt::format("  {} over {}", reductions[static_cast<size_t>(kernel.reduction)],
                        list_text(Sizes(kernel.extents.nth(kernel.kept), kernel.extents.end()), text_of));
    if (kernel.tiling) text += tiling_text(*kernel.tiling, text_of);
    text += ":\n";
    append_body(text, kernel.inner, "    ", text_of);
  }
  append_body(text, kernel.outer, "  ", text_of);
  return text;
}

}  // namespace

std::string_view name_of(ScalarOp op) {
  constexpr std::string_view names[] = {"constant",
                                        "load",
                                        "index",
                                        "random",
                                        "gather",
                                        "scatter",
                                        "reduced",
                                        "store",
                                        "check",
                                        "accumulate",
                                        "add",
                                        "subtract",
                                        "multiply",
                                        "divide",
                                        "remainder",
                                        "pow",
                                        "fma",
                                        "sqrt",
                                        "scale",
                                        "min",
                                        "max",
                                        "floor",
                                        "ceil",
                                        "trunc",
                                        "round",
                                        "and",
                                        "or",
                                        "xor",
                                        "shift_left",
                                        "shift_right",
                                        "shift_right_signed",
                                        "less",
                                        "less_equal",
                                        "equal",
                                        "not_equal",
                                        "select",
                                        "convert",
                                        "bitcast",
                                        "round_to_f16",
                                        "sin_where",
                                        "cos_where",
                                        "fmod_where"};
  static_assert(std::size(names) == static_cast<size_t>(ScalarOp::FmodWhere) + 1);
  return names[static_cast<size_t>(op)];
}

std::string to_string(const Kernel& kernel) {
  return kernel_text(kernel, [](Size size) { return to_string(size); });
}

std::string cache_key_of(const Kernel& kernel) {
  std::string key = kernel_text(kernel, [&](Size size) {
    if (size.is_constant()) return std::to_string(size.exact());
    // An index's limit is no parameter, since the code does not read it.
    const bool is_read =
        std::ranges::any_of(kernel.parameters, [&](Size other) { return same(other, size); });
    return is_read ? fmt::format("p{}", kernel.parameter_of(size)) : std::string("some");
  });
  if (kernel.parameters.empty()) return key;
  return key +
         fmt::format("b{} is about {}\n", kernel.parameter_buffer, to_string(samples_of(kernel.parameters)));
}

}  // namespace rushlight::core
