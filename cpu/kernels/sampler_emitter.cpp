#include "cpu/kernels/sampler_emitter.h"

#include "cpu/kernels/body_emitter.h"
#include "runtime/kernel/philox.h"

namespace rushlight::core::cpu {
namespace {

/// Both stages are long chains of dependent instructions, so as many run side by side as fit the registers.
int ways_of(VectorUnit unit) { return unit.registers / 8; }

/// Each word lies in the low half of a 64-bit lane, where the widening multiply wants it. Whatever
/// is in the high half does no harm, so no round spends an instruction on packing.
using Blocks = std::array<Lanes, 4>;
using RoundKey = std::array<Lanes, 2>;
using RoundKeys = std::vector<std::array<Address, 2>>;

class PhiloxEmitter {
 public:
  explicit PhiloxEmitter(Emitter& emitter)
      : emitter_(emitter),
        unit_(emitter.unit()),
        wide_(emitter, unit_.lanes(DType::I64)),
        narrow_(emitter, unit_.lanes(DType::I32)) {}

  void emit() {
    const std::vector<Word> arguments = emitter_.begin(4);
    const Word& words = arguments[0];
    const Word& words_left = arguments[3];
    const RoundKeys keys = round_keys(arguments[1]);
    const Vector counter = wide_.variable(DType::I64, first_counters(arguments[2]));

    for (size_t side = 0; side < 2; ++side)
      multipliers_[side] = wide_.variable(DType::I64, wide_.constant(DType::I64, philox::multipliers[side]));

    const Label again = emitter_.label();
    const Label last_half = emitter_.label();
    const Label done = emitter_.label();
    emitter_.bind(again);
    emitter_.subtract(words_left, sampler_batch(unit_));
    emitter_.jump_if(words_left, Condition::Less, 0, last_half);
    emit_blocks(words, counter, keys, ways_of(unit_));
    wide_.assign(counter, with(ScalarOp::Add, counter, sampler_batch(unit_) / 4));
    emitter_.add(words, sampler_batch(unit_) * sizeof(uint32_t));
    emitter_.jump_if(words_left, Condition::NotEqual, 0, again);
    emitter_.jump(done);
    emitter_.bind(last_half);
    emit_blocks(words, counter, keys, ways_of(unit_) / 2);
    emitter_.bind(done);
  }

 private:
  void emit_blocks(const Word& words, const Vector& counter, const RoundKeys& keys, int way_count) {
    std::vector<Blocks> ways;
    while (std::ssize(ways) < way_count) {
      const Lanes own = with(ScalarOp::Add, counter, ways.size() * wide_.lanes());
      ways.push_back({own, wide_.high_halves(own), {}, {}});
    }
    for (const auto& key : keys) {
      const RoundKey loaded{wide_.load(key[0], DType::I64, 0, 1), wide_.load(key[1], DType::I64, 0, 1)};
      for (Blocks& blocks : ways) blocks = round(blocks, loaded);
    }
    Address next = at(words);
    for (const Blocks& blocks : ways) {
      for (const Lanes& ordered :
           narrow_.unzip(narrow_.evens_of(blocks[0], blocks[1]), narrow_.evens_of(blocks[2], blocks[3]))) {
        wide_.store(next, DType::I64, 1, wide_.lanes(), ordered);
        next = displaced(next, unit_.bytes);
      }
    }
  }

  Lanes with(ScalarOp op, const Lanes& value, uint64_t constant) {
    return wide_.apply(op, DType::I64, value, wide_.constant(DType::I64, constant));
  }

  /// The even lanes take the first half of the blocks, so that zipping puts all of them in order.
  Lanes first_counters(const Word& block) {
    return wide_.zip(DType::I64, every_pair(block, 0), every_pair(block, wide_.lanes() / 2))[0];
  }

  /// Rises by one from each even lane to the next.
  Lanes every_pair(const Word& block, int64_t offset) {
    const Word zero = emitter_.word(0);
    const Lanes halves = with(ScalarOp::ShiftRight, wide_.ramp(zero, 0, 1), 1);
    return wide_.apply(ScalarOp::Add, DType::I64, wide_.ramp(block, offset, 0), halves);
  }

  /// The round keys are kept on the stack, since the blocks need the registers.
  RoundKeys round_keys(const Word& seed) {
    const auto new_place = [&] { return emitter_.stack(sizeof(uint64_t), sizeof(uint64_t)); };
    const Address high_half = new_place();
    wide_.store(high_half, DType::I64, 1, 1, wide_.high_halves(wide_.ramp(seed, 0, 0)));
    RoundKeys keys(philox::rounds);
    for (size_t side = 0; side < 2; ++side) {
      const Word key = emitter_.word(side == 0 ? Source(seed) : Source(high_half));
      for (auto& places : keys) {
        places[side] = new_place();
        emitter_.store(places[side], key);
        // Only the low half counts.
        emitter_.add(key, static_cast<int32_t>(philox::key_steps[side]));
      }
    }
    return keys;
  }

  /// An empty word is zero, as the counter's high half starts.
  Blocks round(const Blocks& words, const RoundKey& key) {
    const auto product = [&](size_t side) {
      const Lanes& word = words[2 * side];
      return word.isNone() ? word : wide_.multiply_low_halves(word, multipliers_[side]);
    };
    const Lanes first = product(0);
    const Lanes second = product(1);
    return {mix(second, words[1], key[0]), second, mix(first, words[3], key[1]), first};
  }

