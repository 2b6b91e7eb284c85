#include "cpu/vectors.h"

#include <cmath>
#include <cstring>

namespace rushlight::core::cpu {
namespace {

using I = a64::Inst;
using asmjit::imm;

/// The lane size for bitwise instructions, which exist only for byte lanes.
constexpr int bitwise = 1;

}  // namespace

Vector NeonEncoder::whole(const Vector& value, int size) {
  return size == 1 ? value.b16() : size == 2 ? value.h8() : size == 4 ? value.s4() : value.d2();
}

Vector NeonEncoder::lower(const Vector& value, int size) {
  return size == 1 ? value.b8() : size == 2 ? value.h4() : value.s2();
}

Vector NeonEncoder::first_of(const Vector& value, int size) {
  switch (size) {
    case 1: return value.b();
    case 2: return value.h();
    case 4: return value.s();
    case 8: return value.d();
    default: return value.q();
  }
}

Vector NeonEncoder::in_register(const Lanes& value) {
  return value.isMem() ? copy_of(value) : value.as<Vector>();
}

Vector NeonEncoder::copy_of(const Lanes& value) {
  if (value.isMem()) return load_bytes(value.as<Address>(), neon.bytes);
  return emit(I::kIdMov_v, bitwise, value);
}

void Vectors::assign(const Vector& variable, const Lanes& value) {
  value.isMem() ? cc_.ldr(variable.q(), value.as<Address>())
                : cc_.mov(variable.b16(), value.as<Vector>().b16());
}

Address NeonEncoder::pooled(const void* data) {
  return cc_.newConst(asmjit::ConstPoolScope::kLocal, data, neon.bytes);
}

Address NeonEncoder::repeated(DType type, uint64_t bits) {
  std::array<std::byte, neon.bytes> data{};
  for (int start = 0; start < neon.bytes; start += size_of(type))
    std::memcpy(&data[start], &bits, size_of(type));
  return pooled(data.data());
}

Lanes Vectors::ramp(const Word& start, int64_t offset, int64_t step) {
  const Vector starts = fresh();
  cc_.dup(starts.d2(), start);
  return emit(I::kIdAdd_v, 8, starts, pooled(std::array{offset, offset + step}.data()));
}

Lanes Vectors::first_lanes(const Count& count) {
  std::array<uint8_t, neon.bytes> data{};
  for (int byte = 0; byte < neon.bytes; ++byte) {
    const int lane = byte / mask_size();
    data[byte] = count.actual ? lane : lane < count.most ? 0xff : 0;
  }
  if (!count.actual) return pooled(data.data());
  const Vector counts = fresh();
  cc_.dup(counts.b16(), count.actual->w());
  return emit(I::kIdCmhi_v, 1, counts, pooled(data.data()));
}

Vector NeonEncoder::emit(asmjit::InstId id, int size, const Lanes& a, const Lanes& b) {
  const Vector first = whole(in_register(a), size);
  const Lanes second = b.isRegOrMem() ? Lanes(whole(in_register(b), size)) : b;
  const Vector result = fresh();
  cc_.emit(id, whole(result, size), first, second);
  return result;
}

Vector NeonEncoder::widen(asmjit::InstId id, int size, const Lanes& a) {
  const Vector result = fresh();
  cc_.emit(id, whole(result, 2 * size), lower(in_register(a), size));
  return result;
}

Vector NeonEncoder::narrow(asmjit::InstId id, int size, const Lanes& a) {
  const Vector result = fresh();
  cc_.emit(id, lower(result, size), whole(in_register(a), 2 * size));
  return result;
}

Vector NeonEncoder::compare(ScalarOp op, DType type, const Lanes& a, const Lanes& b) {
  const auto by = [&](I::Id of_floats, I::Id of_integers) {
    return emit(is_floating(type) ? of_floats : of_integers, size_of(type), b, a);
  };
  if (op == ScalarOp::Less) return by(I::kIdFcmgt_v, I::kIdCmgt_v);
  if (op == ScalarOp::LessEqual) return by(I::kIdFcmge_v, I::kIdCmge_v);
  const Vector equal = by(I::kIdFcmeq_v, I::kIdCmeq_v);
  return op == ScalarOp::Equal ? equal : emit(I::kIdMvn_v, bitwise, equal);
}

Vector NeonEncoder::blend(const Lanes& a, const Lanes& b, const Lanes& mask) {
  const Vector result = copy_of(mask);
  cc_.bsl(result.b16(), in_register(a).b16(), in_register(b).b16());
  return result;
}

Lanes NeonEncoder::resize_mask(const Lanes& mask, int from_size, int to_size) {
  if (from_size == to_size) return mask;
  return from_size < to_size ? widen(I::kIdSxtl_v, from_size, mask) : narrow(I::kIdXtn_v, to_size, mask);
}

/// The instructions read only a count's lowest byte, and shift right if that is negative.
Vector NeonEncoder::shift(ScalarOp op, DType type, const Lanes& a, const Lanes& counts) {
  const int size = size_of(type);
  const Vector width = in_register(repeated(type, size * uint64_t{8}));
  const Vector asked = in_register(counts);
  const Vector bounded = blend(asked, width, emit(I::kIdCmhi_v, size, width, asked));
  return emit(op == ScalarOp::ShiftRightSigned ? I::kIdSshl_v : I::kIdUshl_v, size, a,
              op == ScalarOp::ShiftLeft ? bounded : emit(I::kIdNeg_v, size, bounded));
}

/// Truncate must give the smallest integer for NaN and on overflow. The instruction does so only for negative
/// overflow: it saturates, and gives 0 for NaN.
Vector NeonEncoder::truncate(DType to, DType from, const Lanes& a) {
  if (size_of(from) < size_of(to)) return truncate(to, DType::F64, widen(I::kIdFcvtl_v, 4, a));
  const int size = size_of(from);
  const Vector value = in_register(a);
  const Address limit = repeated(from, float_bits(from, std::ldexp(1, 8 * size_of(to) - 1)));
  const Vector result =
      blend(emit(I::kIdFcvtzs_v, size, value), repeated(from, uint64_t{1} << (8 * size - 1)),
            compare(ScalarOp::Less, from, value, limit));
  return size > size_of(to) ? narrow(I::kIdSqxtn_v, 4, result) : result;
}

std::optional<Lanes> NeonEncoder::convert(DType to, DType from, const Lanes& a) {
  const bool widens = size_of(from) < size_of(to);
  if (is_floating(from) && is_floating(to))
    return widens ? widen(I::kIdFcvtl_v, 4, a) : narrow(I::kIdFcvtn_v, 4, a);
  if (is_floating(from)) return truncate(to, from, a);
  if (!is_floating(to)) return widens ? widen(I::kIdSxtl_v, 4, a) : narrow(I::kIdXtn_v, 4, a);
  // Converting by way of float64 would round twice.
  if (size_of(from) > size_of(to)) return std::nullopt;
  return emit(I::kIdScvtf_v, size_of(to), widens ? Lanes(widen(I::kIdSxtl_v, 4, a)) : a);
}

/// FMIN and FMAX are of no use: they treat NaN and the two zeros in another way than Min and Max.
std::optional<Lanes> Vectors::native(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b,
                                     const Lanes& c) {
  const auto plain = [&](I::Id of_floats, I::Id of_i32 = I::kIdNone,
                         I::Id of_i64 = I::kIdNone) -> std::optional<Lanes> {
    const I::Id id = is_floating(type) ? of_floats : type == DType::I32 ? of_i32 : of_i64;
    if (id == I::kIdNone) return std::nullopt;
    return emit(id, size_of(type), a, b);
  };
  switch (op) {
    case ScalarOp::Add: return plain(I::kIdFadd_v, I::kIdAdd_v, I::kIdAdd_v);
    case ScalarOp::Subtract: return plain(I::kIdFsub_v, I::kIdSub_v, I::kIdSub_v);
    case ScalarOp::Multiply: return plain(I::kIdFmul_v, I::kIdMul_v);
    case ScalarOp::Divide: return plain(I::kIdFdiv_v);
    case ScalarOp::Sqrt: return plain(I::kIdFsqrt_v);
    case ScalarOp::Min: return plain(I::kIdNone, I::kIdSmin_v);
    case ScalarOp::Max: return plain(I::kIdNone, I::kIdSmax_v);
    case ScalarOp::Floor: return plain(I::kIdFrintm_v);
    case ScalarOp::Ceil: return plain(I::kIdFrintp_v);
    case ScalarOp::Trunc: return plain(I::kIdFrintz_v);
    case ScalarOp::Round: return plain(I::kIdFrintn_v);
    case ScalarOp::And: return emit(I::kIdAnd_v, bitwise, a, b);
    case ScalarOp::Or: return emit(I::kIdOrr_v, bitwise, a, b);
    case ScalarOp::Xor: return emit(I::kIdEor_v, bitwise, a, b);
    case ScalarOp::ShiftLeft:
    case ScalarOp::ShiftRight:
    case ScalarOp::ShiftRightSigned: return shift(op, type, a, b);
    case ScalarOp::Less:
    case ScalarOp::LessEqual:
    case ScalarOp::Equal:
    case ScalarOp::NotEqual: return resize_mask(compare(op, from, a, b), size_of(from), mask_size());
    case ScalarOp::Select: return blend(a, b, resize_mask(c, mask_size(), size_of(type)));
    case ScalarOp::Convert: return convert(type, from, a);
    case ScalarOp::RoundToF16: return decode(encode(a, DType::F16), DType::F16);
    default: return std::nullopt;
  }
}

/// A factor from `load_factor` names its lane, and so selects the multiplication by element.
void Vectors::accumulate(DType type, const Vector& total, const Lanes& a, const Lanes& b) {
  const int size = size_of(type);
  const Vector factor = in_register(a);
  cc_.fmla(whole(total, size), whole(in_register(b), size),
           factor.hasElementIndex() ? factor : whole(factor, size));
}

/// Only the addend can be overwritten.
Lanes Vectors::multiply_add_over(size_t spent, DType type, const Lanes& a, const Lanes& b, const Lanes& c) {
  const Vector total = spent == 2 ? c.as<Vector>() : copy_of(c);
  accumulate(type, total, a, b);
  return total;
}

Lanes Vectors::evens_of(const Lanes& a, const Lanes& b) {
  return lanes_ == 2 ? unzip(a, b)[0] : emit(I::kIdUzp1_v, 4, a, b);
}

std::array<Lanes, 2> Vectors::unzip(const Lanes& a, const Lanes& b) {
  if (lanes_ == 2) return zip(DType::I32, a, b);
  return {emit(I::kIdUzp1_v, 4, a, b), emit(I::kIdUzp2_v, 4, a, b)};
}

std::array<Lanes, 2> Vectors::zip(DType type, const Lanes& evens, const Lanes& odds) {
  const Vector low = emit(I::kIdZip1_v, size_of(type), evens, odds);
  if (lanes_ * size_of(type) < neon.bytes) return {low, half_of(low, 1)};
  return {low, emit(I::kIdZip2_v, size_of(type), evens, odds)};
}

Vector Vectors::shift_left(DType type, const Lanes& value, int bits) {
  return emit(I::kIdShl_v, size_of(type), value, imm(bits));
}

Lanes Vectors::xor_of_three(const Vector& spent, const Lanes& a, const Lanes& b) {
  return emit(I::kIdEor_v, bitwise, spent, emit(I::kIdEor_v, bitwise, a, b));
}

Vector Vectors::high_halves(const Lanes& value) { return emit(I::kIdUshr_v, 8, value, imm(32)); }

Vector Vectors::multiply_low_halves(const Lanes& a, const Lanes& b) {
  const Vector result = fresh();
  cc_.umull(result.d2(), narrow(I::kIdXtn_v, 4, a).s2(), narrow(I::kIdXtn_v, 4, b).s2());
  return result;
}

void Vectors::jump_if_any(const Lanes& mask, const Label& target, bool wanted) {
  const Word bits = cc_.newInt64();
  cc_.fmov(bits, narrow(I::kIdXtn_v, 2, mask).d());
  wanted ? cc_.cbnz(bits, target) : cc_.cbz(bits, target);
}

Lanes Vectors::half_of(const Lanes& value, int which) {
  return which == 0 ? value : emit(I::kIdZip2_v, 8, value, value);
}

Lanes Vectors::swap_groups(DType type, const Lanes& value, int group) {
  if (group * size_of(type) == 4) return emit(I::kIdRev64_v, 4, value);
  const Vector held = in_register(value).b16();
  const Vector result = fresh();
  cc_.ext(result.b16(), held, held, 8);
  return result;
}

}  // namespace rushlight::core::cpu
