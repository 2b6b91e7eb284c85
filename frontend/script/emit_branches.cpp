#include <algorithm>

#include "frontend/script/emitter.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

/// The cases that a test can tell apart.
std::vector<TypePtr> cases_of(const TypePtr& type) {
  std::vector<TypePtr> cases;
  for (const TypePtr& member : members_of(type)) {
    if (!member->is(TypeKind::Scalar)) {
      cases.push_back(member);
      continue;
    }
    for (const TypeKind kind : {TypeKind::Bool, TypeKind::Int, TypeKind::Float, TypeKind::Complex})
      cases.push_back(Type::of(kind));
  }
  return cases;
}

/// The part of `type` that lies within `asked`, and the part that may lie outside.
std::pair<TypePtr, TypePtr> divide(const TypePtr& type, const TypePtr& asked) {
  std::vector<TypePtr> within;
  std::vector<TypePtr> outside;
  for (const TypePtr& each : cases_of(type)) {
    (is_subtype(*each, *asked) ? within : outside).push_back(each);
    for (const TypePtr& narrower : members_of(asked)) {
      if (is_subtype(*narrower, *each)) within.push_back(narrower);
    }
  }
  return {Type::one_of(within), Type::one_of(outside)};
}

/// The second argument of `isinstance`, where a bare `list`, `dict` or `tuple` means any such.
TypePtr asked_type(const Expression& expr, const TypePtr& subject, Globals& globals) {
  const TypePtr any = Type::of(TypeKind::Any);
  std::vector<TypePtr> types;
  if (expr.is(Kind::Tuple)) {
    for (const Expression& part : expr.parts) types.push_back(asked_type(part, subject, globals));
    return Type::one_of(types);
  }
  const std::string name = dotted_name(expr);
  if (name == "list") return Type::list(any);
  if (name == "dict") return Type::dict(any, any);
  if (name != "tuple") return evaluate_type(expr, globals);
  if (subject->is(TypeKind::Any))
    refuse("isinstance(x, tuple) needs the tuple's member types where x is of type Any");
  types = members_of(subject);
  std::erase_if(types, [](const TypePtr& type) { return !type->is(TypeKind::Tuple); });
  return Type::one_of(types);
}

bool is_hidden(std::string_view name) { return name.starts_with('$'); }

}  // namespace

/// How one side of an If ended.
struct Emitter::Branch {
  Block* block;
  bool has_raised;
  bool has_returned;
  bool is_skipping;
  Environment::Changes changes;
  std::unordered_map<std::string_view, Binding> bindings{changes.begin(), changes.end()};

  /// The name's binding at the end of the branch. Nothing if no path through the branch can read it later.
  std::optional<Binding> final_binding(std::string_view name, const Environment& outer) const {
    if (has_raised || (has_returned && !is_hidden(name))) return std::nullopt;
    const auto found = bindings.find(name);
    const Binding& binding = found != bindings.end() ? found->second : outer.find(name);
    if (!binding.is_bound() && (is_skipping || name == result)) return std::nullopt;
    return binding;
  }
};

Emitter::Condition Emitter::emit_condition(const Expression& expr) {
  const Descent step(*this, expr.offset);
  if (expr.is(Kind::Not)) {
    Condition inner = emit_condition(expr[0]);
    return {negate(inner.var), std::move(inner.if_false), std::move(inner.if_true)};
  }
  if (expr.is(Kind::And) || expr.is(Kind::Or)) return emit_logical(expr);
  if (expr.is_none_test()) return emit_none_test(expr[0], expr[1].text == "is");
  return is_isinstance(expr) ? emit_isinstance(expr) : Condition{truth_of(emit(expr))};
}

bool Emitter::is_isinstance(const Expression& expr) {
  const std::string path = callee_path(expr);
  return path == "isinstance" || path == "torch.jit.isinstance";
}

Emitter::Condition Emitter::emit_logical(const Expression& expr) {
  const bool is_and = expr.is(Kind::And);
  Condition left = emit_condition(expr[0]);
  Condition right{};
  const Producer evaluate_right = [&] { return (right = emit_condition(expr[1])).var; };
  const Producer decided = [&] { return is_and ? false_ : true_; };
  Condition both{is_and ? choose(left, evaluate_right, decided) : choose(left, decided, evaluate_right)};
  const auto proof = is_and ? &Condition::if_true : &Condition::if_false;
  both.*proof = std::move(left.*proof);
  std::ranges::move(right.*proof, std::back_inserter(both.*proof));
  // The other outcome may be due to either operand, so it refines only the variables that both operands
  // refine.
  const auto doubt = is_and ? &Condition::if_false : &Condition::if_true;
  for (const auto& [name, type] : left.*doubt) {
    const auto other = std::ranges::find(right.*doubt, name, &Refinements::value_type::first);
    if (other != (right.*doubt).end()) (both.*doubt).emplace_back(name, join(type, other->second));
  }
  return both;
}

Emitter::Condition Emitter::emit_none_test(const Expression& subject, bool is_none) {
  Var* value = emit(subject);
  const auto at_run_time = [&] {
    return call(is_none ? "aten::__is__" : "aten::__isnot__", {value, constant({})});
  };
  Condition condition = test_type(subject, value, Type::of(TypeKind::None), at_run_time);
  if (is_none) return condition;
  Var* flag = condition.var->constant() != nullptr ? negate(condition.var) : condition.var;
  return {flag, std::move(condition.if_false), std::move(condition.if_true)};
}

