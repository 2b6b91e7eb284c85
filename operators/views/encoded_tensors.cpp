// What the operators in library/quantized and library/products/sparse.py need, to make and take apart the
// tensors of runtime/value/encodings.h.

#include <algorithm>

#include "operators/families.h"
#include "runtime/value/encodings.h"

namespace rushlight::core {
namespace {

bool holds_flag(const Value& value, ViewFlags flag) {
  if (value.is_tensor()) return has_flag(value.tensor().flags(), flag);
  return value.is(Value::Tag::List) &&
         std::ranges::any_of(children_of(value), [&](const Value& item) { return holds_flag(item, flag); });
}

template <ViewFlags flag>
Value any_has_flag(const Args& args) {
  return std::ranges::any_of(args.values, [](const Value& value) { return holds_flag(value, flag); });
}

ViewFlags quantization_of(const Value& value, bool is_per_channel) {
  const ViewFlags flags = value.tensor().flags();
  if (!has_flag(flags, ViewFlags::Quantized) || has_flag(flags, ViewFlags::PerChannel) != is_per_channel)
    fail("it needs a tensor that is quantized per {}", is_per_channel ? "channel" : "tensor");
  return flags;
}

Value stored_integers(const Args& args) {
  const Tensor& self = args[0].tensor();
  if (!has_flag(self.flags(), ViewFlags::Quantized)) fail("it needs a quantized tensor");
  return self.toggled(self.flags());
}

Value quantized_like(const Args& args) {
  const Tensor& integers = args[0].tensor();
  const ViewFlags flags = args[1].tensor().flags();
  if (has_flag(flags, ViewFlags::PerChannel))
    refuse("it does not support a tensor that is quantized per channel");
  return quantized_per_tensor(integers, scale_in(flags), zero_point_in(flags));
}

Value integer_dtype(const Args& args) {
  const std::optional<DType> dtype = integers_of_quantized(args[0].integer());
  if (!dtype) fail("dtype number {} is not qint8, quint8 or qint32", args[0].integer());
  return static_cast<int>(*dtype);
}

Value part_of_encoded(const Args& args) {
  const TensorRef& part = args[0].tensor().parts[args[1].integer() != 0 ? 1 : 0];
  if (!part) refuse("a view of a tensor that is sparse, or quantized per channel, is not supported");
  return part;
}

TensorRef held(const Value& value) { return TensorRef(&value.tensor()); }

}  // namespace

void declare_encoded_tensors(Declarations& declarations) {
  const auto ask = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Pure, run);
  };
  ask("prim::is_quantized(Tensor a) -> bool", any_has_flag<ViewFlags::Quantized>);
  ask("rl::any_quantized(...) -> bool", any_has_flag<ViewFlags::Quantized>);
  ask("rl::is_per_channel(Tensor self) -> bool", any_has_flag<ViewFlags::PerChannel>);
  ask("prim::layout(Tensor a) -> Layout",
      [](const Args& args) -> Value { return static_cast<int>(layout_in(args[0].tensor().flags())); });
  ask("prim::is_sparse(Tensor a) -> bool",
      [](const Args& args) -> Value { return layout_in(args[0].tensor().flags()) == TensorLayout::Coo; });
  ask("rl::any_sparse(...) -> bool", any_has_flag<ViewFlags::Sparse>);
  ask("q_scale(Tensor self) -> float",
      [](const Args& args) -> Value { return double{scale_in(quantization_of(args[0], false))}; });
  ask("q_zero_point(Tensor self) -> int",
      [](const Args& args) -> Value { return zero_point_in(quantization_of(args[0], false)); });
  ask("q_per_channel_axis(Tensor self) -> int",
      [](const Args& args) -> Value { return zero_point_in(quantization_of(args[0], true)); });
  ask("rl::integer_dtype(ScalarType quantized) -> ScalarType", integer_dtype);

  declarations.add("rl::integers_of(Tensor(a) self) -> Tensor(a)", Role::View, stored_integers);
  declarations.add("rl::quantized_like(Tensor(a) integers, Tensor other) -> Tensor(a)", Role::View,
                   quantized_like);
  declarations.add("rl::as_quantized(Tensor(a) integers, float scale, int zero_point) -> Tensor(a)",
                   Role::View, [](const Args& args) -> Value {
                     return quantized_per_tensor(args[0].tensor(), args[1].real(), args[2].integer());
                   });

  // The compiler's tensors have no parts, so these are left to the interpreter.
  declarations.add("rl::part_of(Tensor self, int index) -> Tensor", Role::Effect, part_of_encoded);
  declarations.add(
      "rl::as_quantized_per_channel(Tensor integers, Tensor scales, Tensor zero_points, int axis) -> Tensor",
      Role::Effect, [](const Args& args) -> Value {
        return quantized_per_channel(args[0].tensor(), held(args[1]), held(args[2]), args[3].integer());
      });
  declarations.add("rl::as_sparse(Tensor indices, Tensor values, int[] size, Layout layout) -> Tensor",
                   Role::Effect, [](const Args& args) -> Value {
                     return sparse_tensor(args[2].shape(), held(args[0]), held(args[1]),
                                          static_cast<TensorLayout>(args[3].integer()));
                   });
}

}  // namespace rushlight::core
