#include "frontend/formats/exported/guards.h"

#include <algorithm>
#include <charconv>

#include "frontend/formats/exported/python_numbers.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/notation.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::exported {
namespace {

using Syntax = Expression::Kind;

constexpr std::pair<std::string_view, std::string_view> functions_of_symbols[] = {
    {"+", "add"},  {"-", "sub"},     {"*", "mul"},     {"/", "truediv"}, {"//", "floordiv"}, {"%", "mod"},
    {"**", "pow"}, {"<<", "lshift"}, {">>", "rshift"}, {"&", "and_"},    {"|", "or_"},       {"^", "xor"},
    {"==", "eq"},  {"!=", "ne"},     {"<", "lt"},      {"<=", "le"},     {">", "gt"},        {">=", "ge"}};

constexpr std::string_view wide_mark = "wide_integer";

/// Script has no literal for an integer that needs more than 64 bits, so each becomes `wide_integer(N.)`.
std::string with_wide_integers_marked(std::string_view code) {
  const auto is_in_word = [](char next) {
    return std::isalnum(static_cast<uint8_t>(next)) != 0 || next == '.';
  };
  std::string marked;
  while (!code.empty()) {
    const auto length = static_cast<size_t>(std::ranges::find_if_not(code, is_in_word) - code.begin());
    const std::string_view word = code.substr(0, std::max<size_t>(length, 1));
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    const bool is_quoted = marked.ends_with('\'');
    const bool is_wide = error == std::errc::result_out_of_range && end == word.data() + word.size();
    marked += is_wide && !is_quoted ? fmt::format("{}({}.)", wide_mark, word) : std::string(word);
    code.remove_prefix(word.size());
  }
  return marked;
}

bool is_wide_integer(const Expression& expr) {
  return expr.is(Syntax::Call) && expr.parts.size() == 2 && dotted_name(expr[0]) == wide_mark;
}

/// Whether it is a call such as `x.size()`.
bool calls_method(const Expression& expr, std::string_view name) {
  return expr.is(Syntax::Call) && expr.parts.size() == 1 && expr[0].is(Syntax::Attribute) &&
         expr[0].text == name;
}

class GuardCompiler {
 public:
  GuardCompiler(const NamedArguments& arguments, const Vars& leaves, Block& block)
      : arguments_(arguments), leaves_(leaves), writer_(block, Dialect::Archive) {}

  Var* truth(const Expression& expr) {
    Var* value = emit(expr);
    return has_kind(value, TypeKind::Bool) ? value : apply("builtins.bool", {value});
  }

 private:
  using Branch = std::function<Var*(GuardCompiler&)>;

  Var* emit(const Expression& expr) {
    const Nesting nesting;
    switch (expr.kind) {
      case Syntax::Literal: return writer_.constant(expr.value);
      case Syntax::Unary: return emit_sign(expr);
      case Syntax::Binary: return emit_operation(expr.text, expr[0], expr[1]);
      case Syntax::Comparison: return emit_comparison(expr[0], expr.from(1));
      case Syntax::Not: return apply("torch.sym_not", {truth(expr[0])});
      case Syntax::And: return choose(truth(expr[0]), truth_of(expr[1]), always(false));
      case Syntax::Or: return choose(truth(expr[0]), always(true), truth_of(expr[1]));
      case Syntax::Conditional: return choose(truth(expr[0]), value_of(expr[1]), value_of(expr[2]));
      case Syntax::Call: return emit_call(expr);
      default: return emit_source(expr);
    }
  }

  static Branch always(bool answer) {
    return [answer](GuardCompiler& inner) { return inner.writer_.constant(answer); };
  }
  static Branch truth_of(const Expression& expr) {
    return [&expr](GuardCompiler& inner) { return inner.truth(expr); };
  }
  static Branch value_of(const Expression& expr) {
    return [&expr](GuardCompiler& inner) { return inner.emit(expr); };
  }

  /// Only one side runs, since the other may divide by zero.
  Var* choose(Var* condition, const Branch& if_true, const Branch& if_false) {
    Node& node = writer_.builder.add(NodeKind::If, {condition});
    Vars results;
    for (const Branch* branch : {&if_true, &if_false}) {
      Block& block = node.add_block();
      GuardCompiler inner(arguments_, leaves_, block);
      block.add_result(results.emplace_back((*branch)(inner)));
    }
    const bool agree = results[0]->type->is(results[1]->type->kind);
    return node.add_output(agree ? results[0]->type : Type::of(TypeKind::Scalar));
  }

  Var* apply(std::string_view function, const Vars& inputs) {
    Var* result = call_python(writer_, function, inputs);
    if (is_never(result)) fail("{}{} is unknown", function, to_string(Arguments{inputs}));
    return result;
  }

  Var* emit_sign(const Expression& expr) {
    if (expr.text == "~") return apply("_operator.sub", {writer_.constant(-1), emit(expr[0])});
    return apply(expr.text == "-" ? "_operator.neg" : "_operator.pos", {emit(expr[0])});
  }

  Var* emit_operation(std::string_view symbol, const Expression& left, const Expression& right) {
    for (const auto& [known, name] : functions_of_symbols) {
      if (known != symbol) continue;
      const std::string function = fmt::format("_operator.{}", name);
      return apply(function, {emit_operand(left, function), emit_operand(right, function)});
    }
    fail("the operator '{}' is unknown", symbol);
  }

