#include "runtime/kernel/sampler.h"

#include <algorithm>
#include <numbers>

#include "runtime/kernel/math.h"
#include "runtime/kernel/philox.h"
#include "runtime/kernel/portable_map.h"

namespace rushlight::core {
namespace {

using Words = std::vector<Expr>;

Expr high_half(Expr bits, int width) { return apply(ScalarOp::ShiftRight, bits, bits.like(width)); }

/// An unsigned word as a float, rounded once.
Expr unsigned_value(Expr word, DType type) {
  const Expr high = cast(high_half(word, 16), type);
  return fma(high, high.like(0x1p16), cast(word & word.like(0xffff), type));
}

/// From two numbers in (0, 1].
std::array<Expr, 2> box_muller(Expr a, Expr b) {
  const Expr radius = apply(ScalarOp::Sqrt, log_of_ordinary(a) * -2);
  return point_on_circle(radius, b * (2 * std::numbers::pi));
}

Words normal_f32(const Words& words) {
  const auto unit = [](Expr word) {
    const Expr value = unsigned_value(word, DType::F32);
    return fma(value, value.like(0x1p-32), value.like(0x1p-33));
  };
  const auto pair = box_muller(unit(words[0]), unit(words[1]));
  return {bitcast(pair[0]), bitcast(pair[1])};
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

Words high_half_last(const Words& words) { return {words[1], words[0]}; }

Body build_transform(int64_t group, Words (*transform)(const Words&)) {
  BodyBuilder builder;
  Words words;
  for (int64_t word = 0; word < group; ++word) words.push_back(builder.load({0, DType::I32, word, {group}}));
  int64_t word = 0;
  for (const Expr result : transform(words)) builder.store({1, DType::I32, word++, {group}}, result);
  return builder.finish();
}

void generate_portably(uint32_t* words, uint64_t seed, uint64_t block, size_t count) {
  for (size_t first = 0; first < count; first += 4)
    std::ranges::copy(philox::block(seed, block++), words + first);
}

/// A PortableMap knows one address for each buffer, so each access gets a buffer of its own.
Body with_separate_buffers(Body body) {
  for (size_t index = 0; index < body.accesses.size(); ++index)
    body.accesses[index].buffer = static_cast<int>(index);
  return body;
}

template <DType type>
void transform_portably(uint32_t* results, const uint32_t* words, size_t count) {
  const Body& body = *Sampler::transform_of(type);
  static const PortableMap& map = *new PortableMap(with_separate_buffers(body));
  SmallVector<Strided, 8> buffers;
  for (const Access& access : body.accesses) {
    uint32_t* first = (access.buffer == 0 ? const_cast<uint32_t*>(words) : results) + access.offset.exact();
    buffers.push_back({reinterpret_cast<std::byte*>(first), exact(access.strides)});
  }
  map.run({static_cast<int64_t>(count) / buffers[0].strides[0]}, {buffers.data(), buffers.size()});
}

}  // namespace

const Body* Sampler::transform_of(DType type) {
  // Never destroyed: the compiler's thread may still need them while the process exits.
  static const Body* bodies = new Body[3]{build_transform(2, high_half_last), build_transform(2, normal_f32),
                                          build_transform(4, normal_f64)};
  return type == DType::I32 ? nullptr : &bodies[type == DType::I64 ? 0 : type == DType::F32 ? 1 : 2];
}

Sampler::Transform Sampler::portable_transform(DType type) {
  switch (type) {
    case DType::I64: return transform_portably<DType::I64>;
    case DType::F32: return transform_portably<DType::F32>;
    case DType::F64: return transform_portably<DType::F64>;
    default: return nullptr;
  }
}

Sampler Sampler::portable(DType type) { return {type, 4, generate_portably, portable_transform(type)}; }

/// The transform's groups count from the draw's start, which need not be a block's.
void Sampler::fill_words(uint32_t* words, const StreamPosition& start, uint64_t first, size_t count) const {
  const size_t skipped = first % 4;
  const size_t lag = start.word % 4;
  const size_t whole = (skipped + count + batch_ - 1) & ~(batch_ - 1);
  const uint64_t block = start.block + start.word / 4 + first / 4;
  if (transform_ == nullptr && whole == count && lag == 0) return generate_(words, start.seed, block, count);

  alignas(64) uint32_t raw[2 * most_words];
  generate_(raw, start.seed, block, lag == 0 ? whole : whole + batch_);
  if (transform_ != nullptr && whole == count) return transform_(words, raw + lag, count);

  alignas(64) uint32_t transformed[most_words];
  if (transform_ != nullptr) transform_(transformed, raw + lag, whole);
  std::copy_n((transform_ != nullptr ? transformed : raw + lag) + skipped, count, words);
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
    const size_t run = std::min(end - word, most_words - word % 4);
    fill_words(words, start, word, run);
    words += run;
    word += run;
  }
}

}  // namespace rushlight::core
