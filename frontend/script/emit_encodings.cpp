// Chooses among an operator's forms for plain, quantized and sparse tensors, which have one static type.
// The operator library declares the latter two as `rl::quantized_NAME` and `rl::sparse_NAME`.

#include <algorithm>

#include "frontend/script/emitter.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

/// These only copy or choose among the elements of their first argument. So they work on a quantized tensor's
/// integers, and need no form of their own. Views need not even be listed, since they keep a tensor's flags.
constexpr std::string_view selecting_operators[] = {"__upsample_nearest",
                                                    "_upsample_nearest_exact1d",
                                                    "_upsample_nearest_exact2d",
                                                    "_upsample_nearest_exact3d",
                                                    "amax",
                                                    "amin",
                                                    "channel_shuffle",
                                                    "clone",
                                                    "contiguous",
                                                    "flatten",
                                                    "flip",
                                                    "gather",
                                                    "index",
                                                    "index_select",
                                                    "masked_select",
                                                    "max",
                                                    "max_pool1d",
                                                    "max_pool2d",
                                                    "max_pool3d",
                                                    "min",
                                                    "pixel_shuffle",
                                                    "pixel_unshuffle",
                                                    "reflection_pad1d",
                                                    "reflection_pad2d",
                                                    "reflection_pad3d",
                                                    "repeat",
                                                    "replication_pad1d",
                                                    "replication_pad2d",
                                                    "replication_pad3d",
                                                    "reshape",
                                                    "reshape_as",
                                                    "roll",
                                                    "sort",
                                                    "topk",
                                                    "upsample_nearest1d",
                                                    "upsample_nearest2d",
                                                    "upsample_nearest3d"};

bool has_form_for(const std::string& name, const Arguments& arguments) {
  return std::ranges::any_of(find_operators(name), [&](const Operator* op) {
    const std::optional<Match> match = match_schema(op->schema, arguments);
    return match && match->cost < FromTensor;
  });
}

}  // namespace

Var* Emitter::call_for_any_encoding(std::string_view name, const Arguments& arguments) {
  const std::string plain_name = fmt::format("aten::{}", name);
  const auto plain = [&] { return call(plain_name, arguments); };
  const Vars& inputs = arguments.positional;
  if (!globals_.may_quantize && !globals_.may_be_sparse) return plain();
  Vars tensors = inputs;
  std::erase_if(tensors, [](const Var* var) {
    return !has_kind(var, TypeKind::Tensor) &&
           !(has_kind(var, TypeKind::List) && var->type->parts[0]->is(TypeKind::Tensor));
  });
  if (tensors.empty() || std::ranges::any_of(inputs, is_never) || !has_form_for(plain_name, arguments))
    return plain();

  const auto on_integers = [&] {
    Arguments stored = arguments;
    stored.positional[0] = call("rl::integers_of", {inputs[0]});
    Var* result = call(plain_name, stored);
    if (!has_kind(result, TypeKind::Tuple)) return call("rl::quantized_like", {result, inputs[0]});
    Vars results = unpack_tuple(result);
    results[0] = call("rl::quantized_like", {results[0], inputs[0]});
    return make_tuple(results);
  };
  const auto unless_encoded = [&](std::string_view encoding, const Producer& otherwise) {
    const std::string special = fmt::format("rl::{}_{}", encoding, name);
    if (!has_form_for(special, arguments)) return otherwise();
    return choose(
        {call(fmt::format("rl::any_{}", encoding), Arguments{tensors})},
        [&] { return call(special, arguments); }, otherwise);
  };
  const auto plain_or_quantized = [&] {
    if (!globals_.may_quantize) return plain();
    if (has_kind(inputs[0], TypeKind::Tensor) && std::ranges::count(selecting_operators, name) > 0)
      return choose({call("prim::is_quantized", {inputs[0]})}, on_integers, plain);
    return unless_encoded("quantized", plain);
  };
  return globals_.may_be_sparse ? unless_encoded("sparse", plain_or_quantized) : plain_or_quantized();
}

}  // namespace rushlight::core
