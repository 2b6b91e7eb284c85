#include "frontend/script/packed_types.h"

#include <map>

#include "runtime/support/pool.h"

namespace rushlight::core {
namespace {

using PackedTypes = std::map<std::string_view, TypePtr>;

PackedTypes make_packed_types() {
  PackedTypes types;
  const auto add = [&](std::string_view name, std::vector<Type::Field> fields) {
    const auto type = std::make_shared<Type>();
    type->kind = TypeKind::Tuple;
    type->name = fmt::format("{}{}", native_class_prefix, name);
    for (const Type::Field& field : fields) type->parts.push_back(field.type);
    type->fields = std::move(fields);
    return types[name] = type;
  };
  const TypePtr tensor = Type::of(TypeKind::Tensor);
  const TypePtr optional = Type::optional(tensor);
  const TypePtr integer = Type::of(TypeKind::Int);
  const TypePtr flag = Type::of(TypeKind::Bool);
  const TypePtr ints = Type::list(integer);
  const TypePtr bound = Type::optional(Type::of(TypeKind::Float));
  // operators/library/quantized/packed_parameters.py says what the fields hold.
  const TypePtr weights = add("QuantizedWeights", {{"elements", tensor},
                                                   {"scales", tensor},
                                                   {"zero_points", tensor},
                                                   {"sums", tensor},
                                                   {"bias", optional}});
  const TypePtr geometry = add("Geometry", {{"stride", ints},
                                            {"padding", ints},
                                            {"dilation", ints},
                                            {"output_padding", ints},
                                            {"groups", integer},
                                            {"transposed", flag}});
  add("QuantizedConvolution", {{"weights", weights}, {"geometry", geometry}});
  add("QuantizedCell", {{"from_input", weights}, {"from_state", weights}, {"reduce_range", flag}});
  add("QuantizedTable", {{"elements", tensor}, {"scales", tensor}, {"zero_points", tensor}});
  const TypePtr layer =
      add("ClampedLayer", {{"weight", tensor}, {"bias", optional}, {"least", bound}, {"most", bound}});
  add("ClampedConvolution", {{"layer", layer}, {"geometry", geometry}});
  return types;
}

struct NativeName {
  std::string_view name, type, restore;
};

constexpr NativeName native_names[] = {
    {"quantized.LinearPackedParamsBase", "QuantizedWeights", "rl::restore_linear"},
    {"quantized.Conv2dPackedParamsBase", "QuantizedConvolution", "rl::restore_convolution"},
    {"quantized.Conv3dPackedParamsBase", "QuantizedConvolution", "rl::restore_convolution"},
    {"quantized.EmbeddingPackedParamsBase", "QuantizedTable", "rl::restore_table"},
    {"rnn.CellParamsBase", "QuantizedCell", "rl::restore_cell"},
    {"xnnpack.LinearOpContext", "ClampedLayer", "prepacked::linear_clamp_prepack"},
    {"xnnpack.Conv2dOpContext", "ClampedConvolution", "prepacked::conv2d_clamp_prepack"},
    {"xnnpack.TransposeConv2dOpContext", "ClampedConvolution", "prepacked::conv2d_transpose_clamp_prepack"},
    {"mkldnn.ConvOpContext", "ClampedConvolution", "mkldnn_prepacked::conv2d_prepack"}};

}  // namespace

TypePtr find_packed_type(std::string_view name) {
  // Never destroyed: a host's threads may still run models while the process exits.
  static const auto& types = *[] {
    const Pool::Scope outlives_the_call(nullptr);
    return new PackedTypes(make_packed_types());
  }();
  const auto found = types.find(name);
  return found != types.end() ? found->second : nullptr;
}

std::optional<NativeClass> find_native_class(std::string_view path) {
  if (!path.starts_with(native_class_prefix)) return std::nullopt;
  path.remove_prefix(native_class_prefix.size());
  for (const NativeName& known : native_names) {
    if (known.name == path) return NativeClass{find_packed_type(known.type), known.restore};
  }
  refuse("the model uses the libtorch custom class {}, whose C++ code is not in the file", path);
}

}  // namespace rushlight::core
