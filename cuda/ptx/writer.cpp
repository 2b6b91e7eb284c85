#include "cuda/ptx/writer.h"

#include <algorithm>

#include "runtime/support/error.h"

namespace rushlight::core::cuda::ptx {
namespace {

/// A launch takes 4,096 bytes of them.
constexpr size_t most_parameters = 512;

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

Reg Writer::both(const Reg& a, const Reg& b) {
  return a.empty() ? b : b.empty() ? a : make(DType::Bool, "and.pred", {a, b});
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

Reg Writer::as_word(const Reg& index) {
  return index_type_ == DType::I32 ? index : make(DType::I32, "cvt.u32.u64", {index});
}

Reg Writer::narrowed(const Reg& wide) {
  return index_type_ == DType::I64 ? wide : make(DType::I32, "cvt.u32.u64", {wide});
}

/// The assembler turns a constant divisor into a multiplier. For any other, the host does that.
std::array<Reg, 2> Writer::divide(const Reg& dividend, Number divisor) {
  if (divisor.is(1)) return {dividend, constant(index_type_, 0)};
  // An empty nest has no steps, but its code must not divide by zero.
  const Reg by = size(divisor.is(0) ? 1 : divisor);
  Reg quotient;
  if (divisor.is_constant() || index_type_ == DType::I64) {
    quotient = make(index_type_, index_type_ == DType::I32 ? "div.u32" : "div.u64", {dividend, by});
  } else {
    const Reg high = make(DType::I32, "mul.hi.u32", {dividend, narrowed(word({multiplier_for(divisor)}))});
    quotient =
        make(DType::I32, "shr.u32", {index("add", {high, dividend}), narrowed(word({bits_for(divisor)}))});
  }
  return {quotient, index("sub", {dividend, index("mul.lo", {quotient, by})})};
}

Reg Writer::thread_number() {
  return index("mad.lo", {special("%ctaid.x"), literal(block_threads), special("%tid.x")});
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

void Writer::when(const Reg& condition, const std::function<void()>& work) {
  const std::string done = new_label();
  line("@!{} bra {}", condition, done);
  work();
  bind(done);
}

void Writer::loop(const Reg& first, const Reg& end, const Reg& stride,
                  const std::function<void(const Reg&)>& work) {
  const Reg counter = variable(index_type_, first);
  const std::string again = new_label();
  bind(again);
  when(is_below(counter, end), [&] {
    work(counter);
    assign(index_type_, counter, index("add", {counter, stride}));
    line("bra {}", again);
  });
}

void Writer::leave_unless_below(const Reg& index, const Reg& end) { line("@!{} ret", is_below(index, end)); }

/// Numbers that differ by a constant share a parameter, whose own constant stays out of the text. So kernels
/// that differ only in their offsets share code.
Reg Writer::word(const Parameter& wanted) {
  if (wanted.value.is_constant() && wanted.step.is(0)) return constant(DType::I64, wanted.value.offset);
  const auto is_alike = [&](const Parameter& known) {
    return known.value.slot == wanted.value.slot && known.step.slot == wanted.step.slot &&
           known.step.offset == wanted.step.offset;
  };
  const size_t number = std::ranges::find_if(parameters_, is_alike) - parameters_.begin();
  if (number == parameters_.size()) parameters_.push_back(wanted);
  const Reg given = make(DType::I64, "ld.param.u64", {fmt::format("[p{}]", number)});
  const int64_t rest = wrapping_sub(wanted.value.offset, parameters_[number].value.offset);
  return rest == 0 ? given : typed(DType::I64, "add", {given, literal(rest)});
}

Reg Writer::size(Number value) {
  reach(value);
  return value.is_constant() ? literal(value.offset) : narrowed(word({value}));
}

void Writer::reach(Number distance) { largest_ = larger(largest_, distance); }

void Writer::leave_if_failed() {
  if (flag_.is(0)) return;
  const Reg failed = fresh(DType::I32);
  line("ld.global.u32 {}, [{}]", failed, word({flag_}));
  line("@{} ret", compare("ne", DType::I32, failed, "0"));
}

void Writer::fail_where(const Reg& condition) {
  line("@{} st.global.u32 [{}], {}", condition, word({flag_}), constant(DType::I32, 1));
}

Reg Writer::shared(size_t bytes) {
  const std::string name = fmt::format("shared{}", label_count_++);
  arrays_ += fmt::format("  .shared .align 16 .b8 {}[{}];\n", name, bytes);
  return make(DType::I32, "mov.u32", {name});
}

Code Writer::finish(Number threads) {
  if (parameters_.size() > most_parameters) refuse("a kernel needs more than {} parameters", most_parameters);
  reach(threads);
  std::string text = fmt::format(".version {}\n.target sm_{}\n.address_size 64\n\n.visible .entry kernel(",
                                 target_.capability >= 90 ? "7.8" : "7.0", target_.capability);
  for (size_t index = 0; index < parameters_.size(); ++index)
    text += fmt::format("{}\n  .param .u64 p{}", index == 0 ? "" : ",", index);
  text += fmt::format(")\n.maxntid {}, 1, 1\n{{\n", block_threads);
  for (size_t index = 0; index < register_counts_.size(); ++index) {
    if (register_counts_[index] == 0) continue;
    text += fmt::format("  .reg .{} {}<{}>;\n", register_classes[index].type, register_classes[index].prefix,
                        register_counts_[index]);
  }
  return {text + arrays_ + body_ + "  ret;\n}\n", std::move(parameters_), divide_up(threads, block_threads),
          largest_};
}

}  // namespace rushlight::core::cuda::ptx
