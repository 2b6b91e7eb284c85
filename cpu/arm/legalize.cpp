#include "cpu/arm/legalize.h"

namespace rushlight::core::cpu {
namespace {

using I = a64::Inst;

constexpr Word scratch = a64::x29;
/// Any call may overwrite x16, so it is free to use just before one.
constexpr Word call_target = a64::x16;
/// An addition takes 12 bits, shifted by 0 or 12. A load or store takes 12 bits times its size.
constexpr int64_t field = 1 << 12;

bool fits_scaled(int64_t offset, int size) {
  return offset >= 0 && offset % size == 0 && offset < field * size;
}
bool fits_unscaled(int64_t offset) { return offset >= -256 && offset < 256; }

void add_to_scratch(Compiler& cc, const Word& base, int64_t bytes) {
  if (std::abs(bytes) >= field * field) {
    cc.mov(scratch, bytes);
    cc.add(scratch, base, scratch);
    return;
  }
  Word from = base;
  for (const int64_t part : {std::abs(bytes) / field * field, std::abs(bytes) % field}) {
    if (part != 0) cc.emit(bytes < 0 ? I::kIdSub : I::kIdAdd, scratch, std::exchange(from, scratch), part);
  }
}

Address in_reach(Compiler& cc, Address address, int size, bool may_be_unscaled) {
  const int64_t offset = address.offset();
  const auto fits = [&](int64_t bytes) {
    if (address.hasIndex()) return bytes == 0;
    return fits_scaled(bytes, size) || (may_be_unscaled && fits_unscaled(bytes));
  };
  if (fits(offset)) return address;
  const int64_t kept = fits(offset & (field - 1)) ? offset & (field - 1) : 0;
  add_to_scratch(cc, address.baseReg().as<Word>(), offset - kept);
  address.setBase(scratch);
  address.setOffset(kept);
  return address;
}

/// PRFM PLDL1KEEP.
uint32_t encode_prefetch(const Address& address) {
  if (address.hasIndex()) return 0xf8a06800 | address.indexId() << 16 | address.baseId() << 5;
  return 0xf9800000 | static_cast<uint32_t>(address.offset() / 8) << 10 | address.baseId() << 5;
}

void legalize(Compiler& cc, asmjit::InstNode& instruction) {
  cc.setCursor(instruction.prev());
  if (instruction.id() == I::kIdBlr && instruction.op(0).isImm()) {
    cc.emit(I::kIdMov, call_target, instruction.op(0));
    instruction.setOp(0, call_target);
  }
  if (instruction.opCount() != 2 || !instruction.op(1).isMem()) return;
  const Address address = instruction.op(1).as<Address>();
  if (!address.hasBaseReg() || address.isPreOrPost()) return;
  const bool is_prefetch = instruction.id() == prefetch_stand_in;
  const Address near = in_reach(cc, address, static_cast<int>(instruction.op(0).size()), !is_prefetch);
  instruction.setOp(1, near);
  if (!is_prefetch) return;
  cc.embedUInt32(encode_prefetch(near));
  cc.removeNode(&instruction);
}

}  // namespace

void legalize(Compiler& compiler) {
  for (asmjit::BaseNode* next = compiler.firstNode(); next != nullptr;) {
    asmjit::BaseNode* node = std::exchange(next, next->next());
    if (node->isInst()) legalize(compiler, *node->as<asmjit::InstNode>());
  }
}

}  // namespace rushlight::core::cpu
