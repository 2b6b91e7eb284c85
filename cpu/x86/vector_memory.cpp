#include "cpu/x86/vectors.h"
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

x86::Mem sized(x86::Mem address, int bytes) {
  address.setSize(bytes);
  return address;
}

}  // namespace

x86::Mem displaced(x86::Mem address, int64_t bytes) {
  const int64_t total = address.offset() + bytes;
  ensure(total == static_cast<int32_t>(total), "an element is out of a displacement's reach");
  address.setOffset(total);
  return address;
}

/// One lane at a time, which is no slower than a gather instruction and works for every size.
x86::Vec Vectors::gather_elements(const Addresses& addresses, int size, int count) {
  const x86::Vec result = fresh(lanes_ * size);
  const int per_piece = piece_bytes / size;
  for (int start = 0; start < count; start += per_piece) {
    // Writing the lowest piece clears the others.
    const x86::Xmm piece = cc_.newXmm();
    for (int lane = start; lane < std::min(start + per_piece, count); ++lane) {
      const x86::Mem element = sized(addresses(lane), size);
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

/// The elements side by side, each still `size` bytes.
x86::Vec Vectors::load_elements(const x86::Mem& first, int size, int64_t stride, int count) {
  const int bytes = lanes_ * size;
  const x86::Vec result = fresh(bytes);
  if (stride == 0 || count == 1) {
    cc_.emit(by_size(size, I::kIdVpbroadcastb, I::kIdVpbroadcastw, I::kIdVpbroadcastd, I::kIdVpbroadcastq),
             result, sized(first, size));
  } else if (stride == 1 && count == lanes_) {
    cc_.emit(whole_move(bytes), result, sized(first, bytes));
  } else if (stride == 1 && has_masks()) {
    const x86::KReg mask = mask_register((1U << count) - 1);
    cc_.k(mask).z().emit(masked_move(size), result, sized(first, std::max(bytes, piece_bytes)));
  } else if (stride == 1 && size >= 4) {
    std::array<uint8_t, 32> wanted{};
    std::fill_n(wanted.begin(), count * size, 0xff);
    cc_.emit(I::kIdVmaskmovps, result, in_register(pooled(wanted.data(), bytes)), sized(first, bytes));
  } else {
    return gather_elements([&](int lane) { return displaced(first, lane * stride * size); }, size, count);
  }
  return result;
}

Lanes Vectors::load(const x86::Mem& first, DType dtype, int64_t stride, int count) {
  return decode(load_elements(first, static_cast<int>(element_size(dtype)), stride, count), dtype);
}

Lanes Vectors::load_each(const Addresses& addresses, DType dtype, int count) {
  return decode(gather_elements(addresses, static_cast<int>(element_size(dtype)), count), dtype);
}

Lanes Vectors::decode(const x86::Vec& raw, DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return compare(ScalarOp::NotEqual, DType::I32, emit(I::kIdVpmovzxbd, DType::I32, raw),
                     constant(DType::I32, 0));
    case DType::U8: return emit(I::kIdVpmovzxbd, DType::I32, raw);
    case DType::I8: return emit(I::kIdVpmovsxbd, DType::I32, raw);
    case DType::I16: return emit(I::kIdVpmovsxwd, DType::I32, raw);
    case DType::F16: return emit(I::kIdVcvtph2ps, DType::F32, raw);
    case DType::BF16: return emit(I::kIdVpslld, DType::F32, emit(I::kIdVpmovzxwd, DType::I32, raw), imm(16));
    default: return raw;
  }
}

/// Stores the low `size` bytes of each lane.
void Vectors::scatter_elements(const x86::Mem& first, int size, int64_t stride, int count,
                               const x86::Vec& value, int lane_size) {
  const int per_piece = piece_bytes / lane_size;
  for (int start = 0; start < count; start += per_piece) {
    const x86::Xmm piece = start == 0 ? value.xmm() : cc_.newXmm();
    if (start > 0)
      cc_.emit(has_masks() ? I::kIdVextractf32x4 : I::kIdVextractf128, piece, value, imm(start / per_piece));
    if (stride == 1 && size == lane_size && start + per_piece <= count) {
      cc_.vmovups(sized(displaced(first, int64_t{start} * size), piece_bytes), piece);
      continue;
    }
    for (int lane = start; lane < std::min(start + per_piece, count); ++lane) {
      const x86::Mem element = sized(displaced(first, lane * stride * size), size);
      if (lane == start && size >= 4) {
        cc_.emit(whole_move(size), element, piece);
      } else {
        cc_.emit(by_size(size, I::kIdVpextrb, I::kIdVpextrw, I::kIdVpextrd, I::kIdVpextrq), element, piece,
                 imm((lane - start) * lane_size / size));
      }
    }
  }
}

void Vectors::store_elements(const x86::Mem& first, int size, int64_t stride, int count,
                             const x86::Vec& value, int lane_size) {
  const int bytes = lanes_ * size;
  if (stride == 1 && has_masks() && lane_size > size) {
    const x86::Vec narrow =
        emit(size == 1 ? I::kIdVpmovdb : I::kIdVpmovdw, size == 1 ? DType::I8 : DType::I16, value);
    store_elements(first, size, stride, count, narrow, size);
  } else if (stride == 1 && lane_size == size && count == lanes_) {
    cc_.emit(whole_move(bytes), sized(first, bytes), value);
  } else if (stride == 1 && has_masks() && count > 1) {
    const x86::KReg mask = mask_register((1U << count) - 1);
    cc_.k(mask).emit(masked_move(size), sized(first, std::max(bytes, piece_bytes)), value);
  } else {
    scatter_elements(first, size, stride, count, value, lane_size);
  }
}

void Vectors::store(const x86::Mem& first, DType dtype, int64_t stride, int count, const Lanes& value) {
  const auto size = static_cast<int>(element_size(dtype));
  Lanes held = value;
  if (dtype == DType::Bool)
    held = select(DType::I32, constant(DType::I32, 1), constant(DType::I32, 0), value);
  if (dtype == DType::BF16) held = emit(I::kIdVpsrld, DType::I32, value, imm(16));
  if (dtype == DType::F16) held = to_f16(value);
  store_elements(first, size, stride, count, in_register(held),
                 dtype == DType::F16 ? size : std::max(size, 4));
}

}  // namespace rushlight::core::cpu