  Lanes mix(const Lanes& product, const Lanes& word, const Lanes& key) {
    if (product.isNone()) return wide_.apply(ScalarOp::Xor, DType::I64, word, key);
    const Vector high = wide_.high_halves(product);
    if (word.isNone()) return wide_.apply(ScalarOp::Xor, DType::I64, high, key);
    return wide_.xor_of_three(high, word, key);
  }

  Emitter& emitter_;
  VectorUnit unit_;
  Vectors wide_;
  Vectors narrow_;
  std::array<Lanes, 2> multipliers_;
};

/// From vectors of consecutive words to a vector for each word of a group. The groups end up shuffled
/// among the lanes, which `to_consecutive` undoes.
std::vector<Lanes> to_groups(Vectors& vectors, std::vector<Lanes> words) {
  for (size_t stage = 1; stage < words.size(); stage *= 2) {
    std::vector<Lanes> parted(words.size());
    for (size_t pair = 0; pair < words.size() / 2; ++pair) {
      const auto [evens, odds] = vectors.unzip(words[2 * pair], words[2 * pair + 1]);
      parted[pair] = evens;
      parted[pair + words.size() / 2] = odds;
    }
    words = parted;
  }
  return words;
}

std::vector<Lanes> to_consecutive(Vectors& vectors, std::vector<Lanes> words) {
  for (size_t stage = 1; stage < words.size(); stage *= 2) {
    std::vector<Lanes> zipped;
    for (size_t pair = 0; pair < words.size() / 2; ++pair) {
      for (const Lanes& half : vectors.zip(DType::I32, words[pair], words[pair + words.size() / 2]))
        zipped.push_back(half);
    }
    words = zipped;
  }
  return words;
}

/// Replaces the words of each way's groups by the body's results.
void transform_groups(Vectors& vectors, const Body& body, std::vector<std::vector<Lanes>>& ways) {
  std::vector<bool> is_constant;
  for (const Instruction& instruction : body.instructions)
    is_constant.push_back(instruction.op == ScalarOp::Constant);
  const std::vector<std::optional<size_t>> spent = find_spent_operands(body, is_constant);
  std::vector values(ways.size(), std::vector<Lanes>(body.instructions.size()));
  for (size_t index = 0; index < body.instructions.size(); ++index) {
    const Instruction& next = body.instructions[index];
    // Constants are loaded once for all the interleaved copies, or the loads would be the bottleneck.
    for (const int operand : next.operands) {
      if (operand == Instruction::absent || !is_constant[operand]) continue;
      const Instruction& constant = body.instructions[operand];
      const Lanes shared =
          vectors.variable(constant.type, vectors.constant(constant.type, constant.immediate));
      for (std::vector<Lanes>& of_way : values) of_way[operand] = shared;
    }
    for (size_t way = 0; way < ways.size() && !is_constant[index]; ++way) {
      const auto operand = [&](size_t slot) {
        return next.operands[slot] == Instruction::absent ? Lanes{} : values[way][next.operands[slot]];
      };
      Lanes& result = values[way][index];
      if (has_access(next.op)) {
        Lanes& word = ways[way][body.accesses[next.immediate].offset.exact()];
        result = next.op == ScalarOp::Store ? word = operand(0) : word;
      } else if (spent[index]) {
        result = vectors.multiply_add_over(*spent[index], next.type, operand(0), operand(1), operand(2));
      } else {
        result =
            vectors.apply(next.op, next.type, body.operand_type(next), operand(0), operand(1), operand(2));
      }
    }
  }
}

}  // namespace

size_t sampler_batch(VectorUnit unit) { return ways_of(unit) * 2 * unit.lanes(DType::I32); }

void emit_philox(Emitter& emitter) { PhiloxEmitter(emitter).emit(); }

void emit_transform(Emitter& emitter, const Body& body) {
  const VectorUnit unit = emitter.unit();
  const std::vector<Word> arguments = emitter.begin(3);
  Vectors vectors(emitter, unit.lanes(is_wide(body) ? DType::F64 : DType::F32));
  const int64_t group = body.accesses[0].strides[0].exact();
  const auto address = [&](const Word& base, size_t way, int64_t vector) {
    return at(base, (static_cast<int64_t>(way) * group + vector) * vectors.lanes() * 4);
  };

  const Label again = emitter.label();
  emitter.bind(again);
  std::vector<std::vector<Lanes>> ways(sampler_batch(unit) / (group * vectors.lanes()));
  for (size_t way = 0; way < ways.size(); ++way) {
    for (int64_t vector = 0; vector < group; ++vector)
      ways[way].push_back(vectors.load(address(arguments[1], way, vector), DType::I32, 1, vectors.lanes()));
    ways[way] = to_groups(vectors, ways[way]);
  }
  transform_groups(vectors, body, ways);
  for (size_t way = 0; way < ways.size(); ++way) {
    int64_t vector = 0;
    for (const Lanes& words : to_consecutive(vectors, ways[way]))
      vectors.store(address(arguments[0], way, vector++), DType::I32, 1, vectors.lanes(), words);
  }
  emitter.add(arguments[0], sampler_batch(unit) * sizeof(uint32_t));
  emitter.add(arguments[1], sampler_batch(unit) * sizeof(uint32_t));
  emitter.subtract(arguments[2], sampler_batch(unit));
  emitter.jump_if(arguments[2], Condition::Greater, 0, again);
}

}  // namespace rushlight::core::cpu
