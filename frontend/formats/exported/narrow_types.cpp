// What exported programs leave implicit about narrow types: the casts of autocast, the tensors inside
// torchao's weights, and the integer products that stand between `dequantize` and `quantize`.

#include <algorithm>

#include "frontend/formats/exported/translator.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::exported {
namespace {

/// Under autocast, these round their float operands to the dtype of their result.
constexpr std::string_view lowered_by_autocast[] = {"_addmm_activation",
                                                    "_convolution",
                                                    "_native_multi_head_attention",
                                                    "addbmm",
                                                    "addmm",
                                                    "addmv",
                                                    "addr",
                                                    "baddbmm",
                                                    "bilinear",
                                                    "bmm",
                                                    "chain_matmul",
                                                    "conv1d",
                                                    "conv2d",
                                                    "conv3d",
                                                    "conv_tbc",
                                                    "conv_transpose1d",
                                                    "conv_transpose2d",
                                                    "conv_transpose3d",
                                                    "convolution",
                                                    "einsum",
                                                    "gru_cell",
                                                    "inner",
                                                    "linalg_matmul",
                                                    "linalg_multi_dot",
                                                    "linalg_vecdot",
                                                    "linear",
                                                    "lstm",
                                                    "lstm_cell",
                                                    "matmul",
                                                    "mm",
                                                    "mv",
                                                    "prelu",
                                                    "scaled_dot_product_attention",
                                                    "tensordot"};

/// Widening the operands of these would change more than the precision.
bool depends_on_dtypes(std::string_view name) {
  return name.ends_with('_') || name.starts_with("view") || name == "_softmax" || name == "_log_softmax" ||
         name == "to" || name == "_to_copy" || name == "type_as";
}

const Node* maker_named(const Var* var, std::string_view name) {
  const Node* node = var->node();
  return node != nullptr && node->op != nullptr && node->op->schema.name == name ? node : nullptr;
}

bool is_constant(const Var* var, const Value& expected) {
  return var->constant() != nullptr && identical(*var->constant(), expected);
}

bool is_dtype(const Var* var, DType dtype) { return is_constant(var, static_cast<int>(dtype)); }

/// The integers, the scale and the zero point from which a float32 operand was dequantized. Only a weight, of
/// int8, may have those for each output channel. Empty for any other operand.
Vars dequantized_from(const Var* operand, bool is_weight) {
  const Node* per_channel =
      is_weight ? maker_named(operand, "quantized_decomposed::dequantize_per_channel") : nullptr;
  const Node* node = per_channel != nullptr
                         ? per_channel
                         : maker_named(operand, "quantized_decomposed::dequantize_per_tensor");
  if (node == nullptr || (per_channel != nullptr && !is_constant(node->input(3), 0))) return {};
  const Vars& inputs = node->inputs();
  const Var* dtype = inputs[inputs.size() - 2];
  if (!is_dtype(dtype, DType::I8) && (is_weight || !is_dtype(dtype, DType::U8))) return {};
  if (!is_constant(inputs.back(), {}) && !is_dtype(inputs.back(), DType::F32)) return {};
  return {inputs.begin(), inputs.begin() + 3};
}

/// The matrix of which this is the transpose, or null.
Var* transposed_from(const Var* operand) {
  if (const Node* node = maker_named(operand, "aten::t")) return node->input(0);
  const Node* node = maker_named(operand, "aten::permute");
  if (node == nullptr || !node->input(1)->is_made_by(NodeKind::ListConstruct)) return nullptr;
  const Vars& order = node->input(1)->node()->inputs();
  return order.size() == 2 && is_constant(order[0], 1) ? node->input(0) : nullptr;
}

/// Whether anything so far may have changed the tensor, or made a view through which something could.
bool may_be_written(const Var& tensor) {
  return std::ranges::any_of(tensor.uses(), [](const Use& use) {
    if (use.user->op == nullptr) return true;
    const std::string& name = use.user->op->schema.name;
    return !name.starts_with("quantized_decomposed::") && !name.starts_with("rl::exported_") &&
           name != "aten::t" && name != "aten::permute" && name != "aten::add" && name != "aten::sym_size";
  });
}

/// Whether any node after this one may write to a tensor.
bool is_followed_by_writes(const Node& start) {
  const std::vector<Node*> nodes = start.owner()->nodes();
  return std::any_of(std::ranges::find(nodes, &start), nodes.end(), [](const Node* node) {
    if (node->op != nullptr) return std::ranges::any_of(node->op->schema.parameters, &Parameter::written);
    return !node->is(NodeKind::Constant) && !node->is(NodeKind::ListConstruct);
  });
}

/// The node of torchao's that has just dequantized this operand, before at most a cast to the same dtype.
const Node* dequantizer_of_blocks(const Var* operand) {
  const Node* cast = maker_named(operand, "aten::to");
  const Node* node = maker_named(cast != nullptr ? cast->input(0) : operand, "torchao::dequantize_affine");
  if (node == nullptr || is_followed_by_writes(*node)) return nullptr;
  const Value* dtype = node->inputs().back()->constant();
  return cast == nullptr || (dtype != nullptr && is_constant(cast->input(1), *dtype)) ? node : nullptr;
}

}  // namespace

