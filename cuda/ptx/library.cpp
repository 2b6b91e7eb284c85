#include "cuda/ptx/library.h"

#include <cmath>
#include <mutex>
#include <numbers>

#include "runtime/kernel/math.h"
#include "runtime/support/error.h"

namespace rushlight::core::cuda::ptx {
namespace {

using std::numbers::pi;

Expr sqrt(Expr x) { return apply(ScalarOp::Sqrt, x); }
Expr is_whole(Expr x) { return equal(apply(ScalarOp::Trunc, x), x); }
Expr is_infinite(Expr x) { return equal(abs(x), INFINITY); }
Expr has_sign(Expr x) { return bitcast(x) < 0; }
Expr shift_left(Expr bits, Expr count) { return apply(ScalarOp::ShiftLeft, bits, count); }
Expr shift_right(Expr bits, Expr count) { return apply(ScalarOp::ShiftRight, bits, count); }
Expr shift_right(Expr bits, int count) { return shift_right(bits, bits.like(count)); }

/// For t in [0, 1]. Halving the angle twice leaves a short series.
Expr small_atan(Expr t) {
  constexpr int terms = 12;
  Expr quarter = t;
  for (int halving = 0; halving < 2; ++halving)
    quarter = quarter / (sqrt(fma(quarter, quarter, t.like(1))) + 1);
  Expr series = t.like(0);
  for (int term = terms; term-- > 0;)
    series = fma(series, -(quarter * quarter), t.like(1.0 / (2 * term + 1)));
  return select(t < 1e-8, t, quarter * series * 4);
}

Expr atan2(Expr y, Expr x) {
  const Expr low = minimum(abs(x), abs(y));
  const Expr high = maximum(abs(x), abs(y));
  Expr angle = small_atan(select(equal(high, 0), high, select(is_infinite(low), x.like(1), low / high)));
  angle = select(abs(y) > abs(x), pi / 2 - angle, angle);
  return copysign(select(has_sign(x), pi - angle, angle), y);
}

/// exp(x) / 2, which is finite a little longer than exp(x).
Expr half_exp(Expr x) { return exp(x * 0.5) * 0.5 * exp(x * 0.5); }

Expr sinh(Expr x) {
  const Expr grown = expm1(abs(x));
  return copysign(select(abs(x) > 20, half_exp(abs(x)), (grown + grown / (grown + 1)) * 0.5), x);
}

Expr cosh(Expr x) { return select(abs(x) > 20, half_exp(abs(x)), (exp(x) + 1 / exp(x)) * 0.5); }

/// log(2x) where the square of x would overflow, and else log1p of `excess`.
Expr inverse_hyperbolic(Expr x, Expr excess) {
  const Expr is_large = x > 1e8;
  return log1p(select(is_large, x - 1, excess)) + select(is_large, x.like(std::numbers::ln2), x.like(0));
}

Expr asinh(Expr x) {
  return copysign(inverse_hyperbolic(abs(x), abs(x) + x * x / (sqrt(fma(x, x, x.like(1))) + 1)), x);
}
Expr acosh(Expr x) {
  return select(x < 1, x.like(NAN), inverse_hyperbolic(x, (x - 1) + sqrt((x - 1) * (x + 1))));
}
Expr atanh(Expr x) { return copysign(log1p(abs(x) * 2 / (1 - abs(x))) * 0.5, x); }

constexpr int whole_power_bits = 6;

/// For a whole exponent below 2^whole_power_bits in size. It is exact wherever the result can be.
Expr whole_power(Expr base, Expr exponent) {
  const Expr count = cast(abs(exponent), DType::I32);
  Expr result = base.like(1);
  for (int bit = 0; bit < whole_power_bits; ++bit, base = base * base) {
    result = select(equal(count & count.like(1 << bit), 0), result, result * base);
  }
  return select(exponent < 0, 1 / result, result);
}

Expr log10(Expr x) {
  const Expr value = log(x) * std::numbers::log10e;
  const Expr nearest = apply(ScalarOp::Round, value);
  return select(equal(whole_power(x.like(10), nearest), x) & (abs(nearest) < 23), nearest, value);
}

Expr pow(Expr x, Expr y) {
  const Expr is_small_whole = is_whole(y) & (abs(y) < 1 << whole_power_bits);
  const Expr size =
      select(equal(abs(x), 1), abs(x), select(is_small_whole, whole_power(abs(x), y), exp(y * log(abs(x)))));
  const Expr is_odd = is_whole(y) & !is_whole(y * 0.5);
  const Expr has_no_root = (x < 0) & !is_infinite(x) & !is_whole(y);
  return select(has_no_root, x.like(NAN), select(is_odd & has_sign(x), -size, size));
}

Expr hypot(Expr x, Expr y) {
  const Expr high = maximum(abs(x), abs(y));
  const Expr factor =
      select(high > 0x1p500, x.like(0x1p-600), select(high < 0x1p-500, x.like(0x1p600), x.like(1)));
  const Expr length = sqrt(fma(x * factor, x * factor, (y * factor) * (y * factor))) / factor;
  return select(is_infinite(x) | is_infinite(y), x.like(INFINITY), length);
}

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

Expr compute(ScalarOp op, Expr x, Expr y) {
  switch (op) {
    case ScalarOp::SinWhere: return large_sine(abs(x), 0) ^ (x & x.like(-0.0));
    case ScalarOp::CosWhere: return large_sine(abs(x), 1);
    case ScalarOp::Tan: return sin(x) / cos(x);
    case ScalarOp::Asin: return atan2(x, sqrt((1 - x) * (x + 1)));
    case ScalarOp::Acos: return atan2(sqrt((1 - x) * (x + 1)), x);
    case ScalarOp::Atan: return atan2(x, x.like(1));
    case ScalarOp::Sinh: return sinh(x);
    case ScalarOp::Cosh: return cosh(x);
    case ScalarOp::Asinh: return asinh(x);
    case ScalarOp::Acosh: return acosh(x);
    case ScalarOp::Atanh: return atanh(x);
    case ScalarOp::Log10: return log10(x);
    case ScalarOp::Pow: return pow(x, y);
    case ScalarOp::Atan2: return atan2(x, y);
    case ScalarOp::Hypot: return hypot(x, y);
    default: throw_internal("an instruction has no form in PTX");
  }
}

}  // namespace

bool can_emit(ScalarOp op) { return op != ScalarOp::Erfc && op != ScalarOp::Lgamma; }

const Body& library_function(ScalarOp op, DType type) {
  static std::mutex mutex;
  // Never destroyed: a host's threads may still run models while the process exits.
  static auto* built = new std::map<std::pair<ScalarOp, DType>, Body>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = built->try_emplace({op, type});
  if (!is_new) return entry->second;
  BodyBuilder builder;
  const auto argument = [&](int64_t offset) { return cast(builder.load({0, type, offset, {}}), DType::F64); };
  builder.store({1, type, 0, {}}, cast(compute(op, argument(0), argument(1)), type));
  return entry->second = builder.finish();
}

}  // namespace rushlight::core::cuda::ptx
