#include "cpu/vectors.h"
#include "runtime/support/error.h"

// The loads and stores of Vectors. None touches a byte outside the elements that it is asked for.

namespace rushlight::core::cpu {
namespace {

namespace I = x86::Inst;
using asmjit::imm;

constexpr int piece_bytes = 16;

asmjit::InstId by_size(int size, I::Id byte, I::Id word, I::Id dword, I::Id qword) {
  return size == 1 ? byte : size == 2 ? word : size == 4 ? dword : qword;
}

asmjit::InstId masked_move(int size) {
  return by_size(size, I::kIdVmovdqu8, I::kIdVmovdqu16, I::kIdVmovups, I::kIdVmovupd);
}

asmjit::InstId whole_move(int bytes) {
  return bytes >= piece_bytes ? I::kIdVmovups : bytes == 8 ? I::kIdVmovq : I::kIdVmovd;
}

/// The size of a part of a vector that can move without a mask, or else 0. That is faster, above all where a
/// load waits for a store, which cannot be forwarded through a mask.
int bytes_of_plain_move(const Count& count, int size) {
  const int64_t bytes = count.actual ? 0 : count.most * size;
  return bytes == 8 || bytes == 16 || bytes == 32 ? static_cast<int>(bytes) : 0;
}

/// Loading it clears the rest of the register.
Vector low_part(const Vector& whole, int bytes) {
  return bytes > piece_bytes ? Vector(whole.ymm()) : Vector(whole.xmm());
}

/// The size in bytes of a lane that has been converted for storing.
int encoded_size(DType dtype) {
  return dtype == DType::F16 ? 2 : std::max(static_cast<int>(element_size(dtype)), 4);
}

}  // namespace

x86::KReg AvxEncoder::mask_register(const Count& count) {
  const Word bits = cc_.newUInt32();
  const x86::KReg mask = cc_.newKw();
  cc_.mov(bits, count.actual ? ~0U : (1U << count.most) - 1);
  // Every processor with AVX-512 has BMI2.
  if (count.actual) cc_.bzhi(bits, bits, count.actual->r32());
  cc_.kmovw(mask, bits);
  return mask;
}

Address AvxEncoder::leading_ones(const Count& count, int size, int bytes) {
  constexpr int half = 32;
  std::array<uint8_t, size_t{2} * half> data{};
  std::fill_n(data.begin(), count.actual ? half : count.most * size, 0xff);
  if (!count.actual) return pooled(data.data(), bytes);
  const Word start = cc_.newUIntPtr();
  const Word back = cc_.newInt64();
  cc_.lea(start, pooled(data.data(), data.size()));
  cc_.imul(back, *count.actual, -size);
  return x86::ptr(start, back, 0, half, bytes);
}

Lanes Vectors::first_lanes(const Count& count) {
  if (has_masks()) return mask_register(count);
  return leading_ones(count, static_cast<int>(element_size(mask_type())), unit_.bytes);
}

/// One lane at a time, which is no slower than a gather instruction and works for every size.
Vector AvxEncoder::gather_elements(const Addresses& addresses, int size, int count) {
  const Vector result = fresh(lanes_ * size);
  const int per_piece = piece_bytes / size;
  for (int start = 0; start < count; start += per_piece) {
    // Writing the lowest piece clears the others.
    const x86::Xmm piece = cc_.newXmm();
    for (int lane = start; lane < std::min(start + per_piece, count); ++lane) {
      const Address element = sized(addresses(lane), size);
      if (lane == start && size >= 4) {
        cc_.emit(whole_move(size), piece, element);
        continue;
      }
      if (lane == start) cc_.vxorps(piece, piece, piece);
      cc_.emit(by_size(size, I::kIdVpinsrb, I::kIdVpinsrw, I::kIdVpinsrd, I::kIdVpinsrq), piece, piece,
               element, imm(lane - start));
    }
    if (start == 0) {
      cc_.vmovups(result.xmm(), piece);
    } else {
      cc_.emit(has_masks() ? I::kIdVinsertf32x4 : I::kIdVinsertf128, result, result, piece,
               imm(start / per_piece));
    }
  }
  return result;
}

/// Loads the elements into adjacent lanes of `size` bytes, without widening them.
Vector AvxEncoder::load_elements(const Address& first, int size, int64_t stride, const Count& count) {
  const int bytes = lanes_ * size;
  const Vector result = fresh(bytes);
  if (stride == 0 || count.most == 1) {
    cc_.emit(by_size(size, I::kIdVpbroadcastb, I::kIdVpbroadcastw, I::kIdVpbroadcastd, I::kIdVpbroadcastq),
             result, sized(first, size));
  } else if (stride == 1 && !count.actual && count.most == lanes_) {
    cc_.emit(whole_move(bytes), result, sized(first, bytes));
  } else if (const int part = stride == 1 ? bytes_of_plain_move(count, size) : 0) {
    cc_.emit(whole_move(part), low_part(result, part), sized(first, part));
  } else if (stride == 1 && has_masks()) {
    const x86::KReg mask = mask_register(count);
    cc_.k(mask).z().emit(masked_move(size), result, sized(first, std::max(bytes, piece_bytes)));
  } else if (stride == 1 && size >= 4) {
    cc_.emit(I::kIdVmaskmovps, result, in_register(leading_ones(count, size, bytes)), sized(first, bytes));
  } else {
    ensure(!count.actual, "scattered elements cannot be masked");
    return gather_elements([&](int lane) { return displaced(first, lane * stride * size); }, size,
                           static_cast<int>(count.most));
  }
  return result;
}

Lanes Vectors::load(const Address& first, DType dtype, int64_t stride, const Count& count) {
  // Widening straight from memory saves an instruction.
  if (element_size(dtype) < 4 && stride == 1 && !count.actual && count.most == lanes_)
    return decode(sized(first, lanes_ * static_cast<int>(element_size(dtype))), dtype);
  return decode(load_elements(first, static_cast<int>(element_size(dtype)), stride, count), dtype);
}

Lanes Vectors::load_factor(const Address& element, DType type) { return load(element, type, 0, lanes_); }

Lanes Vectors::load_groups(const Address& first, DType dtype, int64_t group) {
  const int bytes = lanes_ * static_cast<int>(element_size(dtype) * group);
  const Vector result = fresh(DType::I32);
  const I::Id widening = dtype == DType::I8 ? I::kIdVpmovsxbw : I::kIdVpmovzxbw;
  cc_.emit(bytes == bytes_of(DType::I32) ? I::kIdVmovups : widening, result, sized(first, bytes));
  return result;
}

Vector Vectors::load_four_factors(const Address& first) {
  const Vector four = fresh(DType::F32);
  cc_.emit(has_masks() ? I::kIdVbroadcastf32x4 : I::kIdVbroadcastf128, four, sized(first, piece_bytes));
  return four;
}

Lanes Vectors::factor_among(const Vector& four, int index) {
  constexpr int for_every_lane = 0x55;
  return emit(I::kIdVshufps, DType::F32, four, four, imm(index * for_every_lane));
}

Lanes Vectors::in_memory(const Address& first, DType type) const { return sized(first, bytes_of(type)); }

bool Vectors::can_mask(VectorUnit unit, DType dtype, int64_t stride) {
  return stride == 0 || (stride == 1 && (unit.bytes == avx512.bytes || element_size(dtype) >= 4));
}

Lanes Vectors::load_each(const Addresses& addresses, DType dtype, int count) {
  return decode(gather_elements(addresses, static_cast<int>(element_size(dtype)), count), dtype);
}

Lanes AvxEncoder::decode(const Lanes& raw, DType dtype) {
  const auto widened = [&](I::Id id) {
    const Vector wide = fresh(DType::I32);
    cc_.emit(id, wide, raw);
    return wide;
  };
  switch (dtype) {
    case DType::Bool:
      return compare(ScalarOp::NotEqual, DType::I32, widened(I::kIdVpmovzxbd), repeated(DType::I32, 0));
    case DType::U8: return widened(I::kIdVpmovzxbd);
    case DType::I8: return widened(I::kIdVpmovsxbd);
    case DType::I16: return widened(I::kIdVpmovsxwd);
    case DType::F16: return widened(I::kIdVcvtph2ps);
    case DType::BF16: return emit(I::kIdVpslld, DType::F32, widened(I::kIdVpmovzxwd), imm(16));
    default: return raw;
  }
}

/// Puts the low `size` bytes of the 32-bit lanes side by side.
Vector AvxEncoder::narrow_lanes(const Vector& value, int size) {
  if (has_masks())
    return emit(size == 1 ? I::kIdVpmovdb : I::kIdVpmovdw, size == 1 ? DType::I8 : DType::I16, value);
  std::array<uint8_t, size_t{2} * piece_bytes> order{};
  for (int byte = 0; byte < 4 * size; ++byte)
    order.at(byte) = order.at(piece_bytes + byte) = byte / size * 4 + byte % size;
  const Vector pieces = emit(I::kIdVpshufb, DType::I32, value, pooled(order.data(), bytes_of(DType::I32)));
  if (bytes_of(DType::I32) == piece_bytes) return pieces;
  const x86::Xmm joined = cc_.newXmm();
  cc_.vextractf128(joined, pieces.ymm(), imm(1));
  cc_.emit(size == 1 ? I::kIdVpunpckldq : I::kIdVpunpcklqdq, joined, pieces.xmm(), joined);
  return joined;
}

/// Stores the low `size` bytes of each lane.
void AvxEncoder::scatter_elements(const Addresses& addresses, bool are_adjacent, int size, int count,
                                  const Vector& value, int lane_size) {
  const int per_piece = piece_bytes / lane_size;
  for (int start = 0; start < count; start += per_piece) {
    const x86::Xmm piece = start == 0 ? value.xmm() : cc_.newXmm();
    if (start > 0)
      cc_.emit(has_masks() ? I::kIdVextractf32x4 : I::kIdVextractf128, piece, value, imm(start / per_piece));
    if (are_adjacent && size == lane_size && start + per_piece <= count) {
      cc_.vmovups(sized(addresses(start), piece_bytes), piece);
      continue;
    }
    for (int lane = start; lane < std::min(start + per_piece, count); ++lane) {
      const Address element = sized(addresses(lane), size);
      if (lane == start && size >= 4) {
        cc_.emit(whole_move(size), element, piece);
      } else {
        cc_.emit(by_size(size, I::kIdVpextrb, I::kIdVpextrw, I::kIdVpextrd, I::kIdVpextrq), element, piece,
                 imm((lane - start) * lane_size / size));
      }
    }
  }
}

void AvxEncoder::store_elements(const Address& first, int size, int64_t stride, const Count& count,
                                const Vector& value, int lane_size) {
  const int bytes = lanes_ * size;
  if (stride == 1 && lane_size > size && (has_masks() || count.most > 2)) {
    store_elements(first, size, stride, count, narrow_lanes(value, size), size);
  } else if (stride == 1 && lane_size == size && !count.actual && count.most == lanes_) {
    cc_.emit(whole_move(bytes), sized(first, bytes), value);
  } else if (const int part = stride == 1 && lane_size == size ? bytes_of_plain_move(count, size) : 0) {
    cc_.emit(whole_move(part), sized(first, part), low_part(value, part));
  } else if (stride == 1 && has_masks() && count.most > 1) {
    const x86::KReg mask = mask_register(count);
    cc_.k(mask).emit(masked_move(size), sized(first, std::max(bytes, piece_bytes)), value);
  } else if (count.actual) {
    ensure(stride == 1 && size >= 4, "scattered elements cannot be masked");
    cc_.emit(I::kIdVmaskmovps, sized(first, bytes), in_register(leading_ones(count, size, bytes)), value);
  } else {
    scatter_elements([&](int lane) { return displaced(first, lane * stride * size); }, stride == 1, size,
                     static_cast<int>(count.most), value, lane_size);
  }
}

Vector AvxEncoder::encode(const Lanes& value, DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return in_register(select(DType::I32, repeated(DType::I32, 1), repeated(DType::I32, 0), value));
    case DType::BF16: return emit(I::kIdVpsrld, DType::I32, value, imm(16));
    case DType::F16: return to_f16(value);
    default: return in_register(value);
  }
}

void Vectors::store(const Address& first, DType dtype, int64_t stride, const Count& count,
                    const Lanes& value) {
  store_elements(first, static_cast<int>(element_size(dtype)), stride, count, encode(value, dtype),
                 encoded_size(dtype));
}

void Vectors::store_each(const Addresses& addresses, DType dtype, int count, const Lanes& value) {
  scatter_elements(addresses, false, static_cast<int>(element_size(dtype)), count, encode(value, dtype),
                   encoded_size(dtype));
}

}  // namespace rushlight::core::cpu
