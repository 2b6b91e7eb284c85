#include "frontend/script/emitter.h"
#include "frontend/script/hints_wrapper.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

/// Null if it is given neither by position nor by name.
const Expression* argument_at(std::span<const Expression> arguments, size_t position, std::string_view name) {
  for (const Expression& argument : arguments) {
    if (argument.is(Kind::Keyword) && argument.text == name) return &argument[0];
  }
  return position < arguments.size() && !arguments[position].is(Kind::Keyword) ? &arguments[position]
                                                                               : nullptr;
}

Node::Attributes evaluate_hints(const Expression& dict, Globals& globals) {
  Node::Attributes hints;
  for (size_t index = 0; index + 1 < dict.parts.size(); index += 2) {
    const Value key = evaluate_constant(dict[index], globals);
    if (!key.is(Value::Tag::String))
      refuse("the key of a hint is a string, but one is {}", to_string(*type_of(key)));
    hints.emplace_back(key.string(), evaluate_constant(dict[index + 1], globals));
  }
  return hints;
}

}  // namespace

Var* Emitter::call_hints_wrapper(std::span<const Expression> arguments) {
  const Expression* body = argument_at(arguments, 0, "body_fn");
  const Expression* operands = argument_at(arguments, 1, "args");
  const Expression* keywords = argument_at(arguments, 2, "kwargs");
  const Expression* hints = argument_at(arguments, 3, "hints");
  if (body == nullptr || operands == nullptr || hints == nullptr || !hints->is(Kind::Dict) ||
      arguments.size() != (keywords != nullptr ? 4 : 3))
    fail("write hints_wrapper(function, (arguments,), {{}}, hints={{\"key\": value}})");
  if (keywords != nullptr && (!keywords->is(Kind::Dict) || !keywords->parts.empty()))
    refuse("hints_wrapper takes no keyword arguments for its body; pass them by position");
  const Function* function = body->is(Kind::Name) ? locals_.find(body->text).function : nullptr;
  if (function == nullptr) function = globals_.find_function(global_path(*body));
  if (function == nullptr) fail("the body of a hints_wrapper must be the name of a function");
  Var* tuple = emit(*operands);
  if (is_never(tuple)) return tuple;
  if (!has_kind(tuple, TypeKind::Tuple))
    fail("hints_wrapper takes its arguments in a tuple, not in {}", to_string(*tuple->type));
  const Vars inputs = arrange(function->schema(), Arguments{unpack_tuple(tuple)});
  auto hinted = std::make_shared<Hinted>(copy_graph(function->graph()), evaluate_hints(*hints, globals_));
  return add_hints_wrapper(builder, std::move(hinted), inputs).output();
}

}  // namespace rushlight::core