  Var* emit_operand(const Expression& expr, std::string_view function) {
    if (!only_needs_magnitudes(function)) return emit(expr);
    if (expr.is(Syntax::Unary) && expr.text == "-" && is_wide_integer(expr[0]))
      return apply("_operator.neg", {emit(expr[0][1])});
    return emit(is_wide_integer(expr) ? expr[1] : expr);
  }

  Var* emit_comparison(const Expression& left, std::span<const Expression> links) {
    const Nesting nesting;
    Var* first = emit_operation(links[0].text, left, links[0][0]);
    if (links.size() == 1) return first;
    return choose(
        first, [&](GuardCompiler& inner) { return inner.emit_comparison(links[0][0], links.subspan(1)); },
        always(false));
  }

  Var* emit_call(const Expression& expr) {
    if (is_wide_integer(expr)) fail("it computes with an integer of more than 64 bits");
    if (calls_method(expr, "storage_offset"))
      return writer_.call("aten::storage_offset", {tensor(expr[0][0])});
    const std::string name = dotted_name(expr[0]);
    Vars inputs;
    for (const Expression& argument : expr.from(1)) inputs.push_back(emit(argument));
    return apply(expr[0].is(Syntax::Name) ? "builtins." + name : name, inputs);
  }

  /// A size or stride, a number among the arguments, or a constant such as `math.inf`.
  Var* emit_source(const Expression& expr) {
    for (const char* method : {"size", "stride"}) {
      if (!expr.is(Syntax::Subscript) || !calls_method(expr[0], method)) continue;
      return writer_.call(fmt::format("aten::{}", method),
                          {tensor(expr[0][0][0]), writer_.constant(key_in(expr).integer())});
    }
    if (!dotted_name(expr).empty()) return writer_.constant(evaluate_constant(expr, globals_).real());
    Var* number = leaf(expr);
    if (!is_subtype(*number->type, *Type::of(TypeKind::Scalar))) fail("it takes an argument for a number");
    return number;
  }

  Var* tensor(const Expression& expr) {
    if (expr.is(Syntax::Attribute) && expr.text == "_base")
      fail("it asks what the argument is a view of; export with clones of the examples");
    Var* value = leaf(expr);
    if (!has_kind(value, TypeKind::Tensor)) fail("it takes an argument for a tensor");
    return value;
  }

  Var* leaf(const Expression& expr) {
    const ArgumentPart part = locate(expr);
    if (part.tree->kind != Tree::Kind::Leaf || part.first_leaf >= leaves_.size())
      fail("it names no tensor or number among the arguments");
    return leaves_[part.first_leaf];
  }

  Value key_in(const Expression& step) {
    return step.is(Syntax::Attribute) ? Value(step.text) : evaluate_constant(step[1], globals_);
  }

  /// The name in `L['x']`, and else nothing.
  std::optional<std::string> local_in(const Expression& expr) {
    if (!expr.is(Syntax::Subscript) || dotted_name(expr[0]) != "L") return std::nullopt;
    return key_in(expr).string();
  }

  const ArgumentPart* find_argument(std::string_view name) const {
    const auto found = std::ranges::find(arguments_, name, &NamedArguments::value_type::first);
    return found != arguments_.end() ? &found->second : nullptr;
  }

  ArgumentPart argument(std::string_view name) const {
    const ArgumentPart* found = find_argument(name);
    if (found == nullptr) fail("there is no argument {:?}", name);
    return *found;
  }

  ArgumentPart locate(const Expression& expr) {
    static const Tree lone_leaf;
    const Nesting nesting;
    if (const std::optional<std::string> name = local_in(expr)) return argument(*name);
    if (!expr.is(Syntax::Subscript) && !expr.is(Syntax::Attribute)) fail("it names what is no argument");
    const Value key = key_in(expr);
    const std::optional<std::string> local = local_in(expr[0]);
    // A strict export counts the leaves of all arguments.
    if (local == "flat_args") return {&lone_leaf, static_cast<size_t>(key.integer())};
    // The signature has an argument for each item of a `*args` or `**kwargs`.
    if (local && find_argument(*local) == nullptr)
      return argument(key.is(Value::Tag::String) ? key.string()
                                                 : fmt::format("{}_{}", *local, key.integer()));
    auto [tree, first_leaf] = locate(expr[0]);
    const std::optional<size_t> position = tree->position_of(key);
    if (!position) fail("an argument has no part {}", literal_text_of(key));
    for (const Tree& earlier : std::span(tree->children).first(*position)) first_leaf += earlier.leaf_count();
    return {&tree->children[*position], first_leaf};
  }

  const NamedArguments& arguments_;
  const Vars& leaves_;
  Writer writer_;
  Globals globals_{Dialect::Typed};
};

}  // namespace

std::unique_ptr<Graph> compile_guard(std::string_view code, const NamedArguments& arguments,
                                     const std::vector<TypePtr>& leaves) {
  auto graph = std::make_unique<Graph>();
  for (const TypePtr& type : leaves) graph->add_parameter(type);
  const Expression expr = parse_expression(Source{"a guard", with_wide_integers_marked(code), {}});
  graph->add_result(GuardCompiler(arguments, graph->parameters(), *graph).truth(expr));
  return graph;
}

}  // namespace rushlight::core::exported
