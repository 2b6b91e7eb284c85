#include "frontend/formats/exported/input_checks.h"

#include <cmath>

#include "runtime/ir/text/notation.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/ir/typing.h"
#include "runtime/value/containers.h"

namespace rushlight::core::exported {
namespace {

/// scale * symbol + shift, the only form that an input's size can be given.
struct Linear {
  std::string symbol{};
  int64_t scale = 0;
  int64_t shift = 0;
};

/// Reads SymPy's spelling, such as `Add(Mul(Integer(2), Symbol('s0')), Integer(1))`.
std::optional<Linear> read_linear(const Expression& expr, Globals& globals) {
  constexpr int64_t largest = INT32_MAX;
  const std::string function =
      expr.is(Expression::Kind::Call) && expr.parts.size() > 1 ? dotted_name(expr[0]) : "";
  if (function == "Symbol") return Linear{evaluate_constant(expr[1], globals).string(), 1, 0};
  if (function != "Integer" && function != "Add" && function != "Mul") return std::nullopt;
  Linear total{.shift = function == "Mul" ? 1 : 0};
  for (const Expression& part : expr.from(1)) {
    const std::optional<Linear> term = function == "Integer"
                                           ? Linear{.shift = evaluate_constant(part, globals).integer()}
                                           : read_linear(part, globals);
    if (!term || (!term->symbol.empty() && !total.symbol.empty()) || term->shift > largest ||
        term->shift < -largest)
      return std::nullopt;
    total = function == "Mul"
                ? Linear{total.symbol + term->symbol, total.scale * term->shift + total.shift * term->scale,
                         total.shift * term->shift}
                : Linear{total.symbol + term->symbol, total.scale + term->scale, total.shift + term->shift};
    if (std::abs(total.scale) > largest || std::abs(total.shift) > largest) return std::nullopt;
  }
  return total;
}

std::optional<Linear> read_linear(const std::string& text) {
  const Source source{"a symbolic size", text, {}};
  Globals globals(Dialect::Typed);
  return read_linear(parse_expression(source), globals);
}

}  // namespace

InputChecks::InputChecks(Json program, std::vector<Argument> declared, Writer& writer)
    : program_(std::move(program)), declared_(std::move(declared)), writer_(writer) {}

void InputChecks::require(Var* holds, const std::string& complaint) {
  Node& branch = writer_.builder.add(NodeKind::If, {holds});
  branch.add_block();
  Writer otherwise(branch.add_block(), Dialect::Archive);
  otherwise.call("prim::RaiseException",
                 {otherwise.constant(complaint), otherwise.constant("builtins.RuntimeError")});
}

void InputChecks::add_argument(const Tree& tree, Var* value, const std::string& name) {
  arguments_.emplace_back(name, ArgumentPart{&tree, leaves_.size()});
  add_part(tree, value, name);
}

void InputChecks::add_part(const Tree& tree, Var* value, const std::string& name) {
  std::vector<TypePtr> types;
  for (const Argument& leaf : std::span(declared_).subspan(leaves_.size(), tree.leaf_count()))
    types.push_back(leaf.type);
  std::span<const TypePtr> rest = types;
  // A dict's values all have one static type.
  if (const TypePtr wanted = tree.type(rest, true); !is_subtype(*value->type, *wanted)) {
    Node& test = writer_.builder.add(NodeKind::IsInstance, {value}, {Type::of(TypeKind::Bool)});
    test.payload = std::make_shared<TypePayload>(wanted);
    require(test.output(), fmt::format("{} must be {}", name, to_string(*wanted)));
    value = writer_.cast(value, wanted);
  }
  if (tree.kind == Tree::Kind::Leaf) return add_leaf(value, name);
  if (tree.kind == Tree::Kind::Dict) {
    Var* count = writer_.constant(static_cast<int64_t>(tree.keys.size()));
    require(writer_.call("aten::eq", {writer_.call("aten::len", {value}), count}),
            fmt::format("{} must have just the keys {}", name, to_text(make_list(tree.keys))));
  }
  for (size_t index = 0; index < tree.children.size(); ++index) {
    const Value key = tree.kind == Tree::Kind::Dict ? tree.keys[index] : Value(static_cast<int64_t>(index));
    Var* child = tree.kind == Tree::Kind::Dict
                     ? writer_.call("aten::__getitem__", {value, writer_.constant(key)})
                     : writer_.tuple_item(value, writer_.constant(key));
    add_part(tree.children[index], child, fmt::format("{}[{}]", name, literal_text_of(key)));
  }
}

void InputChecks::add_leaf(Var* value, const std::string& name) {
  const Argument& declared = declared_[leaves_.size()];
  leaves_.push_back(value);
  const Json graph = program_["graph_module"]["graph"];
  if (declared.type->is(TypeKind::Tensor))
    return check_tensor(value, graph["tensor_values"][declared.name], name);
  if (declared.kind == Argument::Kind::Name && declared.type->is(TypeKind::Int))
    return check_symbolic(value, graph["sym_int_values"][declared.name], name);
  if (declared.kind == Argument::Kind::WideInteger)
    return require(writer_.constant(false), fmt::format("{} was exported with more than 64 bits", name));
  if (declared.kind != Argument::Kind::Literal || declared.literal.is_none()) return;
  Var* exported = writer_.constant(declared.literal);
  const bool is_nan = declared.type->is(TypeKind::Float) && std::isnan(declared.literal.real());
  require(is_nan ? writer_.call("aten::isnan", {value}) : writer_.call("aten::eq", {value, exported}),
          fmt::format("{} must be {}, as it was in the export", name, literal_text_of(declared.literal)));
}

void InputChecks::check_tensor(Var* tensor, const Json& meta, const std::string& name) {
  const DType dtype = read_dtype(meta["dtype"]);
  const std::vector<Json> sizes = meta["sizes"].items();
  Shape fixed;
  std::string shown;
  for (const Json& size : sizes) {
    const std::optional<Json> known = size.find("as_int");
    fixed.push_back(known ? known->integer() : -1);
    shown += (shown.empty() ? "" : ", ") + (known ? std::to_string(fixed.back()) : "?");
  }
  writer_.call("rl::check_exported_tensor",
               {tensor, writer_.constant(name), writer_.constant(static_cast<int>(dtype)),
                writer_.constant(make_int_list(fixed)),
                writer_.constant(fmt::format("{}[{}]", name_of(dtype), shown))});
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    if (fixed[dim] >= 0) continue;
    check_symbolic(writer_.call("aten::size", {tensor, writer_.constant(dim)}), sizes[dim],
                   fmt::format("{}.size({})", name, dim));
  }
}

