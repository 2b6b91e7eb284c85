#include "frontend/script/globals.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/notation.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

constexpr std::string_view broadcasting_list = "BroadcastingList";

/// Python's spellings of types that have other names in script.
constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"device", "Device"},     {"dtype", "int"},         {"layout", "int"},  {"memory_format", "int"},
    {"Number", "Scalar"},     {"list", "List"},         {"tuple", "Tuple"}, {"dict", "Dict"},
    {"LongTensor", "Tensor"}, {"FloatTensor", "Tensor"}};

/// "List" for `typing.List`, `List` and `list`.
std::string_view bare_name(std::string_view path) {
  const std::string_view name = split_path(path).second;
  for (const auto& [synonym, meaning] : synonyms) {
    if (name == synonym) return meaning;
  }
  return name;
}

TypePtr named_type(const std::string& path, Globals& globals) {
  if (path == "__torch__.torch.classes.profiler._RecordFunction") return Type::of(TypeKind::Int);
  if (TypePtr type = globals.find_class(path)) return type;
  if (!path.starts_with("__torch__.")) {
    if (TypePtr type = find_plain_type(bare_name(path))) return type;
    if (path == "torch.Size") return Type::list(Type::of(TypeKind::Int));
  }
  fail("unknown type '{}'", path);
}

TypePtr generic_type(std::string_view name, std::vector<TypePtr> parts) {
  if (name == "Tuple") return Type::tuple(std::move(parts));
  if (name == "Union") return Type::one_of(parts);
  if (name == "Dict" && parts.size() == 2) return Type::dict(parts[0], parts[1]);
  if (parts.size() == 1) {
    if (name == "List" || name.starts_with(broadcasting_list)) return Type::list(parts[0]);
    if (name == "Optional") return Type::optional(parts[0]);
    // A fork runs immediately, so a Future[T] is represented as a T.
    if (name == "Future" || name == "Await" || name == "Final") return parts[0];
  }
  fail("there is no type {} with {} parameters", name, parts.size());
}

/// The 2 of `BroadcastingList2[int]`, also inside an Optional.
int repeat_of(const Expression& annotation) {
  if (!annotation.is(Kind::Subscript)) return 0;
  const std::string& name = annotation[0].text;
  if (name == "Optional") return repeat_of(annotation[1]);
  return name.starts_with(broadcasting_list) && name.back() >= '1' && name.back() <= '9' ? name.back() - '0'
                                                                                         : 0;
}

/// A parameter without an annotation is a tensor, unless its default says otherwise.
TypePtr implied_type(const ParameterSyntax& parameter, Globals& globals) {
  if (!parameter.default_value) return Type::of(TypeKind::Tensor);
  const Value value = evaluate_constant(*parameter.default_value, globals);
  return value.is_none() ? Type::optional(Type::of(TypeKind::Tensor)) : type_of(value);
}

}  // namespace

std::pair<std::string_view, std::string_view> split_path(std::string_view path) {
  const size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return {{}, path};
  return {path.substr(0, dot), path.substr(dot + 1)};
}

TypePtr evaluate_type(const Expression& annotation, Globals& globals) {
  const Nesting nesting;
  if (annotation.is_none()) return Type::of(TypeKind::None);
  if (annotation.is(Kind::Literal) && annotation.value.is(Value::Tag::String)) {
    return evaluate_type(parse_expression(Source{"an annotation", annotation.value.string(), {}}), globals);
  }
  if (annotation.is(Kind::Binary) && annotation.text == "|") {
    return Type::one_of({evaluate_type(annotation[0], globals), evaluate_type(annotation[1], globals)});
  }
  const std::string path = globals.path_of(annotation.is(Kind::Subscript) ? annotation[0] : annotation);
  if (path.empty()) fail("expected a type, such as Tensor or List[int]");
  if (!annotation.is(Kind::Subscript)) return named_type(path, globals);
  std::vector<TypePtr> parts;
  for (const Expression& part : items_of(annotation[1])) parts.push_back(evaluate_type(part, globals));
  return generic_type(bare_name(path), std::move(parts));
}

Schema evaluate_signature(const Stmt& def, Globals& globals, const TypePtr& self) {
  Schema schema;
  schema.name = def.text;
  for (const ParameterSyntax& syntax : def.parameters) {
    Parameter parameter{.name = syntax.name, .type = self, .keyword_only = syntax.keyword_only};
    if (!self || !schema.parameters.empty()) {
      parameter.type =
          syntax.annotation ? evaluate_type(*syntax.annotation, globals) : implied_type(syntax, globals);
    }
    if (syntax.annotation) parameter.repeat = repeat_of(*syntax.annotation);
    if (syntax.default_value) {
      parameter.default_value =
          evaluate_constant(*syntax.default_value, parameter.type, globals, parameter.repeat);
    }
    schema.parameters.push_back(std::move(parameter));
  }
  if (self && schema.parameters.empty()) fail("the method {} needs a parameter for its object", def.text);
  if (!def.exprs.empty()) schema.results = {evaluate_type(def.exprs[0], globals)};
  return schema;
}

}  // namespace rushlight::core
