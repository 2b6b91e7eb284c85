#include "frontend/formats/exported/python_numbers.h"

#include <algorithm>

namespace rushlight::core::exported {
namespace {

struct NumberFunction {
  std::string_view name;
  std::string_view op;
  std::string_view op_for_ints{};
};

/// The rest of `_operator` and `math` are `aten` operators of their own names.
constexpr NumberFunction number_functions[] = {{"_operator.add", "aten::add", "rl::exact_add"},
                                               {"_operator.sub", "aten::sub", "rl::exact_sub"},
                                               {"_operator.mul", "aten::mul", "rl::exact_mul"},
                                               {"_operator.pow", "aten::pow", "rl::exact_pow"},
                                               {"_operator.lshift", "aten::__lshift__", "rl::exact_lshift"},
                                               {"_operator.rshift", "aten::__rshift__"},
                                               {"_operator.truediv", "rl::checked_quotient"},
                                               {"_operator.mod", "aten::remainder"},
                                               {"_operator.and_", "aten::__and__"},
                                               {"_operator.or_", "aten::__or__"},
                                               {"_operator.xor", "aten::__xor__"},
                                               {"builtins.abs", "prim::abs"},
                                               {"builtins.bool", "aten::Bool"},
                                               {"builtins.max", "prim::max"},
                                               {"builtins.min", "prim::min"},
                                               {"builtins.round", "rl::python_round"},
                                               {"math.log2", "rl::binary_log"},
                                               {"math.trunc", "aten::Int"},
                                               {"torch.sym_not", "aten::__not__"},
                                               {"torch.sym_max", "prim::max"},
                                               {"torch.sym_min", "prim::min"},
                                               {"torch.sym_float", "aten::Float"},
                                               {"torch.sym_int", "aten::Int"},
                                               {"torch.sym_sqrt", "aten::sqrt"},
                                               {"torch._sym_sqrt", "aten::sqrt"},
                                               {"builtins.cast_symbool_to_symint_guardless", "aten::Int"}};

constexpr std::string_view functions_of_magnitudes[] = {"_operator.eq",     "_operator.ne", "_operator.lt",
                                                        "_operator.le",     "_operator.gt", "_operator.ge",
                                                        "_operator.truediv"};

bool is_integral(const Var* var) { return has_kind(var, TypeKind::Int) || has_kind(var, TypeKind::Bool); }

Var* fold_left(Writer& writer, std::string_view function, Var* first, std::span<Var* const> rest) {
  for (Var* next : rest) first = call_python(writer, function, {first, next});
  return first;
}

}  // namespace

Var* call_python(Writer& writer, std::string_view function, const Vars& inputs) {
  if (function == "_operator.pos" && inputs.size() == 1) return inputs[0];
  if (function == "torch.sym_ite" && inputs.size() == 3)
    return writer.tuple_item(writer.make_tuple({inputs[2], inputs[1]}),
                             writer.call("aten::Int", {inputs[0]}));
  if (function == "torch.sym_sum") return fold_left(writer, "_operator.add", writer.constant(0), inputs);
  if ((function == "builtins.max" || function == "builtins.min") && inputs.size() > 2)
    return fold_left(writer, function, inputs[0], std::span(inputs).subspan(1));
  if (function == "builtins.IsNonOverlappingAndDenseIndicator")
    return writer.call("rl::dense_indicator", {writer.make_list(inputs)});
  if (const auto* known = std::ranges::find(number_functions, function, &NumberFunction::name);
      known != std::end(number_functions)) {
    const bool is_exact = !known->op_for_ints.empty() && std::ranges::all_of(inputs, is_integral);
    return writer.call(is_exact ? known->op_for_ints : known->op, Arguments{inputs});
  }
  const auto [module, name] = split_path(function);
  if (module != "_operator" && module != "math") return writer.missing(std::string(function), inputs);
  return writer.call(fmt::format("aten::{}", name), Arguments{inputs});
}

bool only_needs_magnitudes(std::string_view function) {
  return std::ranges::count(functions_of_magnitudes, function) > 0;
}

}  // namespace rushlight::core::exported