Emitter::Condition Emitter::emit_isinstance(const Expression& call) {
  if (call.parts.size() != 3) fail("isinstance takes a value and a type");
  Var* value = emit(call[1]);
  const TypePtr asked = asked_type(call[2], value->type, globals_);
  return test_type(call[1], value, asked, [&] {
    Node& node = builder.add(NodeKind::IsInstance, {value}, {Type::of(TypeKind::Bool)});
    node.payload = std::make_shared<TypePayload>(asked);
    return node.output();
  });
}

Emitter::Condition Emitter::test_type(const Expression& subject, Var* value, const TypePtr& asked,
                                      const Producer& at_run_time) {
  if (is_never(value)) return {value};
  const auto [within, outside] = divide(value->type, asked);
  if (within->is(TypeKind::Never)) return {false_};
  if (outside->is(TypeKind::Never)) return {true_};
  // An archive spells out its casts.
  if (!subject.is(Kind::Name) || globals_.dialect == Dialect::Archive) return {at_run_time()};
  return {at_run_time(), {{subject.text, within}}, {{subject.text, outside}}};
}

Var* Emitter::truth_of(Var* value) {
  switch (value->type->kind) {
    case TypeKind::Bool:
    case TypeKind::Never: return value;
    case TypeKind::None: return false_;
    case TypeKind::String:
    case TypeKind::List:
    case TypeKind::Tuple:
    case TypeKind::Dict: return call("aten::ne", {emit_length(value), constant(0)});
    case TypeKind::Class: return call_method("__bool__", {{value}});
    default: return call("aten::Bool", {value});
  }
}

Var* Emitter::negate(Var* flag) {
  if (const Value* known = flag->constant()) return known->boolean() ? false_ : true_;
  return call("aten::__not__", {flag});
}

void Emitter::refine(const Refinements& refinements) {
  for (const auto& [name, type] : refinements) {
    if (Var* var = locals_.find(name).var) locals_.set(name, {var, type});
  }
}

void Emitter::inside(Block& block, const Action& action) {
  const Builder outer = std::exchange(builder, Builder(block, builder.location));
  action();
  builder = outer;
}

Emitter::Branch Emitter::emit_branch(Block& block, const Refinements& refinements, const Action& action) {
  const Environment::Mark mark = locals_.mark();
  refine(refinements);
  inside(block, action);
  return {&block, std::exchange(has_raised_, false), is_surely(returned), is_surely(skipping),
          locals_.roll_back(mark)};
}

void Emitter::branch(const Condition& condition, const Action& if_true, const Action& if_false) {
  // The branch that a constant condition rules out is skipped, since it need not be well typed. In an archive
  // both branches are kept, because dropping one would change the types that PyTorch inferred.
  if (const Value* known = condition.var->constant();
      known != nullptr && globals_.dialect != Dialect::Archive) {
    refine(known->boolean() ? condition.if_true : condition.if_false);
    return known->boolean() ? if_true() : if_false();
  }
  const bool had_raised = std::exchange(has_raised_, false);
  Node& node = builder.add(NodeKind::If, {condition.var});
  Branch first = emit_branch(node.add_block(), condition.if_true, if_true);
  Branch second = emit_branch(node.add_block(), condition.if_false, if_false);
  for (const auto& [name, binding] : first.changes) merge(name, first, second);
  for (const auto& [name, binding] : second.changes) {
    if (!first.bindings.contains(name)) merge(name, first, second);
  }
  has_raised_ = had_raised || (first.has_raised && second.has_raised);
}

void Emitter::merge(std::string_view name, Branch& first, Branch& second) {
  const std::optional<Binding> ends[] = {first.final_binding(name, locals_),
                                         second.final_binding(name, locals_)};
  if (!ends[0] && !ends[1]) return;
  // A branch after which the name is never read takes the other branch's binding.
  const Binding& a = ends[0] ? *ends[0] : *ends[1];
  const Binding& b = ends[1] ? *ends[1] : *ends[0];
  if (a.var == nullptr || b.var == nullptr)
    return locals_.set(name, a.function == b.function && a.var == b.var ? a : Binding{});

  const TypePtr type = join(a.type(), b.type());
  if (a.var == b.var && a.var->block() != first.block && a.var->block() != second.block) {
    return locals_.set(name, {a.var, is_subtype(*a.var->type, *type) ? nullptr : type});
  }
  for (size_t side = 0; Block * block : {first.block, second.block}) {
    const std::optional<Binding>& end = ends[side++];
    inside(*block, [&] { block->add_result(end ? read(*end) : uninitialized(type)); });
  }
  Var* output = first.block->owner()->add_output(type);
  if (!is_hidden(name)) output->name = name;
  locals_.set(name, {output});
}

Var* Emitter::choose(const Condition& condition, const Producer& if_true, const Producer& if_false) {
  constexpr std::string_view chosen = "$chosen";
  branch(
      condition, [&] { locals_.set(chosen, {if_true()}); }, [&] { locals_.set(chosen, {if_false()}); });
  Var* value = locals_.find(chosen).var;
  locals_.set(chosen, {});
  return value != nullptr ? value : uninitialized(Type::of(TypeKind::Never));
}

}  // namespace rushlight::core
