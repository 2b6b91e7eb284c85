#include <cmath>
#include <numbers>

#include "frontend/script/globals.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/notation.h"
#include "runtime/ir/typing.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

constexpr std::pair<std::string_view, double> named_reals[] = {{"inf", HUGE_VAL},
                                                               {"nan", NAN},
                                                               {"pi", std::numbers::pi},
                                                               {"e", std::numbers::e},
                                                               {"tau", 2 * std::numbers::pi}};

/// What `torch` names besides the dtypes' proper names: dtypes, layouts and memory formats.
constexpr std::pair<std::string_view, int> named_codes[] = {{"short", 2},
                                                            {"int", 3},
                                                            {"long", 4},
                                                            {"half", 5},
                                                            {"float", 6},
                                                            {"double", 7},
                                                            {"complex64", 9},
                                                            {"cfloat", 9},
                                                            {"complex128", 10},
                                                            {"cdouble", 10},
                                                            {"qint8", 12},
                                                            {"quint8", 13},
                                                            {"qint32", 14},
                                                            {"quint4x2", 16},
                                                            {"strided", 0},
                                                            {"sparse_coo", 1},
                                                            {"sparse_csr", 2},
                                                            {"sparse_csc", 3},
                                                            {"contiguous_format", 0},
                                                            {"preserve_format", 1},
                                                            {"channels_last", 2},
                                                            {"channels_last_3d", 3}};

std::optional<Value> find_real(std::string_view name) {
  for (const auto& [known, real] : named_reals) {
    if (known == name) return real;
  }
  return std::nullopt;
}

std::optional<Value> find_code(std::string_view name) {
  for (const DType dtype : all_dtypes) {
    if (name_of(dtype) == name) return static_cast<int>(dtype);
  }
  for (const auto& [known, code] : named_codes) {
    if (known == name) return code;
  }
  return std::nullopt;
}

std::optional<Value> find_enum_member(const TypePtr& type, std::string_view name) {
  if (!type || !type->is(TypeKind::Enum)) return std::nullopt;
  for (const auto& [member, value] : type->constants) {
    if (member == name) return make_tuple_value({member, value}, type);
  }
  return std::nullopt;
}

Values evaluate_all(std::span<const Expression> exprs, Globals& globals) {
  Values values;
  for (const Expression& expr : exprs) values.push_back(evaluate_constant(expr, globals));
  return values;
}

Value evaluate_dict(const Expression& expr, Globals& globals) {
  const Values items = evaluate_all(expr.parts, globals);
  auto dict = Ref<Dict>::make();
  for (size_t index = 0; index < items.size(); index += 2) dict->set(items[index], items[index + 1]);
  return dict;
}

std::optional<Value> evaluate_call(const Expression& call, Globals& globals) {
  const std::string path = globals.path_of(call[0]);
  const std::span<const Expression> arguments = call.from(1);
  if (path == "annotate" && arguments.size() == 2) {
    return evaluate_constant(arguments[1], evaluate_type(arguments[0], globals), globals);
  }
  if (const TypePtr type = globals.find_class(path); type && type->is(TypeKind::Tuple)) {
    return fit_literal(make_tuple_value(evaluate_all(arguments, globals)), type);
  }
  if (arguments.size() != 1) return std::nullopt;
  if (path == "torch.device") return evaluate_constant(arguments[0], Type::of(TypeKind::Device), globals);
  if (path != "float") return std::nullopt;
  const Value given = evaluate_constant(arguments[0], globals);
  if (given.is_number()) return given.real();
  return given.string() == "-inf" ? Value(-HUGE_VAL) : find_real(given.string());
}

std::optional<Value> evaluate_sign(const Expression& expr, Globals& globals) {
  const Value operand = evaluate_constant(expr[0], globals);
  if (expr.text == "~") return std::nullopt;
  return expr.text == "-" ? negated(operand) : operand;
}

/// `1.5-2j`.
std::optional<Value> evaluate_complex(const Expression& expr, Globals& globals) {
  if (expr.text != "+" && expr.text != "-") return std::nullopt;
  const Values parts = evaluate_all(expr.parts, globals);
  if (!parts[0].is_number() || !parts[1].is(Value::Tag::Complex)) return std::nullopt;
  const auto [real, imag] = (expr.text == "-" ? negated(parts[1]) : parts[1]).complex();
  return ComplexNumber{parts[0].real() + real, imag};
}

std::optional<Value> try_evaluate(const Expression& expr, Globals& globals) {
  switch (expr.kind) {
    case Kind::Literal: return expr.value;
    case Kind::Name:
    case Kind::Attribute: return find_named_constant(globals.path_of(expr), globals);
    case Kind::Unary: return evaluate_sign(expr, globals);
    case Kind::Binary: return evaluate_complex(expr, globals);
    case Kind::Tuple: return make_tuple_value(evaluate_all(expr.parts, globals));
    case Kind::List: return make_list(evaluate_all(expr.parts, globals));
    case Kind::Dict: return evaluate_dict(expr, globals);
    case Kind::Call: return evaluate_call(expr, globals);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Value> find_named_constant(std::string_view path, Globals& globals) {
  if (std::optional<Value> value = globals.find_constant(path)) return value;
  const auto [owner, name] = split_path(path);
  if (path == "infj" || path == "nanj") return ComplexNumber{0, find_real(path.substr(0, 3))->real()};
  if (owner.empty()) return name == "inf" || name == "nan" ? find_real(name) : std::nullopt;
  if (owner == "math" || owner == "cmath") return find_real(name);
  if (owner == "torch") return find_code(name) ? find_code(name) : find_real(name);
  return find_enum_member(globals.find_class(owner), name);
}

Value evaluate_constant(const Expression& expr, Globals& globals) {
  const Nesting nesting;
  std::optional<Value> value = try_evaluate(expr, globals);
  if (!value) fail("expected a constant, such as a number, a string or a list of those");
  return *std::move(value);
}

Value evaluate_constant(const Expression& expr, const TypePtr& type, Globals& globals, int repeat) {
  Value value = fit_literal(evaluate_constant(expr, globals), type, repeat);
  if (!conforms(value, *type)) fail("the constant {} is no {}", literal_text_of(value), to_string(*type));
  return value;
}

}  // namespace rushlight::core
