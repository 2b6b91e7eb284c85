#include "cuda/ptx/draws.h"

#include <algorithm>

#include "cuda/ptx/scalar.h"
#include "runtime/kernel/philox.h"
#include "runtime/kernel/sampler.h"

namespace rushlight::core::cuda::ptx {
namespace {

using Words = std::array<Reg, 4>;

/// The low half, then the high one.
std::array<Reg, 2> halves(Writer& out, const Reg& wide) {
  std::array<Reg, 2> parts{out.fresh(DType::I32), out.fresh(DType::I32)};
  out.line("mov.b64 {{{}, {}}}, {}", parts[0], parts[1], wide);
  return parts;
}

Words philox_block(Writer& out, const Reg& seed, const Reg& counter) {
  std::array<Reg, 2> key = halves(out, seed);
  const auto [low, high] = halves(out, counter);
  Words words{low, high, out.constant(DType::I32, 0), out.constant(DType::I32, 0)};
  for (int round = 0; round < philox::rounds; ++round) {
    Words next;
    for (size_t side = 0; side < 2; ++side) {
      const size_t other = 1 - side;
      const auto product =
          halves(out, out.make(DType::I64, "mul.wide.u32",
                               {words[2 * other], fmt::format("{:#x}", philox::multipliers[other])}));
      next[2 * side] =
          out.make(DType::I32, "xor.b32",
                   {out.make(DType::I32, "xor.b32", {product[1], words[2 * side + 1]}), key[side]});
      next[2 * side + 1] = product[0];
      key[side] = out.make(DType::I32, "add.u32", {key[side], fmt::format("{:#x}", philox::key_steps[side])});
    }
    words = next;
  }
  return words;
}

/// Words 4 * group to 4 * group + 3 of the draw. They straddle two blocks only if the host has set an odd
/// offset.
Words group_of_words(Writer& out, const DrawStart& start, const Reg& group) {
  const Reg first =
      out.typed(DType::I64, "add", {start.block, out.make(DType::I64, "shr.u64", {start.word, "2"})});
  const Reg counter = out.typed(DType::I64, "add", {first, group});
  Words words = philox_block(out, start.seed, counter);
  for (Reg& word : words) word = out.variable(DType::I32, word);
  const Reg lag = out.make(DType::I64, "and.b64", {start.word, "3"});
  const std::string done = out.new_label();
  out.line("@{} bra {}", out.compare("eq", DType::I64, lag, "0"), done);
  const Words next = philox_block(out, start.seed, out.typed(DType::I64, "add", {counter, "1"}));
  for (size_t word = 0; word < 4; ++word) {
    const auto later = [&](size_t by) { return word + by < 4 ? words[word + by] : next[word + by - 4]; };
    const Reg beyond_one =
        out.select(DType::I32, out.compare("eq", DType::I64, lag, "2"), later(2), later(3));
    out.assign(DType::I32, words[word],
               out.select(DType::I32, out.compare("eq", DType::I64, lag, "1"), later(1), beyond_one));
  }
  out.bind(done);
  return words;
}

/// The four or two elements that one group of words makes.
std::vector<Reg> group_of_elements(Writer& out, DType type, const DrawStart& start, const Reg& group) {
  Words words = group_of_words(out, start, group);
  if (const Body* transform = Sampler::transform_of(type)) {
    const size_t size = transform->accesses[0].strides[0].exact();
    for (size_t first = 0; first < words.size(); first += size) {
      const std::vector<Reg> results = emit_inline(out, *transform, std::span(words).subspan(first, size));
      std::ranges::copy(results, &words[first]);
    }
  }
  if (element_size(type) == 4) return {words.begin(), words.end()};
  const auto joined = [&](size_t low) {
    return out.make(type, "mov.b64", {fmt::format("{{{}, {}}}", words[low], words[low + 1])});
  };
  return {joined(0), joined(2)};
}

Reg group_holding(Writer& out, DType type, const Reg& index) {
  return out.make(DType::I64, "shr.u64", {index, element_size(type) == 4 ? "2" : "1"});
}

}  // namespace

Reg emit_draw(Writer& out, DType type, const DrawStart& start, const Reg& index) {
  const std::vector<Reg> elements = group_of_elements(out, type, start, group_holding(out, type, index));
  const Reg place = out.make(DType::I64, "and.b64", {index, std::to_string(elements.size() - 1)});
  Reg chosen = elements[0];
  for (size_t other = 1; other < elements.size(); ++other) {
    chosen = out.select(type, out.compare("eq", DType::I64, place, std::to_string(other)), elements[other],
                        chosen);
  }
  return chosen;
}

std::vector<Reg> emit_four_draws(Writer& out, DType type, const DrawStart& start, const Reg& first) {
  const Reg group = group_holding(out, type, first);
  std::vector<Reg> elements = group_of_elements(out, type, start, group);
  if (elements.size() == 4) return elements;
  for (Reg& element : group_of_elements(out, type, start, out.typed(DType::I64, "add", {group, "1"})))
    elements.push_back(std::move(element));
  return elements;
}

}  // namespace rushlight::core::cuda::ptx
