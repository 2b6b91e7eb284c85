#include "cuda/ptx/scalar.h"

#include <bit>
#include <cmath>

#include "cuda/ptx/library.h"
#include "runtime/support/error.h"

namespace rushlight::core::cuda::ptx {
namespace {

int width_of(DType type) { return 8 * static_cast<int>(element_size(type)); }

Reg real(Writer& out, DType type, double value) {
  return out.constant(type, type == DType::F64 ? std::bit_cast<uint64_t>(value)
                                               : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

Reg on_bits(Writer& out, std::string_view opcode, DType type, const Reg& a, const Reg& b) {
  return out.make(type, fmt::format("{}.{}", opcode, bits(type)), {a, b});
}

/// The explicit rounding is what keeps the assembler from contracting a product and a sum.
Reg arithmetic(Writer& out, std::string_view opcode, DType type, const Reg& a, const Reg& b) {
  return out.typed(type,
                   fmt::format("{}{}", opcode,
                               is_floating(type) ? ".rn"
                               : opcode == "mul" ? ".lo"
                                                 : ""),
                   {a, b});
}

Reg round(Writer& out, std::string_view mode, DType type, const Reg& a) {
  return out.make(type, fmt::format("cvt.{0}.{1}.{1}", mode, suffix(type)), {a});
}

/// The instruction takes a 32-bit count, and treats any past the width as the width.
Reg shift(Writer& out, std::string_view opcode, DType type, const Reg& a, const Reg& b) {
  const Reg count =
      type == DType::I32 ? b : out.make(DType::I32, "cvt.u32.u64", {out.make(type, "min.u64", {b, "64"})});
  return out.make(type, fmt::format("{}{}", opcode, width_of(type)), {a, count});
}

Reg divide_integers(Writer& out, ScalarOp op, DType type, const Reg& a, const Reg& b) {
  const Reg is_special =
      on_bits(out, "or", DType::Bool, out.compare("eq", type, b, "0"), out.compare("eq", type, b, "-1"));
  const Reg divisor = out.select(type, is_special, "1", b);
  if (op == ScalarOp::Remainder) return out.typed(type, "rem", {a, divisor});
  return out.select(type, is_special, arithmetic(out, "mul", type, a, b),
                    out.typed(type, "div", {a, divisor}));
}

Reg integer_power(Writer& out, DType type, const Reg& base, const Reg& exponent) {
  const Reg result = out.variable(type, "1");
  const Reg factor = out.variable(type, base);
  const Reg rest = out.variable(type, exponent);
  const std::string again = out.new_label();
  out.bind(again);
  const Reg is_odd = out.compare("ne", type, on_bits(out, "and", type, rest, "1"), "0");
  out.assign(type, result, out.select(type, is_odd, arithmetic(out, "mul", type, result, factor), result));
  out.assign(type, factor, arithmetic(out, "mul", type, factor, factor));
  out.assign(type, rest, out.make(type, fmt::format("shr.u{}", width_of(type)), {rest, "1"}));
  out.line("@{} bra {}", out.compare("ne", type, rest, "0"), again);
  const Reg vanishes = on_bits(out, "and", DType::Bool, out.compare("lt", type, exponent, "0"),
                               out.compare("ne", type, out.typed(type, "abs", {base}), "1"));
  return out.select(type, vanishes, "0", result);
}

/// C's fmod by long division, in which every step is exact.
Reg float_remainder(Writer& out, DType type, const Reg& a, const Reg& b) {
  const Reg sign = real(out, type, -0.0);
  const auto size_of = [&](const Reg& value) {
    return on_bits(out, "xor", type, value, on_bits(out, "and", type, value, sign));
  };
  const Reg divisor = size_of(b);
  const Reg is_defined =
      on_bits(out, "and", DType::Bool, out.compare("gt", type, divisor, real(out, type, 0)),
              out.compare("lt", type, size_of(a), real(out, type, INFINITY)));
  const Reg rest = out.variable(type, out.select(type, is_defined, size_of(a), real(out, type, NAN)));
  const Reg step = out.variable(type, divisor);
  const std::string grow = out.new_label();
  const std::string shrink = out.new_label();
  const std::string done = out.new_label();
  out.bind(grow);
  const Reg doubled = arithmetic(out, "add", type, step, step);
  out.line("@!{} bra {}", out.compare("le", type, doubled, rest), shrink);
  out.assign(type, step, doubled);
  out.line("bra {}", grow);
  out.bind(shrink);
  out.line("@!{} bra {}", out.compare("le", type, divisor, rest), done);
  out.assign(
      type, rest,
      out.select(type, out.compare("le", type, step, rest), arithmetic(out, "sub", type, rest, step), rest));
  out.assign(type, step, arithmetic(out, "mul", type, step, real(out, type, 0.5)));
  out.line("bra {}", shrink);
  out.bind(done);
  return on_bits(out, "or", type, rest, on_bits(out, "and", type, a, sign));
}

/// The same two steps as the portable function.
Reg scale(Writer& out, DType type, const Reg& a, const Reg& b) {
  const bool is_double = type == DType::F64;
  const Reg shifter = real(out, type, is_double ? 0x1p52 + 1023 : 0x1p23 + 127);
  const auto times_power = [&](const Reg& value, const Reg& exponent) {
    return arithmetic(
        out, "mul", type, value,
        on_bits(out, "shl", type, arithmetic(out, "add", type, exponent, shifter), is_double ? "52" : "23"));
  };
  const Reg half = round(out, "rni", type, arithmetic(out, "mul", type, b, real(out, type, 0.5)));
  const Reg partly = times_power(a, half);
  return times_power(partly, arithmetic(out, "sub", type, b, half));
}

Reg convert(Writer& out, DType to, DType from, const Reg& a) {
  const bool truncates = is_floating(from) && !is_floating(to);
  const bool rounds = is_floating(to) && from != DType::F32;
  Reg result = out.make(to,
                        fmt::format("cvt{}.{}.{}",
                                    truncates ? ".rzi"
                                    : rounds  ? ".rn"
                                              : "",
                                    suffix(to), suffix(from)),
                        {a});
  if (!truncates) return result;
  // The instruction saturates, where the other back ends give the smallest integer.
  const Reg fits = out.compare("lt", from, a, real(out, from, std::ldexp(1, width_of(to) - 1)));
  return out.select(to, fits, result, out.constant(to, uint64_t{1} << (width_of(to) - 1)));
}

Reg from_library_where(Writer& out, ScalarOp op, DType type, const Reg& a, const Reg& b,
                       const Reg& condition) {
  Reg result = out.variable(type, b);
  const std::string done = out.new_label();
  out.line("@!{} bra {}", condition, done);
  out.assign(type, result,
             op == ScalarOp::FmodWhere ? float_remainder(out, type, a, b)
                                       : emit_inline(out, library_function(op, type), std::array{a})[0]);
  out.bind(done);
  return result;
}

}  // namespace

Reg emit_scalar(Writer& out, ScalarOp op, DType type, DType from, const Reg& a, const Reg& b, const Reg& c) {
  const bool is_real = is_floating(from);
  switch (op) {
    case ScalarOp::Add: return arithmetic(out, "add", type, a, b);
    case ScalarOp::Subtract: return arithmetic(out, "sub", type, a, b);
    case ScalarOp::Multiply: return arithmetic(out, "mul", type, a, b);
    case ScalarOp::Divide:
      return is_real ? arithmetic(out, "div", type, a, b) : divide_integers(out, op, type, a, b);
    case ScalarOp::Remainder: return divide_integers(out, op, type, a, b);
    case ScalarOp::Pow: return integer_power(out, type, a, b);
    case ScalarOp::Fma: return out.typed(type, "fma.rn", {a, b, c});
    case ScalarOp::Sqrt: return out.typed(type, "sqrt.rn", {a});
    case ScalarOp::Scale: return scale(out, type, a, b);
    // PTX's own min and max drop a NaN.
    case ScalarOp::Min: return out.select(type, out.compare("lt", type, a, b), a, b);
    case ScalarOp::Max: return out.select(type, out.compare("gt", type, a, b), a, b);
    case ScalarOp::Floor: return round(out, "rmi", type, a);
    case ScalarOp::Ceil: return round(out, "rpi", type, a);
    case ScalarOp::Trunc: return round(out, "rzi", type, a);
    case ScalarOp::Round: return round(out, "rni", type, a);
    case ScalarOp::And: return on_bits(out, "and", type, a, b);
    case ScalarOp::Or: return on_bits(out, "or", type, a, b);
    case ScalarOp::Xor: return on_bits(out, "xor", type, a, b);
    case ScalarOp::ShiftLeft: return shift(out, "shl.b", type, a, b);
    case ScalarOp::ShiftRight: return shift(out, "shr.u", type, a, b);
    case ScalarOp::ShiftRightSigned: return shift(out, "shr.s", type, a, b);
    case ScalarOp::Less: return out.compare("lt", from, a, b);
    case ScalarOp::LessEqual: return out.compare("le", from, a, b);
    case ScalarOp::Equal: return out.compare("eq", from, a, b);
    case ScalarOp::NotEqual: return out.compare(is_real ? "neu" : "ne", from, a, b);
    case ScalarOp::Select: return out.select(type, c, a, b);
    case ScalarOp::Convert: return convert(out, type, from, a);
    case ScalarOp::Bitcast: return a;
    case ScalarOp::RoundToF16:
      return out.make(type, "cvt.f32.f16", {out.make(DType::F16, "cvt.rn.f16.f32", {a})});
    case ScalarOp::SinWhere:
    case ScalarOp::CosWhere:
    case ScalarOp::FmodWhere: return from_library_where(out, op, type, a, b, c);
    default: throw_internal("an instruction has no form in PTX");
  }
}

std::vector<Reg> emit_inline(Writer& out, const Body& body, std::span<const Reg> arguments) {
  std::vector<Reg> results;
  std::vector<Reg> values;
  for (const Instruction& instruction : body.instructions) {
    const auto operand = [&](size_t slot) {
      return instruction.operands[slot] == Instruction::absent ? Reg{} : values[instruction.operands[slot]];
    };
    switch (instruction.op) {
      case ScalarOp::Constant: values.push_back(out.constant(instruction.type, instruction.immediate)); break;
      case ScalarOp::Load:
        values.push_back(arguments[body.accesses[instruction.immediate].offset.exact()]);
        break;
      case ScalarOp::Store: values.push_back(results.emplace_back(operand(0))); break;
      default:
        values.push_back(emit_scalar(out, instruction.op, instruction.type, body.operand_type(instruction),
                                     operand(0), operand(1), operand(2)));
    }
  }
  return results;
}

Reg emit_combination(Writer& out, Reduction reduction, DType type, const Reg& total, const Reg& value) {
  if (reduction == Reduction::Product) return arithmetic(out, "mul", type, total, value);
  if (reduction != Reduction::Max && reduction != Reduction::Min)
    return arithmetic(out, "add", type, total, value);
  Reg wins = out.compare(reduction == Reduction::Max ? "gt" : "lt", type, value, total);
  if (is_floating(type)) wins = on_bits(out, "or", DType::Bool, wins, out.compare("neu", type, value, value));
  return out.select(type, wins, value, total);
}

}  // namespace rushlight::core::cuda::ptx