void InputChecks::check_symbolic(Var* size, const Json& symbolic, const std::string& name) {
  const std::optional<Json> expression = symbolic.find("as_expr");
  const std::optional<Linear> form = expression ? read_linear((*expression)["expr_str"].text())
                                                : Linear{.shift = symbolic["as_int"].integer()};
  if (!form) return;  // The export's guards check any other form.
  if (form->scale == 0) {
    return require(writer_.call("aten::eq", {size, writer_.constant(form->shift)}),
                   fmt::format("{} must be {}, as it was in the export", name, form->shift));
  }
  const std::optional<Json> range = program_["range_constraints"].find(form->symbol);
  const auto bound = [&](const char* key, int64_t otherwise) {
    const std::optional<Json> given = range ? range->find(key) : std::nullopt;
    return writer_.constant(given && !given->is_wide_integer() ? given->integer() : otherwise);
  };
  Var* symbol =
      writer_.call("rl::solve_exported_size",
                   {size, writer_.constant(name), writer_.constant(form->scale),
                    writer_.constant(form->shift), bound("min_val", INT64_MIN), bound("max_val", INT64_MAX)});
  const auto [known, is_new] = symbols_.try_emplace(form->symbol, symbol, name);
  if (is_new) return;
  writer_.call("rl::check_exported_relation",
               {symbol, known->second.first, writer_.constant(name), writer_.constant(known->second.second)});
}

void InputChecks::add_guards() {
  const std::optional<Json> guards = program_.find("guards_code");
  for (const Json& guard : guards ? guards->items() : std::vector<Json>()) {
    std::unique_ptr<Graph> graph;
    try {
      graph = compile_guard(guard.text(), arguments_, types_of(leaves_));
    } catch (const Error& error) {
      writer_.missing(fmt::format("the exported guard {:?} ({})", guard.text(), error.what()));
      continue;
    }
    VarMap map;
    require(writer_.builder.copy_body(*graph, leaves_, map).at(0),
            fmt::format("the export holds only where {}", guard.text()));
  }
}

}  // namespace rushlight::core::exported
