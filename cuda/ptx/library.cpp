#include "cuda/ptx/library.h"

#include <cmath>
#include <mutex>
#include <numbers>

#include "runtime/kernel/math.h"

namespace rushlight::core::cuda::ptx {
namespace {

using std::numbers::pi;

Expr is_infinite(Expr x) { return equal(abs(x), INFINITY); }
Expr shift_left(Expr bits, Expr count) { return apply(ScalarOp::ShiftLeft, bits, count); }
Expr shift_right(Expr bits, Expr count) { return apply(ScalarOp::ShiftRight, bits, count); }
Expr shift_right(Expr bits, int count) { return shift_right(bits, bits.like(count)); }

/// The bits of 2 / pi, after one word of zeros.
constexpr uint64_t two_over_pi[] = {0,
                                    0xa2f9836e4e441529,
                                    0xfc2757d1f534ddc0,
                                    0xdb6295993c439041,
                                    0xfe5163abdebbc561,
                                    0xb7246e3a424dd2e0,
                                    0x06492eea09d1921c,
                                    0xfe1deb1cb129a73e,
                                    0xe88235f52ebb4484,
                                    0xe99c7026b45f7e41,
                                    0x3991d639835339f4,
                                    0x9c845f8bbdf9283b,
                                    0x1ff897ffde05980f,
                                    0xef2f118b5a0a6d1f,
                                    0x6d367ecf27cb09b7,
                                    0x4f463f669e5fea2d,
                                    0x7527bac7ebe5f17b,
                                    0x3d0739f78a5292ea,
                                    0x6bfb5fb11f8d5d08,
                                    0x56033046fc7b6bab,
                                    0xf0cfbc209af4361d};

/// The upper half of an unsigned product.
Expr multiply_high(Expr a, Expr b) {
  const auto low = [](Expr bits) { return bits & bits.like(0xffffffff); };
  const Expr first = shift_right(a, 32) * low(b) + shift_right(low(a) * low(b), 32);
  const Expr second = low(a) * shift_right(b, 32) + low(first);
  return shift_right(a, 32) * shift_right(b, 32) + shift_right(first, 32) + shift_right(second, 32);
}

/// sin(x + quarter_turns * pi / 2) for x of at least 1, by Payne and Hanek's reduction: of x * 2 / pi, only
/// the last two whole bits and the fraction matter, and three words of the constant decide those.
Expr large_sine(Expr x, int quarter_turns) {
  const Expr bits = bitcast(x);
  const Expr mantissa = (bits & bits.like(0x1p52 - 1)) | bits.like(0x1p52);
  const Expr first_bit = shift_right(bits, 52) + (64 - 1075 - 2);
  const auto word = [&](size_t after) {
    Expr chosen = bits.like(0);
    for (size_t index = 0; index + 3 < std::size(two_over_pi); ++index) {
      chosen = select(equal(shift_right(first_bit, 6), static_cast<double>(index)),
                      x.builder().constant_bits(DType::I64, two_over_pi[index + after]), chosen);
    }
    return chosen;
  };
  const Expr skipped = first_bit & bits.like(63);
  const auto window = [&](size_t index) {
    return shift_left(word(index), skipped) | shift_right(word(index + 1), 64 - skipped);
  };
  const Expr product = mantissa * window(1);
  const Expr low = product + multiply_high(mantissa, window(2));
  const Expr not_low = low ^ bits.like(-1);
  const Expr carry =
      shift_right((product & not_low) | (multiply_high(mantissa, window(2)) & (product | not_low)), 63);
  const Expr high = mantissa * window(0) + multiply_high(mantissa, window(1)) + carry;
  const Expr quadrant = shift_right(high + 0x1p61, 62) + quarter_turns;
  const Expr fraction = fma(cast(shift_right(shift_left(low, bits.like(2)), 1), DType::F64), x.like(0x1p-63),
                            cast(shift_left(high, bits.like(2)) | shift_right(low, 62), DType::F64));
  const auto [sine, cosine] = sin_and_cos_of_small(fraction * (pi * 0x1p-65));
  const Expr value = select(equal(quadrant & bits.like(1), 0), sine, cosine);
  return select(is_infinite(x), x.like(NAN), select(equal(quadrant & bits.like(2), 0), value, -value));
}

}  // namespace

const Body& library_function(ScalarOp op, DType type) {
  static std::mutex mutex;
  // Never destroyed: a host's threads may still run models while the process exits.
  static auto* built = new std::map<std::pair<ScalarOp, DType>, Body>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = built->try_emplace({op, type});
  if (!is_new) return entry->second;
  BodyBuilder builder;
  const Expr x = cast(builder.load({0, type, 0, {}}), DType::F64);
  const Expr value =
      op == ScalarOp::SinWhere ? large_sine(abs(x), 0) ^ (x & x.like(-0.0)) : large_sine(abs(x), 1);
  builder.store({1, type, 0, {}}, cast(value, type));
  return entry->second = builder.finish();
}

}  // namespace rushlight::core::cuda::ptx
