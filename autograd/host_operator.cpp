#include "autograd/host_operator.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "autograd/derivatives.h"
#include "autograd/tape.h"
#include "frontend/script/library_function.h"
#include "operators/added_operators.h"
#include "operators/elementwise/copy.h"
#include "operators/registry.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/ir/typing.h"
#include "runtime/support/float_environment.h"

namespace rushlight::core {
namespace {

struct HostOperator : Operator {
  HostFunction function;
  TypePtr result;
  std::string why_opaque;
  /// The functional form that the tape records. It writes nothing, and returns the operator's results
  /// followed by the new values of the written tensors.
  Operator functional;
};

void collect_tensors(const Value& value, Values& tensors) {
  if (value.is_tensor()) tensors.push_back(value);
  for (const Value& child : children_of(value)) collect_tensors(child, tensors);
}

Values tensors_in(std::span<const Value> values) {
  Values tensors;
  for (const Value& value : values) collect_tensors(value, tensors);
  return tensors;
}

uintptr_t address_of(const std::byte* bytes) { return reinterpret_cast<uintptr_t>(bytes); }

/// A shape rule says nothing of strides or aliasing, so every tier gives a new row-major tensor.
Value made_fresh(Value value) {
  if (!value.is_tensor()) return value;
  const Tensor& tensor = value.tensor();
  const Storage& storage = tensor.storage();
  const bool is_fresh = tensor.use_count() == 1 && storage.use_count() == 1 &&
                        storage.is_plainly_writable() && tensor.offset() == 0 &&
                        tensor.layout() == Layout::contiguous(tensor.dtype(), tensor.sizes());
  return is_fresh ? value : contiguous_copy(tensor, tensor.dtype());
}

bool holds_flags(const Value& value) {
  return value.is_tensor() ? value.tensor().has_flags()
                           : value.is(Value::Tag::List) && has_flagged_tensor(children_of(value));
}

/// The host cannot handle view flags, so it gets resolved copies. What it writes to them is copied back.
Value call_on_resolved(const HostOperator& op, std::span<const Value> arguments) {
  SmallVector<std::pair<TensorRef, TensorRef>, 2> written;
  Values plain(arguments.begin(), arguments.end());
  for (size_t index = 0; index < plain.size(); ++index) {
    if (!holds_flags(plain[index])) continue;
    const auto resolve = [&](Value& value) {
      if (!value.is_tensor() || !value.tensor().has_flags()) return;
      const TensorRef copy = value.tensor().resolved();
      if (op.schema.parameters[index].written) written.emplace_back(&value.tensor(), copy);
      value = copy;
    };
    if (plain[index].is_tensor()) {
      resolve(plain[index]);
    } else {
      plain[index] = make_list(plain[index].list().items());
      std::ranges::for_each(plain[index].list().edit(), resolve);
    }
  }
  Value result = op.function(op.schema, span_of(plain));
  for (const auto& [view, copy] : written) copy_elements(*view, *copy);
  return result;
}

Value invoke(const HostOperator& op, std::span<const Value> arguments) {
  Value given = std::ranges::any_of(arguments, holds_flags) ? call_on_resolved(op, arguments)
                                                            : op.function(op.schema, arguments);
  if (op.schema.results.empty()) return {};
  std::optional<Value> result = coerce(given, op.result);
  if (!result) fail("it returned {}, but its schema says {}", describe(given), to_string(*op.result));
  if (op.body == nullptr) return *std::move(result);
  given = {};
  if (op.schema.results.size() == 1) return made_fresh(*std::move(result));
  Values items = result->tuple().items();
  result.reset();
  for (Value& item : items) item = made_fresh(std::move(item));
  return make_tuple_value(std::move(items));
}

/// The arguments as they are before the call. Only a formula can need the old contents of written ones.
Values arguments_to_save(const HostOperator& op, const Args& args) {
  Values saved(args.values.begin(), args.values.end());
  if (!derivatives_of(op.functional).has_formulas) return saved;
  for (size_t index = 0; index < saved.size(); ++index) {
    if (op.schema.parameters[index].written)
      saved[index] = args.context.tape->runner.call_helper("rl::preserved", {saved[index]});
  }
  return saved;
}

Value invoke_recorded(const HostOperator& op, const Args& args, const Values& inputs) {
  Tape& tape = *args.context.tape;
  Values written;
  for (size_t index = 0; index < args.values.size(); ++index) {
    if (op.schema.parameters[index].written) collect_tensors(args[index], written);
  }
  const Values saved = arguments_to_save(op, args);
  Value result = invoke(op, args.values);

  Values outputs = tensors_in({&result, 1});
  for (const Value& output : outputs) {
    const auto is_under = [&](const Value& input) {
      return &input.tensor().storage() == &output.tensor().storage();
    };
    if (is_differentiable(output) && std::ranges::any_of(inputs, is_under))
      refuse("gradients cannot follow a result that is a view of an argument; return a copy");
  }
  const size_t first_written = outputs.size();
  for (const Value& tensor : written)
    outputs.emplace_back(contiguous_copy(tensor.tensor(), tensor.tensor().dtype()));
  tape.record_entry(op.functional, span_of(saved), span_of(outputs));
  for (size_t index = 0; index < written.size(); ++index)
    tape.history.record_write(written[index].tensor(), outputs[first_written + index].tensor());
  return result;
}

Value run_on_host(const Args& args) {
  const auto& op = static_cast<const HostOperator&>(args.op);
  if (args.context.accelerator && !tensors_in(args.values).empty()) ++args.context.counters.host_fallbacks;
  Tape* tape = args.context.tape;
  if (tape == nullptr || !tape->is_enabled) return invoke(op, args.values);
  const Values inputs = tensors_in(args.values);
  const auto is_tracked = [&](const Value& input) {
    return static_cast<bool>(tape->history.edge_of(input.tensor()));
  };
  return std::ranges::any_of(inputs, is_tracked) ? invoke_recorded(op, args, inputs)
                                                 : invoke(op, args.values);
}

Schema functional_form_of(Schema schema) {
  for (Parameter& parameter : schema.parameters) {
    if (std::exchange(parameter.written, false)) schema.results.push_back(parameter.type);
  }
  return schema;
}

bool holds_only_tensors(const TypePtr& type) {
  if (type->is(TypeKind::List)) return holds_only_tensors(type->parts[0]);
  if (type->is(TypeKind::Union))
    return without_none(type) != type && !without_none(type)->is(TypeKind::Union) &&
           holds_only_tensors(without_none(type));
  return type->is(TypeKind::Tensor);
}

void check_schema(const Schema& schema) {
  if (!is_custom_name(schema.name)) fail("it needs a namespace of its own, as in lib::name");
  if (find_added_operators(schema.name).empty() && !find_operators(schema.name).empty())
    fail("it is built in");
  if (schema.variadic) refuse("it cannot take any number of arguments; use a list");
  for (const Parameter& parameter : schema.parameters) {
    if (parameter.written && !holds_only_tensors(parameter.type))
      fail("only tensors can be written, and '{}' is {}", parameter.name, to_string(*parameter.type));
    if (std::ranges::count(schema.parameters, parameter.name, &Parameter::name) > 1)
      fail("two arguments are named '{}'", parameter.name);
  }
}

/// The formulas in the format of a row of derivative_table.txt.
std::string formulas_of(const HostDerivative& derivative, const Schema& functional) {
  std::string text;
  for (const auto& [name, formula] : derivative) {
    const auto parameter = std::ranges::find(functional.parameters, name, &Parameter::name);
    if (parameter == functional.parameters.end() || !without_none(parameter->type)->is(TypeKind::Tensor))
      fail("its derivative names '{}', which is none of its tensors", name);
    if (formula.empty() || formula.find_first_of(";\n") != std::string::npos)
      fail("the derivative for '{}' must be one expression on one line", name);
    text += fmt::format("{}: {}\n", name, formula);
  }
  const auto is_tensor = [](const TypePtr& type) { return type->is(TypeKind::Tensor); };
  if (!text.empty() && (functional.results.empty() || !std::ranges::all_of(functional.results, is_tensor)))
    refuse("it can only have a derivative if all that it returns or writes is of the type Tensor");
  return text;
}

const Function* compile_shape_rule(const Schema& schema, std::string_view expression) {
  if (expression.empty()) return nullptr;
  if (expression.find('\n') != std::string_view::npos)
    fail("its shape rule must be one expression on one line");
  std::vector<TypePtr> tensors = schema.results;
  std::erase_if(tensors, [](const TypePtr& type) { return !type->is(TypeKind::Tensor); });
  if (tensors.empty()) fail("it has a shape rule, but none of its results is of the type Tensor");
  std::string parameters;
  for (const Parameter& parameter : schema.parameters)
    parameters += fmt::format("{}: {}, ", parameter.name, to_string(*parameter.type));
  const Function* rule = &define_library_function(
      "the shape rule of " + schema.name,
      fmt::format("def shape({}) -> {}:\n  return {}\n", parameters,
                  to_string(*(tensors.size() == 1 ? tensors[0] : Type::tuple(tensors))), expression));
  rule->graph();  // Compiles it now, so that a mistake is reported at registration.
  return rule;
}

std::string find_opacity(const Operator& op, std::string_view schema_text) {
  if (schema_text.substr(std::min(schema_text.rfind("->"), schema_text.size())).find("Tensor(") !=
      std::string_view::npos)
    return "its result aliases an argument";
  for (const TypePtr& type : op.schema.results) {
    if (type->is(TypeKind::Tensor) && op.body == nullptr) return "it returns a tensor and has no shape rule";
    const TypeKind known[] = {TypeKind::Tensor, TypeKind::Int, TypeKind::Float, TypeKind::Bool};
    if (std::ranges::count(known, type->kind) == 0) return "it returns " + to_string(*type);
  }
  return {};
}

const HostOperator& keep_forever(HostOperator op) {
  static std::mutex mutex;
  static auto* kept = new std::deque<HostOperator>;
  const std::lock_guard lock(mutex);
  return kept->emplace_back(std::move(op));
}

}  // namespace

void register_host_operator(std::string_view schema, HostFunction function, const HostDerivative& derivative,
                            std::string_view shape) try {
  const LibraryFloatScope float_scope;
  const Pool::Scope outlives_any_call(nullptr);
  HostOperator op;
  op.schema = parse_schema(schema);
  check_schema(op.schema);
  op.role = Role::Host;
  op.run = run_on_host;
  op.body = compile_shape_rule(op.schema, shape);
  op.why_opaque = find_opacity(op, schema);
  if (op.body != nullptr && !op.why_opaque.empty())
    fail("it cannot have a shape rule, since {}", op.why_opaque);
  op.function = std::move(function);
  op.result = result_of(op.schema);
  op.functional.schema = functional_form_of(op.schema);
  const std::string text = formulas_of(derivative, op.functional.schema);
  const Formulas formulas{op.schema.name, text, Formulas::Conjugating};
  op.functional.derivatives = &compile_derivatives(op.functional, text.empty() ? nullptr : &formulas);
  std::string overload(schema.substr(0, schema.find('(')));
  std::erase_if(overload, [](unsigned char letter) { return std::isspace(letter) != 0; });
  add_operator(keep_forever(std::move(op)), overload);
} catch (Error& error) {
  error.blame(fmt::format("cannot register {}", schema));
  throw;
}

const std::string& why_opaque(const Operator& op) { return static_cast<const HostOperator&>(op).why_opaque; }

TensorRef adopt_borrowed(const Tensor& borrowed, std::span<const Value> arguments) {
  const uintptr_t first = address_of(borrowed.storage().data());
  const auto size = static_cast<uintptr_t>(element_size(borrowed.dtype()));
  for (const Value& argument : tensors_in(arguments)) {
    Storage& storage = argument.tensor().storage();
    const uintptr_t start = address_of(storage.data());
    if (first < start || first + borrowed.storage().size() > start + storage.size() ||
        (first - start) % size != 0)
      continue;
    return Tensor::over(Ref(&storage), borrowed.layout(),
                        static_cast<int64_t>((address_of(borrowed.data()) - start) / size));
  }
  return contiguous_copy(borrowed, borrowed.dtype());
}

}  // namespace rushlight::core
