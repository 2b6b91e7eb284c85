#pragma once

#include <fmt/core.h>

#include <array>
#include <map>
#include <string>
#include <vector>

#include "runtime/value/dtype.h"

namespace rushlight::core::cuda::ptx {

/// A register's name, or a literal.
using Reg = std::string;

struct Options {
  /// Sizes and strides become parameters, so that one text serves many shapes.
  bool sizes_vary = false;
  /// The buffers whose only element is passed in place of their address.
  std::vector<int> by_value;
};

/// One 64-bit parameter of a PTX kernel.
struct Parameter {
  enum class Kind : uint8_t { Flag, Buffer, Size };
  Kind kind;
  uint64_t value = 0;  ///< The buffer's number, or the size.
};

struct Code {
  std::string text;
  std::vector<Parameter> parameters;
  uint32_t blocks = 0;
};

/// "s32", "f64", "pred": a register type as arithmetic spells it.
std::string_view suffix(DType type);
/// "b32", "b64", "pred".
std::string_view bits(DType type);

/// Collects one kernel's text. Registers are untyped but for their size, so a bitcast costs nothing.
class Writer {
 public:
  /// `index_type` is I32 or I64.
  Writer(const Options& options, DType index_type) : options_(options), index_type_(index_type) {}

  const Options& options() const { return options_; }
  DType index_type() const { return index_type_; }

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
  Reg select(DType type, std::string_view condition, std::string_view if_true, std::string_view if_false);
  Reg constant(DType type, uint64_t bits);
  /// An index as I64.
  Reg widened(const Reg& index);
  /// One of the special registers, such as "%tid.x", as an index.
  Reg special(std::string_view name);

  /// A register that may be assigned again and again.
  Reg variable(DType type, std::string_view initial);
  void assign(DType type, const Reg& variable, std::string_view value);

  std::string new_label() { return fmt::format("$L{}", label_count_++); }
  void bind(const std::string& label);

  Reg parameter(Parameter parameter);
  /// An extent or stride, as an index.
  Reg size(int64_t value);
  /// The 32-bit address of a new shared array.
  Reg shared(size_t bytes);

  Code finish(int64_t blocks);

 private:
  void append(const std::string& instruction) { body_.append("  ").append(instruction).append(";\n"); }

  const Options& options_;
  DType index_type_;
  std::string body_;
  std::string arrays_;
  std::vector<Parameter> parameters_;
  std::array<int, 4> register_counts_{};
  int label_count_ = 0;
  std::map<std::string, Reg, std::less<>> known_;  // Since the last label or assignment.
};

}  // namespace rushlight::core::cuda::ptx
