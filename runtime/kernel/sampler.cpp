#include "runtime/kernel/sampler.h"

#include <algorithm>
#include <cstring>
#include <numbers>

#include "runtime/kernel/math.h"
#include "runtime/kernel/philox.h"
#include "runtime/kernel/portable_map.h"
#include "runtime/kernel/wide_target.h"

namespace rushlight::core {
namespace {

constexpr size_t most_words_at_once = 4 * Sampler::most_blocks;

using Words = std::array<Expr, 4>;

Expr high_half(Expr bits, int width) { return apply(ScalarOp::ShiftRight, bits, bits.like(width)); }

/// An unsigned word as a float, rounded once.
Expr unsigned_value(Expr word, DType type) {
  const Expr high = cast(high_half(word, 16), type);
  return fma(high, high.like(0x1p16), cast(word & word.like(0xffff), type));
}

/// From two numbers in (0, 1].
std::array<Expr, 2> box_muller(Expr a, Expr b) {
  const Expr radius = apply(ScalarOp::Sqrt, log_of_ordinary(a) * -2);
  const auto [sine, cosine] = sin_and_cos_of_small(b * (2 * std::numbers::pi));
  return {radius * cosine, radius * sine};
}

Words normal_f32(const Words& words) {
  const auto unit = [](Expr word) {
    const Expr value = unsigned_value(word, DType::F32);
    return fma(value, value.like(0x1p-32), value.like(0x1p-33));
  };
  const auto first = box_muller(unit(words[0]), unit(words[1]));
  const auto second = box_muller(unit(words[2]), unit(words[3]));
  return {bitcast(first[0]), bitcast(first[1]), bitcast(second[0]), bitcast(second[1])};
}

Words normal_f64(const Words& words) {
  const auto unit = [](Expr high, Expr low) {
    const Expr scaled = unsigned_value(high, DType::F64);
    return fma(scaled, scaled.like(0x1p32), unsigned_value(low, DType::F64)) * 0x1p-64 + 0x1p-65;
  };
  const auto pair = box_muller(unit(words[0], words[1]), unit(words[2], words[3]));
  const auto half = [&](size_t which, int shift) {
    return cast(high_half(bitcast(pair[which]), shift), DType::I32);
  };
  return {half(0, 0), half(0, 32), half(1, 0), half(1, 32)};
}

void generate_portably(uint32_t* planes, uint64_t seed, uint64_t first_block, size_t count) {
  for (size_t index = 0; index < count; ++index) {
    const philox::Block block = philox::block(seed, first_block + index);
    for (size_t word = 0; word < 4; ++word) planes[word * Sampler::plane_size + index] = block[word];
  }
}

Sampler make_portable(DType type) {
  const std::optional<Kernel> kernel = Sampler::transform_of(type, 1);
  if (!kernel) return {type, generate_portably, nullptr};
  return {type, generate_portably,
          [map = PortableMap(kernel->outer)](std::array<void*, 8> planes, size_t count) {
            SmallVector<Strided, 8> buffers;
            for (void* plane : planes) buffers.push_back({static_cast<std::byte*>(plane), {1}});
            map.run({static_cast<int64_t>(count)}, {buffers.data(), buffers.size()});
          }};
}

/// Transposes 4 by 8 words at a time, with the shuffles that vector units are quickest at.
[[gnu::always_inline]] inline void interleave_plainly(uint32_t* words, void* const* planes, size_t count) {
  using Eight [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = uint32_t;
  const auto plane = [&](size_t word) { return static_cast<const Eight*>(planes[word]); };
  const Eight* const sources[] = {plane(0), plane(1), plane(2), plane(3)};
  auto* next = reinterpret_cast<Eight*>(words);
  for (size_t at = 0; at < count / 8; ++at, next += 4) {
    const Eight low01 = __builtin_shufflevector(sources[0][at], sources[1][at], 0, 8, 1, 9, 4, 12, 5, 13);
    const Eight high01 = __builtin_shufflevector(sources[0][at], sources[1][at], 2, 10, 3, 11, 6, 14, 7, 15);
    const Eight low23 = __builtin_shufflevector(sources[2][at], sources[3][at], 0, 8, 1, 9, 4, 12, 5, 13);
    const Eight high23 = __builtin_shufflevector(sources[2][at], sources[3][at], 2, 10, 3, 11, 6, 14, 7, 15);
    const Eight blocks04 = __builtin_shufflevector(low01, low23, 0, 1, 8, 9, 4, 5, 12, 13);
    const Eight blocks15 = __builtin_shufflevector(low01, low23, 2, 3, 10, 11, 6, 7, 14, 15);
    const Eight blocks26 = __builtin_shufflevector(high01, high23, 0, 1, 8, 9, 4, 5, 12, 13);
    const Eight blocks37 = __builtin_shufflevector(high01, high23, 2, 3, 10, 11, 6, 7, 14, 15);
    next[0] = __builtin_shufflevector(blocks04, blocks15, 0, 1, 2, 3, 8, 9, 10, 11);
    next[1] = __builtin_shufflevector(blocks26, blocks37, 0, 1, 2, 3, 8, 9, 10, 11);
    next[2] = __builtin_shufflevector(blocks04, blocks15, 4, 5, 6, 7, 12, 13, 14, 15);
    next[3] = __builtin_shufflevector(blocks26, blocks37, 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

RUSHLIGHT_WIDE_TARGET void interleave_widely(uint32_t* __restrict words, void* const* planes, size_t count) {
  interleave_plainly(words, planes, count);
}

void interleave(uint32_t* words, void* const* planes, size_t count) {
  has_wide_target() ? interleave_widely(words, planes, count) : interleave_plainly(words, planes, count);
}

size_t in_whole_batches(size_t blocks) {
  return (blocks + Sampler::batch - 1) / Sampler::batch * Sampler::batch;
}

}  // namespace

std::optional<Kernel> Sampler::transform_of(DType type, size_t count) {
  if (type == DType::I32) return std::nullopt;
  BodyBuilder builder;
  const auto plane = [](size_t number) { return Access{static_cast<int>(number), DType::I32, 0, {1}}; };
  Words words;
  for (size_t word = 0; word < 4; ++word) words[word] = builder.load(plane(word));
  const Words high_half_last{words[1], words[0], words[3], words[2]};
  const Words results = type == DType::I64   ? high_half_last
                        : type == DType::F32 ? normal_f32(words)
                                             : normal_f64(words);
  for (size_t word = 0; word < 4; ++word) builder.store(plane(4 + word), results[word]);
  Kernel kernel;
  kernel.extents = {static_cast<int64_t>(count)};
  kernel.kept = 1;
  kernel.outer = builder.finish();
  return kernel;
}

const Sampler& Sampler::portable(DType type) {
  static const Sampler samplers[] = {make_portable(DType::I32), make_portable(DType::I64),
                                     make_portable(DType::F32), make_portable(DType::F64)};
  return samplers[(is_floating(type) ? 2 : 0) + (element_size(type) == 8 ? 1 : 0)];
}

/// The transform's groups of four words count from the draw's start, which need not be a block's.
void Sampler::fill_words(uint32_t* words, const StreamPosition& start, uint64_t first, size_t count) const {
  const size_t skipped = first % 4;
  const size_t lag = start.word % 4;
  const size_t groups = in_whole_batches((skipped + count + 3) / 4);
  alignas(64) uint32_t raw[4 * plane_size];
  alignas(64) uint32_t transformed[4 * plane_size];
  generate_(raw, start.seed, start.block + start.word / 4 + first / 4,
            in_whole_batches(groups + (lag > 0 ? 1 : 0)));
  std::array<void*, 8> planes{};
  for (size_t word = 0; word < 4; ++word) {
    planes[word] = raw + (lag + word) % 4 * plane_size + (lag + word) / 4;
    planes[4 + word] = transform_ ? transformed + word * plane_size : planes[word];
  }
  if (transform_) transform_(planes, groups);
  if (count == 4 * groups) return interleave(words, &planes[4], groups);
  alignas(64) uint32_t whole[most_words_at_once];
  interleave(whole, &planes[4], groups);
  std::memcpy(words, whole + skipped, count * sizeof(uint32_t));
}

void Sampler::fill(void* elements, const StreamPosition& start, int64_t first, int64_t step,
                   int64_t count) const {
  auto* words = static_cast<uint32_t*>(elements);
  if (step != 1) {
    for (int64_t index = 0; index < count; ++index)
      fill(words + index * words_per_element_, start, first + index * step, 1, 1);
    return;
  }
  const uint64_t end = (first + count) * words_per_element_;
  for (uint64_t word = first * words_per_element_; word < end;) {
    const size_t run = std::min(end - word, most_words_at_once - word % 4);
    fill_words(words, start, word, run);
    words += run;
    word += run;
  }
}

}  // namespace rushlight::core
