#include "cpu/vectors.h"

#include <cstring>

namespace rushlight::core::cpu {
namespace {

namespace I = x86::Inst;
using asmjit::imm;

/// asmjit believes that vdpbf16ps does not read its total, and so would lose that. Registers are therefore
/// allocated for another instruction with the same operands, which this pass then replaces.
struct RestoreBfloat16Products final : asmjit::Pass {
  static constexpr const char* title = "RestoreBfloat16Products";
  static constexpr I::Id stand_in = I::kIdVpdpwssds;

  RestoreBfloat16Products() : Pass(title) {}

  asmjit::Error run(asmjit::Zone* /*zone*/, asmjit::Logger* /*logger*/) override {
    for (asmjit::BaseNode* node = _cb->firstNode(); node != nullptr; node = node->next()) {
      if (node->isInst() && node->as<asmjit::InstNode>()->id() == stand_in)
        node->as<asmjit::InstNode>()->setId(I::kIdVdpbf16ps);
    }
    return asmjit::kErrorOk;
  }
};

}  // namespace

asmjit::InstId AvxEncoder::Forms::of(DType type) const {
  if (is_floating(type)) return type == DType::F32 ? f32 : f64;
  return type == DType::I32 ? i32 : i64;
}

Vector AvxEncoder::fresh(int bytes) {
  // A processor with AVX-512 would run such code for AVX2 without complaint.
  ensure(bytes <= unit_.bytes, "a vector is wider than the registers");
  if (bytes == 64) return cc_.newZmm();
  if (bytes == 32) return cc_.newYmm();
  return cc_.newXmm();
}

Vector AvxEncoder::in_register(const Lanes& value) {
  if (!value.isMem()) return value.as<Vector>();
  const Vector loaded = fresh(static_cast<int>(value.size()));
  cc_.emit(I::kIdVmovups, loaded, value);
  return loaded;
}

void Vectors::assign(const Vector& variable, const Lanes& value) { cc_.emit(I::kIdVmovups, variable, value); }

Address AvxEncoder::pooled(const void* data, size_t bytes) {
  return cc_.newConst(asmjit::ConstPoolScope::kLocal, data, bytes);
}

Address AvxEncoder::repeated(DType type, uint64_t bits) {
  std::array<std::byte, 64> data{};
  for (int lane = 0; lane < lanes_; ++lane)
    std::memcpy(&data[lane * element_size(type)], &bits, element_size(type));
  return pooled(data.data(), bytes_of(type));
}

Lanes Vectors::ramp(const Word& start, int64_t offset, int64_t step) {
  std::array<int64_t, 8> steps{};
  for (int lane = 0; lane < lanes_; ++lane) steps.at(lane) = offset + lane * step;
  const x86::Xmm first = cc_.newXmm();
  cc_.vmovq(first, start);
  return apply(ScalarOp::Add, DType::I64, emit(I::kIdVpbroadcastq, DType::I64, first),
               pooled(steps.data(), unit_.bytes));
}

/// Only the last operand may stay in memory.
Vector AvxEncoder::emit(asmjit::InstId id, DType type, const Lanes& a, const Lanes& b, const Lanes& c) {
  const Lanes first = in_register(a);
  const Vector result = fresh(type);
  cc_.emit(id, result, first, b, c);
  return result;
}

Lanes AvxEncoder::logic(ScalarOp op, DType type, const Lanes& a, const Lanes& b) {
  const auto pick = [&](I::Id both, I::Id either, I::Id one) {
    return op == ScalarOp::And ? both : op == ScalarOp::Or ? either : one;
  };
  if (type != DType::Bool || !has_masks())
    return emit(pick(I::kIdVandps, I::kIdVorps, I::kIdVxorps), type, a, b);
  const x86::KReg result = cc_.newKw();
  cc_.emit(pick(I::kIdKandw, I::kIdKorw, I::kIdKxorw), result, a, b);
  return result;
}

Lanes AvxEncoder::compare(ScalarOp op, DType type, const Lanes& a, const Lanes& b) {
  // One numbering serves floats and AVX-512's integers. Only "not equal" is true for a NaN.
  const int predicate = op == ScalarOp::Equal       ? 0
                        : op == ScalarOp::Less      ? 1
                        : op == ScalarOp::LessEqual ? 2
                                                    : 4;
  const asmjit::InstId general = Forms{I::kIdVcmpps, I::kIdVcmppd, I::kIdVpcmpd, I::kIdVpcmpq}.of(type);
  if (has_masks()) {
    const Vector left = in_register(a);
    const x86::KReg result = cc_.newKw();
    cc_.emit(general, result, left, b, imm(predicate));
    return result;
  }
  Lanes result;
  if (is_floating(type)) {
    result = emit(general, type, a, b, imm(predicate));
  } else if (op == ScalarOp::Equal) {
    result = emit(Forms{0, 0, I::kIdVpcmpeqd, I::kIdVpcmpeqq}.of(type), type, a, b);
  } else if (op == ScalarOp::Less) {
    result = emit(Forms{0, 0, I::kIdVpcmpgtd, I::kIdVpcmpgtq}.of(type), type, b, a);
  } else {
    const Lanes opposite =
        op == ScalarOp::NotEqual ? compare(ScalarOp::Equal, type, a, b) : compare(ScalarOp::Less, type, b, a);
    return logic(ScalarOp::Xor, DType::Bool, opposite, repeated(mask_type(), ~uint64_t{0}));
  }
  return bytes_of(type) == unit_.bytes ? result : *convert(DType::I64, DType::I32, result);
}

Lanes AvxEncoder::select(DType type, const Lanes& a, const Lanes& b, const Lanes& mask) {
  const bool is_wide = element_size(type) == 8;
  const Vector otherwise = in_register(b);
  const Vector result = fresh(type);
  if (has_masks()) {
    cc_.k(mask.as<x86::KReg>()).emit(is_wide ? I::kIdVblendmpd : I::kIdVblendmps, result, otherwise, a);
  } else {
    const Vector fitted =
        in_register(bytes_of(type) == unit_.bytes ? mask : *convert(DType::I32, DType::I64, mask));
    cc_.emit(is_wide ? I::kIdVblendvpd : I::kIdVblendvps, result, otherwise, a, fitted);
  }
  return result;
}

void Vectors::accumulate(DType type, const Vector& total, const Lanes& a, const Lanes& b) {
  cc_.emit(Forms{I::kIdVfmadd231ps, I::kIdVfmadd231pd}.of(type), total, in_register(a), b);
}

void Vectors::accumulate_groups(DType type, const Vector& total, const Lanes& factors, const Lanes& packed,
                                int64_t group) {
  if (type == DType::F32) {
    if (cc_.passByName(RestoreBfloat16Products::title) == nullptr) cc_.addPassT<RestoreBfloat16Products>();
    cc_.emit(RestoreBfloat16Products::stand_in, total, in_register(factors), packed);
    return;
  }
  if (!unit_.has_dot_products) {
    // Bytes are first summed in pairs, which takes a reduced range, and those are multiplied by ones.
    const Vector sums = emit(group == 2 ? I::kIdVpmaddwd : I::kIdVpmaddubsw, DType::I32, factors, packed);
    if (group == 4) cc_.emit(I::kIdVpmaddwd, sums, sums, repeated(DType::I32, 0x0001'0001));
    cc_.emit(I::kIdVpaddd, total, total, sums);
    return;
  }
  const Vector held = in_register(factors);
  if (!has_masks()) cc_.vex();  // The default encoding needs AVX-512.
  cc_.emit(group == 2 ? I::kIdVpdpwssd : I::kIdVpdpbusd, total, held, packed);
}

Lanes Vectors::multiply_add_over(size_t spent, DType type, const Lanes& a, const Lanes& b, const Lanes& c) {
  if (spent == 2) {
    a.isMem() ? accumulate(type, c.as<Vector>(), b, a) : accumulate(type, c.as<Vector>(), a, b);
    return c;
  }
  const Lanes& result = spent == 0 ? a : b;
  const Lanes& factor = spent == 0 ? b : a;
  if (factor.isMem()) {
    cc_.emit(Forms{I::kIdVfmadd132ps, I::kIdVfmadd132pd}.of(type), result, in_register(c), factor);
  } else {
    cc_.emit(Forms{I::kIdVfmadd213ps, I::kIdVfmadd213pd}.of(type), result, factor, c);
  }
  return result;
}

Lanes Vectors::evens_of(const Lanes& a, const Lanes& b) {
  return emit(I::kIdVshufps, DType::I32, a, b, imm(0x88));
}

std::array<Lanes, 2> Vectors::unzip(const Lanes& a, const Lanes& b) {
  return {evens_of(a, b), emit(I::kIdVshufps, DType::I32, a, b, imm(0xdd))};
}

std::array<Lanes, 2> Vectors::zip(DType type, const Lanes& evens, const Lanes& odds) {
  return {emit(Forms{0, 0, I::kIdVunpcklps, I::kIdVunpcklpd}.of(type), type, evens, odds),
          emit(Forms{0, 0, I::kIdVunpckhps, I::kIdVunpckhpd}.of(type), type, evens, odds)};
}

Vector Vectors::shift_left(DType type, const Lanes& value, int bits) {
  return emit(element_size(type) == 8 ? I::kIdVpsllq : I::kIdVpslld, type, value, imm(bits));
}

Lanes Vectors::xor_of_three(const Vector& spent, const Lanes& a, const Lanes& b) {
  if (!has_masks()) return logic(ScalarOp::Xor, DType::I64, spent, logic(ScalarOp::Xor, DType::I64, a, b));
  constexpr int truth_table = 0x96;
  cc_.emit(I::kIdVpternlogq, spent, in_register(a), b, imm(truth_table));
  return spent;
}

Vector Vectors::high_halves(const Lanes& value) { return emit(I::kIdVpsrlq, DType::I64, value, imm(32)); }

Vector Vectors::multiply_low_halves(const Lanes& a, const Lanes& b) {
  return emit(I::kIdVpmuludq, DType::I64, a, b);
}

Lanes AvxEncoder::round(DType type, const Lanes& a, int mode) {
  const Forms forms =
      has_masks() ? Forms{I::kIdVrndscaleps, I::kIdVrndscalepd} : Forms{I::kIdVroundps, I::kIdVroundpd};
  return emit(forms.of(type), type, a, imm(mode));
}

std::optional<Lanes> AvxEncoder::convert(DType to, DType from, const Lanes& a) {
  if (!has_masks() && from == DType::I64 && to == DType::I32) {
    const Vector whole = in_register(a);
    return emit(I::kIdVshufps, to, whole.xmm(), emit(I::kIdVextractf128, to, whole, imm(1)), imm(0x88));
  }
  if (!has_masks() && (from == DType::I64 || (to == DType::I64 && is_floating(from)))) return std::nullopt;
  switch (from) {
    case DType::F32: return emit(Forms{0, I::kIdVcvtps2pd, I::kIdVcvttps2dq, I::kIdVcvttps2qq}.of(to), to, a);
    case DType::F64: return emit(Forms{I::kIdVcvtpd2ps, 0, I::kIdVcvttpd2dq, I::kIdVcvttpd2qq}.of(to), to, a);
    case DType::I32: return emit(Forms{I::kIdVcvtdq2ps, I::kIdVcvtdq2pd, 0, I::kIdVpmovsxdq}.of(to), to, a);
    default: return emit(Forms{I::kIdVcvtqq2ps, I::kIdVcvtqq2pd, I::kIdVpmovqd, 0}.of(to), to, a);
  }
}

Vector AvxEncoder::to_f16(const Lanes& a) { return emit(I::kIdVcvtps2ph, DType::F16, a, imm(0)); }

std::optional<Lanes> Vectors::native(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b,
                                     const Lanes& c) {
  const auto if_avx512 = [&](I::Id id) -> asmjit::InstId { return has_masks() ? id : I::kIdNone; };
  const auto plain = [&](Forms forms) -> std::optional<Lanes> {
    if (forms.of(type) == 0) return std::nullopt;
    return emit(forms.of(type), type, a, b);
  };
  switch (op) {
    case ScalarOp::Add: return plain({I::kIdVaddps, I::kIdVaddpd, I::kIdVpaddd, I::kIdVpaddq});
    case ScalarOp::Subtract: return plain({I::kIdVsubps, I::kIdVsubpd, I::kIdVpsubd, I::kIdVpsubq});
    case ScalarOp::Multiply:
      return plain({I::kIdVmulps, I::kIdVmulpd, I::kIdVpmulld, if_avx512(I::kIdVpmullq)});
    case ScalarOp::Divide: return plain({I::kIdVdivps, I::kIdVdivpd});
    case ScalarOp::Sqrt: return plain({I::kIdVsqrtps, I::kIdVsqrtpd});
    case ScalarOp::Min: return plain({I::kIdVminps, I::kIdVminpd, I::kIdVpminsd, if_avx512(I::kIdVpminsq)});
    case ScalarOp::Max: return plain({I::kIdVmaxps, I::kIdVmaxpd, I::kIdVpmaxsd, if_avx512(I::kIdVpmaxsq)});
    case ScalarOp::ShiftLeft: return plain({0, 0, I::kIdVpsllvd, I::kIdVpsllvq});
    case ScalarOp::ShiftRight: return plain({0, 0, I::kIdVpsrlvd, I::kIdVpsrlvq});
    case ScalarOp::ShiftRightSigned: return plain({0, 0, I::kIdVpsravd, if_avx512(I::kIdVpsravq)});
    case ScalarOp::Scale: return plain({if_avx512(I::kIdVscalefps), if_avx512(I::kIdVscalefpd)});
    case ScalarOp::Floor: return round(type, a, downwards);
    case ScalarOp::Ceil: return round(type, a, upwards);
    case ScalarOp::Trunc: return round(type, a, towards_zero);
    case ScalarOp::Round: return round(type, a, to_nearest);
    case ScalarOp::And:
    case ScalarOp::Or:
    case ScalarOp::Xor: return logic(op, type, a, b);
    case ScalarOp::Less:
    case ScalarOp::LessEqual:
    case ScalarOp::Equal:
    case ScalarOp::NotEqual: return compare(op, from, a, b);
    case ScalarOp::Select: return select(type, a, b, c);
    case ScalarOp::Convert: return convert(type, from, a);
    case ScalarOp::RoundToF16: return emit(I::kIdVcvtph2ps, type, to_f16(a));
    default: return std::nullopt;
  }
}

void Vectors::jump_if_any(const Lanes& mask, const Label& target, bool wanted) {
  const Lanes held = has_masks() ? mask : in_register(mask);
  cc_.emit(has_masks() ? I::kIdKortestw : I::kIdVptest, held, held);
  wanted ? cc_.jnz(target) : cc_.jz(target);
}

Lanes Vectors::half_of(const Lanes& value, int which) {
  const Vector whole = in_register(value);
  const Vector half = fresh(unit_.bytes / 2);
  cc_.emit(has_masks() ? I::kIdVextractf32x8 : I::kIdVextractf128, half, whole, imm(which));
  return half;
}

Lanes Vectors::swap_groups(DType type, const Lanes& value, int group) {
  constexpr int swap_halves = 0x4e;
  constexpr int swap_neighbours = 0xb1;
  const int64_t bytes = group * element_size(type);
  if (bytes < 16) return emit(I::kIdVpshufd, type, value, imm(bytes == 8 ? swap_halves : swap_neighbours));
  if (bytes_of(type) == 32) return emit(I::kIdVpermq, type, value, imm(swap_halves));
  return emit(I::kIdVshuff64x2, type, value, value, imm(bytes == 32 ? swap_halves : swap_neighbours));
}

}  // namespace rushlight::core::cpu
