// Distributions that need more random words for some elements than for others. Each element gets a substream,
// so that the generator's offset never depends on data.

#include <cmath>
#include <numbers>

#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "runtime/kernel/math.h"
#include "runtime/kernel/philox.h"
#include "runtime/kernel/portable_map.h"
#include "runtime/support/interruption.h"
#include "runtime/support/log_gamma.h"

namespace rushlight::core {
namespace {

constexpr size_t draws_at_once = 128;

/// One element's private stream of numbers in (0, 1), which overlaps no other draw.
class Substream {
 public:
  Substream(uint64_t seed, uint64_t counter) : seed_(seed), counter_(counter) {}

  std::array<double, 2> next_pair() {
    const philox::Block words = philox::block(seed_, counter_, ++blocks_used_);
    const auto unit = [](uint64_t high, uint64_t low) {
      return (static_cast<double>((high << 32 | low) >> 12) + 0.5) * 0x1p-52;
    };
    return {unit(words[0], words[1]), unit(words[2], words[3])};
  }

 private:
  uint64_t seed_;
  uint64_t counter_;
  uint64_t blocks_used_ = 0;
};

double poisson_by_inversion(double rate, double uniform) {
  double count = 0;
  for (double chance = std::exp(-rate); uniform > chance && chance > 0; chance *= rate / ++count)
    uniform -= chance;
  return count;
}

/// Hörmann's transformed rejection with squeeze (1993), which needs a rate of at least 10.
double poisson_by_rejection(double rate, Substream& stream) {
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = 0.02483 * b - 0.059;
  while (true) {
    const auto [first, height] = stream.next_pair();
    const double margin = 0.5 - std::abs(first - 0.5);
    const double count = std::floor((2 * a / margin + b) * (first - 0.5) + rate + 0.43);
    if (margin >= 0.07 && height <= 0.9277 - 3.6224 / (b - 2)) return count;
    if (count < 0 || (margin < 0.013 && height > margin)) continue;
    const double hat = height * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (std::log(hat) <= count * std::log(rate) - rate - log_gamma(count + 1)) return count;
  }
}

double poisson(double rate, Substream& stream) {
  if (!(rate >= 0 && std::isfinite(rate))) fail("the rate {} is not a finite number of at least 0", rate);
  return rate < 10 ? poisson_by_inversion(rate, stream.next_pair()[0]) : poisson_by_rejection(rate, stream);
}

/// The uniform numbers from which a gamma draw is computed.
struct GammaUniforms {
  double radius;
  double turn;
  double shrinking;
};

/// Marsaglia and Tsang's method (2000). It needs a shape of at least 1, so a smaller one is raised by 1,
/// and the draw shrunk.
GammaUniforms first_accepted(double shape, Substream stream) {
  if (!(shape >= 0 && std::isfinite(shape)))
    fail("the concentration {} is not a finite number of at least 0", shape);
  const double shrinking = shape < 1 ? stream.next_pair()[0] : 1;
  const double centre = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const auto [radius, turn] = stream.next_pair();
    const double normal = std::sqrt(-2 * std::log(radius)) * std::cos(2 * std::numbers::pi * turn);
    const double step = normal / (3 * std::sqrt(centre));
    if (step <= -1) continue;
    const double growth = step * (3 + step * (3 + step));  // (1 + step)^3 - 1, without cancellation.
    if (std::log(stream.next_pair()[0]) < normal * normal / 2 + centre * (3 * std::log1p(step) - growth))
      return {radius, turn, shrinking};
  }
}

/// Computes the accepted draw again, with our own functions: the C library's last bits differ from system to
/// system. Its buffers are the three uniforms, the shape and the result.
const PortableMap& gamma_formula() {
  // Never destroyed: a host's threads may still run models while the process exits.
  static const PortableMap* const map = [] {
    BodyBuilder builder;
    const auto place = [](int buffer) { return Access{buffer, DType::F64, 0, {}}; };
    const Expr radius = builder.load(place(0));
    const Expr turn = builder.load(place(1));
    const Expr shrinking = builder.load(place(2));
    const Expr shape = builder.load(place(3));
    const Expr centre = select(shape < 1, shape + 1, shape) - 1.0 / 3;
    const Expr root = sqrt(log(radius) * -2) * cos(turn * (2 * std::numbers::pi)) / (sqrt(centre) * 3) + 1;
    builder.store(place(4), centre * root * root * root * pow(shrinking, 1 / shape));
    return new PortableMap(builder.finish());
  }();
  return *map;
}

void draw_gammas(std::span<double> shapes, uint64_t seed, uint64_t counter) {
  std::array<GammaUniforms, draws_at_once> uniforms{};
  for (size_t i = 0; i < shapes.size(); ++i) uniforms[i] = first_accepted(shapes[i], {seed, counter + i});
  const auto every = [](int64_t stride, double& first) {
    return Strided{reinterpret_cast<std::byte*>(&first), {stride}};
  };
  constexpr int64_t fields = sizeof(GammaUniforms) / sizeof(double);
  std::array buffers{every(fields, uniforms[0].radius), every(fields, uniforms[0].turn),
                     every(fields, uniforms[0].shrinking), every(1, shapes[0]), every(1, shapes[0])};
  gamma_formula().run({std::ssize(shapes)}, buffers);
}

void draw_poissons(std::span<double> rates, uint64_t seed, uint64_t counter) {
  for (double& rate : rates) {
    Substream stream(seed, counter++);
    rate = poisson(rate, stream);
  }
}

SymbolicLayouts drawn_like(const Args& args) {
  return {SymbolicLayout::contiguous(args[0].tensor().dtype(), args[0].tensor().symbolic_layout().sizes)};
}

/// `draw` replaces a batch of parameters by their draws.
template <void (*draw)(std::span<double> parameters, uint64_t seed, uint64_t counter)>
void fill_draws(const Args& args, std::span<const TensorRef> results) {
  const TensorRef elements = contiguous_copy(args[0].tensor(), DType::F64);
  const uint64_t counter = static_cast<uint64_t>(args[2].integer()) / 4;
  const std::span all(elements->edit<double>(), elements->numel());
  for (size_t first = 0; first < all.size(); first += draws_at_once) {
    Interruption::poll_current();
    draw(all.subspan(first, std::min(draws_at_once, all.size() - first)), args[1].integer(), counter + first);
  }
  copy_elements(*results[0], *elements);
}

}  // namespace

void declare_rejection_samplers(Declarations& declarations) {
  declarations.compute("rl::draw_poisson(Tensor rates, Scalar seed, Scalar offset) -> Tensor",
                       {.symbolic = drawn_like}, fill_draws<draw_poissons>);
  declarations.compute("rl::draw_gamma(Tensor shapes, Scalar seed, Scalar offset) -> Tensor",
                       {.symbolic = drawn_like}, fill_draws<draw_gammas>);
}

}  // namespace rushlight::core
