#pragma once

#include <fmt/core.h>

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cuda/schedule.h"

namespace rushlight::core::cuda::ptx {

/// A register's name, or a literal.
using Reg = std::string;

/// One 64-bit parameter of a PTX kernel. Where the kernel is launched again and again, it grows by `step`.
struct Parameter {
  Number value;
  Number step{};
};

struct Code {
  std::string text;
  std::vector<Parameter> parameters;
  Number blocks;
  /// No index, count or distance in it is larger.
  Number largest;
};

/// "s32", "f64", "pred": a register type as arithmetic spells it.
std::string_view suffix(DType type);
/// "b32", "b64", "pred".
std::string_view bits(DType type);
inline Reg literal(int64_t number) { return std::to_string(number); }

/// Collects one kernel's text. Registers are untyped but for their size, so a bitcast costs nothing.
class Writer {
 public:
  /// `index_type` is I32 or I64. `flag` is the address of the failure flag, or 0 if nothing can have failed.
  Writer(const Target& target, Formulas& formulas, DType index_type, Number flag)
      : target_(target), formulas_(formulas), index_type_(index_type), flag_(flag) {}

  const Target& target() const { return target_; }
  DType index_type() const { return index_type_; }
  Number number(Size size) const { return formulas_.of(size); }

  template <class... Ts>
  void line(fmt::format_string<Ts...> format, Ts&&... arguments) {
    append(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

  /// F16 gives a 16-bit register.
  Reg fresh(DType type);
  /// Emits a pure instruction and returns its result. An identical one since the last label or assignment is
  /// reused.
  Reg make(DType type, std::string_view opcode, std::initializer_list<std::string_view> operands);
  /// The same, with the suffix of `type` after the opcode.
  Reg typed(DType type, std::string_view opcode, std::initializer_list<std::string_view> operands);
  Reg index(std::string_view opcode, std::initializer_list<std::string_view> operands) {
    return typed(index_type_, opcode, operands);
  }
  Reg compare(std::string_view relation, DType type, std::string_view a, std::string_view b);
  Reg is_below(const Reg& a, const Reg& b) { return compare("lt", index_type_, a, b); }
  /// An empty predicate is true.
  Reg both(const Reg& a, const Reg& b);
  Reg select(DType type, std::string_view condition, std::string_view if_true, std::string_view if_false);
  Reg constant(DType type, uint64_t bits);
  /// An index as I64 or as I32, and an I64 as an index.
  Reg widened(const Reg& index);
  Reg as_word(const Reg& index);
  Reg narrowed(const Reg& wide);
  /// The quotient and remainder of an index that is not negative.
  std::array<Reg, 2> divide(const Reg& dividend, Number divisor);
  /// One of the special registers, such as "%tid.x", as an index.
  Reg special(std::string_view name);
  /// Among all the launch's threads.
  Reg thread_number();

  /// A register that may be assigned again and again.
  Reg variable(DType type, std::string_view initial);
  void assign(DType type, const Reg& variable, std::string_view value);

  std::string new_label() { return fmt::format("$L{}", label_count_++); }
  void bind(const std::string& label);
  void when(const Reg& condition, const std::function<void()>& work);
  /// Counts an index up to `end`.
  void loop(const Reg& first, const Reg& end, const Reg& stride, const std::function<void(const Reg&)>& work);
  void leave_unless_below(const Reg& index, const Reg& end);

  /// An I64. One that varies comes from a parameter.
  Reg word(const Parameter& wanted);
  /// An extent or stride, as an index.
  Reg size(Number value);
  /// Notes that indices reach this far.
  void reach(Number distance);
  /// The 32-bit address of a new shared array.
  Reg shared(size_t bytes);

  /// A kernel that cannot fail may write the caller's tensors, so it must start with this.
  void leave_if_failed();
  void fail_where(const Reg& condition);

  /// `threads` are launched, in whole blocks.
  Code finish(Number threads);

 private:
  void append(const std::string& instruction) { body_.append("  ").append(instruction).append(";\n"); }

  Target target_;
  Formulas& formulas_;
  DType index_type_;
  Number flag_;
  Number largest_;
  std::string body_;
  std::string arrays_;
  std::vector<Parameter> parameters_;
  std::array<int, 4> register_counts_{};
  int label_count_ = 0;
  std::map<std::string, Reg, std::less<>> known_;  // Since the last label or assignment.
};

}  // namespace rushlight::core::cuda::ptx
