#include "cuda/ptx/writer.h"

#include <algorithm>
#include <limits>

#include "cuda/schedule.h"
#include "runtime/support/error.h"

namespace rushlight::core::cuda::ptx {
namespace {

struct RegisterClass {
  std::string_view type;
  std::string_view prefix;
};

constexpr RegisterClass register_classes[] = {{"pred", "%p"}, {"b16", "%h"}, {"b32", "%r"}, {"b64", "%d"}};

size_t class_of(DType type) {
  return type == DType::Bool ? 0 : type == DType::F16 ? 1 : element_size(type) == 4 ? 2 : 3;
}

}  // namespace

std::string_view suffix(DType type) {
  switch (type) {
    case DType::I32: return "s32";
    case DType::I64: return "s64";
    case DType::F32: return "f32";
    case DType::F64: return "f64";
    default: return "pred";
  }
}

std::string_view bits(DType type) { return register_classes[class_of(type)].type; }

Reg Writer::fresh(DType type) {
  return fmt::format("{}{}", register_classes[class_of(type)].prefix, register_counts_[class_of(type)]++);
}

Reg Writer::make(DType type, std::string_view opcode, std::initializer_list<std::string_view> operands) {
  std::string list;
  for (const std::string_view operand : operands) list.append(", ").append(operand);
  Reg& result = known_[std::string(opcode) + list];
  if (result.empty()) line("{} {}{}", opcode, result = fresh(type), list);
  return result;
}

Reg Writer::typed(DType type, std::string_view opcode, std::initializer_list<std::string_view> operands) {
  return make(type, fmt::format("{}.{}", opcode, suffix(type)), operands);
}

Reg Writer::compare(std::string_view relation, DType type, std::string_view a, std::string_view b) {
  return make(DType::Bool, fmt::format("setp.{}.{}", relation, suffix(type)), {a, b});
}

Reg Writer::select(DType type, std::string_view condition, std::string_view if_true,
                   std::string_view if_false) {
  return make(type, fmt::format("selp.{}", bits(type)), {if_true, if_false, condition});
}

Reg Writer::constant(DType type, uint64_t value) {
  if (type == DType::Bool) return compare("ne", DType::I32, constant(DType::I32, value), "0");
  return make(type, fmt::format("mov.{}", bits(type)),
              {fmt::format("{:#x}", element_size(type) == 4 ? static_cast<uint32_t>(value) : value)});
}

Reg Writer::widened(const Reg& index) {
  return index_type_ == DType::I64 ? index : make(DType::I64, "cvt.s64.s32", {index});
}

Reg Writer::special(std::string_view name) {
  const Reg value = make(DType::I32, "mov.u32", {name});
  return index_type_ == DType::I32 ? value : make(DType::I64, "cvt.u64.u32", {value});
}

Reg Writer::variable(DType type, std::string_view initial) {
  Reg made = fresh(type);
  line("mov.{} {}, {}", bits(type), made, initial);
  return made;
}

void Writer::assign(DType type, const Reg& variable, std::string_view value) {
  line("mov.{} {}, {}", bits(type), variable, value);
  known_.clear();
}

void Writer::bind(const std::string& label) {
  body_.append(label).append(":\n");
  known_.clear();
}

Reg Writer::parameter(Parameter parameter) {
  // A launch takes few parameters, so all uses of a buffer share one. Sizes never do: the text must not
  // depend on which of them happen to be equal.
  const auto is_same = [&](const Parameter& known) {
    return known.kind == parameter.kind && known.value == parameter.value &&
           known.kind != Parameter::Kind::Size;
  };
  const size_t number = std::ranges::find_if(parameters_, is_same) - parameters_.begin();
  if (number == parameters_.size()) parameters_.push_back(parameter);
  return make(DType::I64, "ld.param.u64", {fmt::format("[p{}]", number)});
}

Reg Writer::size(int64_t value) {
  if (!options_.sizes_vary) return std::to_string(value);
  const Reg wide = parameter({Parameter::Kind::Size, static_cast<uint64_t>(value)});
  return index_type_ == DType::I64 ? wide : make(DType::I32, "cvt.u32.u64", {wide});
}

Reg Writer::shared(size_t bytes) {
  const std::string name = fmt::format("shared{}", label_count_++);
  arrays_ += fmt::format("  .shared .align 16 .b8 {}[{}];\n", name, bytes);
  return make(DType::I32, "mov.u32", {name});
}

Code Writer::finish(int64_t blocks) {
  if (blocks > std::numeric_limits<int32_t>::max())
    refuse("the work needs {} blocks of threads, more than a GPU can launch", blocks);
  std::string text = ".version 7.0\n.target sm_60\n.address_size 64\n\n.visible .entry kernel(";
  for (size_t index = 0; index < parameters_.size(); ++index)
    text += fmt::format("{}\n  .param .u64 p{}", index == 0 ? "" : ",", index);
  text += fmt::format(")\n.maxntid {}, 1, 1\n{{\n", block_threads);
  for (size_t index = 0; index < register_counts_.size(); ++index) {
    if (register_counts_[index] == 0) continue;
    text += fmt::format("  .reg .{} {}<{}>;\n", register_classes[index].type, register_classes[index].prefix,
                        register_counts_[index]);
  }
  return {text + arrays_ + body_ + "  ret;\n}\n", std::move(parameters_), static_cast<uint32_t>(blocks)};
}

}  // namespace rushlight::core::cuda::ptx
