#include "cpu/x86/philox_emitter.h"

#include "runtime/kernel/philox.h"
#include "runtime/kernel/sampler.h"

namespace rushlight::core::cpu {
namespace {

/// Each word lies in the low half of a 64-bit lane, where the widening multiply wants it. Whatever
/// is in the high half does no harm, so no round spends an instruction on packing.
using Blocks = std::array<Lanes, 4>;
using RoundKey = std::array<Lanes, 2>;

class PhiloxEmitter {
 public:
  PhiloxEmitter(x86::Compiler& compiler, VectorUnit unit)
      : cc_(compiler), unit_(unit), wide_(compiler, unit, unit.lanes(DType::I64)) {}

  void emit() {
    const std::vector<x86::Gp> arguments =
        begin_function(cc_, unit_, asmjit::FuncSignatureT<void, void*, uint64_t, uint64_t, uint64_t>());
    const x86::Gp& planes = arguments[0];
    const x86::Gp& blocks_left = arguments[3];
    const std::vector<RoundKey> keys = round_keys(wide_.ramp(arguments[1], 0, 0));
    const x86::Vec counter = wide_.variable(DType::I64, wide_.ramp(arguments[2], 0, 2));
    const int per_trip = unit_.lanes(DType::I32);

    const asmjit::Label again = cc_.newLabel();
    cc_.bind(again);
    Blocks even = start(counter);
    Blocks odd = start(with(ScalarOp::Add, counter, 1));
    for (const RoundKey& key : keys) {
      even = round(even, key);
      odd = round(odd, key);
    }
    for (size_t word = 0; word < 4; ++word) {
      const Lanes packed = wide_.apply(ScalarOp::Or, DType::I64, with(ScalarOp::And, even[word], 0xffffffff),
                                       with(ScalarOp::ShiftLeft, odd[word], 32));
      wide_.store(x86::ptr(planes, static_cast<int>(word * Sampler::plane_size * sizeof(uint32_t))),
                  DType::I64, 1, wide_.lanes(), packed);
    }
    wide_.assign(counter, with(ScalarOp::Add, counter, per_trip));
    cc_.add(planes, unit_.bytes);
    cc_.sub(blocks_left, per_trip);
    cc_.jg(again);
    cc_.endFunc();
  }

 private:
  Lanes with(ScalarOp op, const Lanes& value, uint64_t constant) {
    return wide_.apply(op, DType::I64, value, wide_.constant(DType::I64, constant));
  }

  std::vector<RoundKey> round_keys(const Lanes& seed) {
    std::vector<RoundKey> keys{{seed, wide_.high_halves(seed)}};
    while (keys.size() < philox::rounds) {
      keys.push_back({with(ScalarOp::Add, keys.back()[0], philox::key_steps[0]),
                      with(ScalarOp::Add, keys.back()[1], philox::key_steps[1])});
    }
    return keys;
  }

  Blocks start(const Lanes& counter) {
    return {counter, wide_.high_halves(counter), wide_.constant(DType::I64, 0),
            wide_.constant(DType::I64, 0)};
  }

  Blocks round(const Blocks& words, const RoundKey& key) {
    const Lanes first =
        wide_.multiply_low_halves(words[0], wide_.constant(DType::I64, philox::multipliers[0]));
    const Lanes second =
        wide_.multiply_low_halves(words[2], wide_.constant(DType::I64, philox::multipliers[1]));
    return {mix(second, words[1], key[0]), second, mix(first, words[3], key[1]), first};
  }

  Lanes mix(const Lanes& product, const Lanes& word, const Lanes& key) {
    const x86::Vec high = wide_.high_halves(product);
    if (unit_.bytes != avx512.bytes)
      return wide_.apply(ScalarOp::Xor, DType::I64, high, wide_.apply(ScalarOp::Xor, DType::I64, key, word));
    constexpr int xor_of_three = 0x96;
    cc_.emit(x86::Inst::kIdVpternlogq, high, key, word, asmjit::imm(xor_of_three));
    return high;
  }

  x86::Compiler& cc_;
  VectorUnit unit_;
  Vectors wide_;
};

}  // namespace

void emit_philox(x86::Compiler& compiler, VectorUnit unit) { PhiloxEmitter(compiler, unit).emit(); }

}  // namespace rushlight::core::cpu