Var* Translator::inner_tensor(const Given& given) {
  Var* subclass = value_of(given[0]);
  const Value name = read_argument(given[1]).literal;
  if (is_never(subclass)) return subclass;
  const std::optional<size_t> slot = subclass->type->find_field(name.string());
  if (!slot || !has_kind(subclass, TypeKind::Tuple)) fail("a weight has no inner tensor {:?}", name.string());
  return writer_.tuple_item(subclass, writer_.constant(*slot));
}

/// The graph records the dtype of each result, which shows what autocast did on the device of the export.
void Translator::autocast(std::string_view name, const Given& given, const std::vector<Argument>& outputs,
                          Arguments& arguments) {
  const auto dtype_of = [&](const Argument& value) -> std::optional<DType> {
    if (value.kind != Argument::Kind::Name || !value.type->is(TypeKind::Tensor)) return std::nullopt;
    return read_dtype(graph_["tensor_values"][value.name]["dtype"]);
  };
  const std::optional<DType> result = outputs.empty() ? std::nullopt : dtype_of(outputs[0]);
  if (!result || !name.starts_with("aten::")) return;
  name.remove_prefix(name.rfind(':') + 1);
  const DType wanted = part_dtype(*result);
  if (is_half(wanted) ? std::ranges::count(lowered_by_autocast, name) == 0
                      : wanted != DType::F32 || depends_on_dtypes(name))
    return;
  const auto cast = [&](const Json& json, Var*& operand) {
    const Argument argument = read_argument(json);
    const std::optional<DType> dtype = dtype_of(argument);
    const bool is_list =
        argument.kind == Argument::Kind::List && argument.type->parts[0]->is(TypeKind::Tensor);
    if (is_list || (dtype && *dtype != wanted && is_floating(*dtype)))
      operand = writer_.call("rl::autocast", {operand, writer_.constant(static_cast<int>(wanted))});
  };
  for (size_t index = 0; index < given.positional.size(); ++index)
    cast(given.positional[index], arguments.positional[index]);
  for (size_t index = 0; index < given.named.size(); ++index)
    cast(given.named[index].second, arguments.named[index].second);
}

Var* Translator::fuse_integer_product(std::string_view name, const Arguments& arguments) {
  Vars given = arguments.positional;
  if (given.size() < 2 || !arguments.named.empty()) return nullptr;
  const bool is_matrix_product = name == "aten::mm" || (name == "aten::addmm" && given.size() == 3);
  if (is_matrix_product) {
    if (name == "aten::addmm") std::rotate(given.begin(), given.begin() + 1, given.end());
    if ((given[1] = transposed_from(given[1])) == nullptr) return nullptr;
  } else if (name == "aten::convolution" && given.size() == 9 && is_constant(given[6], false)) {
    given.erase(given.begin() + 6, given.begin() + 8);
  } else if (name != "aten::linear" && name != "aten::conv1d" && name != "aten::conv2d" &&
             name != "aten::conv3d") {
    return nullptr;
  }
  const bool is_linear = is_matrix_product || name == "aten::linear";
  if (const Node* blocks = is_linear ? dequantizer_of_blocks(given[1]) : nullptr) {
    given[1] = blocks->inputs().back();
    given.insert(given.begin() + 1, blocks->inputs().begin(), blocks->inputs().begin() + 4);
    return writer_.call("rl::exported_blockwise_linear", Arguments{given});
  }
  const Vars input = dequantized_from(given[0], false);
  const Vars weight = dequantized_from(given[1], true);
  const bool names_its_padding =
      std::ranges::any_of(given, [](const Var* var) { return has_kind(var, TypeKind::String); });
  if (input.empty() || weight.empty() || names_its_padding || may_be_written(*given[0]) ||
      may_be_written(*given[1]) || may_be_written(*input[0]) || may_be_written(*weight[0]))
    return nullptr;
  given.erase(given.begin());
  given[0] = writer_.call("rl::exported_weights", Arguments{weight});
  given.insert(given.begin(), input.begin(), input.end());
  return writer_.call(is_linear ? "rl::exported_integer_linear" : "rl::exported_integer_convolution",
                      Arguments{given});
}

}  // namespace rushlight::core::exported
