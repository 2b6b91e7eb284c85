#include "operators/elementwise/elementwise.h"
#include "operators/families.h"
#include "runtime/kernel/sampler.h"

// The generator, and the pure draws from its stream on which every distribution is built.

namespace rushlight::core {
namespace {

template <class N>
BasicLayouts<N> drawn_layout(const Args& args) {
  const DType type = dtype_from_code(args[1].integer());
  if (register_type(type) != type || type == DType::Bool)
    fail("the stream has no elements of type {}", name_of(type));
  return {BasicLayout<N>::contiguous(type, args[0].numbers<N>())};
}

void fill_draw(const Args& args, std::span<const TensorRef> results) {
  const auto bits = [&](size_t index) { return static_cast<uint64_t>(args[index].integer()); };
  Sampler::portable(results[0]->dtype())
      .fill(results[0]->edit(), {bits(2), bits(3), bits(4)}, 0, 1, results[0]->numel());
}

bool lower_draw(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  BodyBuilder builder;
  const auto number = [&](size_t index) { return read_argument(builder, args, index, result.sizes); };
  const Expr seed = number(2);
  const Expr block = number(3);
  kernel = finish_map(builder.random(result.dtype, {.strides = result.strides}, seed, block, number(4)),
                      result, args.values.size());
  return true;
}

}  // namespace

void declare_random_stream(Declarations& declarations) {
  declarations.add_infallible(
      "rl::generator_state() -> (int, int)", Role::ReadsGenerator, [](const Args& args) {
        return make_tuple_value({args.context.generator.seed, args.context.generator.offset});
      });
  declarations.add_infallible("rl::set_generator_state(int seed, int offset) -> ()", Role::WritesGenerator,
                              [](const Args& args) {
                                args.context.generator = {static_cast<uint64_t>(args[0].integer()),
                                                          static_cast<uint64_t>(args[1].integer())};
                                return Value();
                              });
  declarations.add_infallible(
      "rl::offset_after(int offset, int words) -> int", Role::Pure, [](const Args& args) {
        return Value(static_cast<uint64_t>(args[0].integer()) + static_cast<uint64_t>(args[1].integer()));
      });
  declarations.compute(
      "rl::draw(int[] size, ScalarType kind, Scalar seed, Scalar block, Scalar word) -> Tensor",
      {RUSHLIGHT_FOR_ANY_SIZES(drawn_layout)}, fill_draw, lower_draw);
}

}  // namespace rushlight::core
