#include "passes/specialize/partial/residual.h"

#include "runtime/ir/operator.h"
#include "runtime/support/stack.h"
#include "runtime/value/containers.h"

namespace rushlight::core::partial {

Unknown* as_unknown(const Value& value) {
  auto* unknown = value.is(Value::Tag::Unknown) ? static_cast<Unknown*>(value.counted()) : nullptr;
  return unknown != nullptr && !unknown->is_pinned ? unknown : nullptr;
}

Value make_unknown(Var* var, Value sample, bool is_exact, bool keeps_changing) {
  auto unknown = Ref<Unknown>::make();
  unknown->var = var;
  unknown->sample = std::move(sample);
  unknown->is_exact = is_exact;
  unknown->keeps_changing = keeps_changing;
  return {Value::Tag::Unknown, unknown.leak()};
}

Value make_unknown(const Condition& condition) {
  if (proven(condition)) return true;
  if (proven(!condition)) return false;
  Value value = make_unknown(nullptr, condition.holds_at_samples(), true, false);
  as_unknown(value)->condition = condition;
  return value;
}

void check_nesting(int depth) {
  constexpr int deepest = 64;
  if (depth > deepest) throw Barrier{"containers nest too deeply"};
  check_stack_at(depth);
}

Residual::Scope::Scope(Residual& residual, Block& block)
    : residual_(residual), block_(std::exchange(residual.block_, &block)), builder_(residual.builder_) {
  residual.builder_ = Builder(block, builder_.location);
}

Residual::Scope::Scope(Residual& residual, int depth)
    : residual_(residual), block_(residual.block_), builder_(residual.builder_) {
  for (int open = residual.depth(); open > depth; --open) {
    residual.builder_ = Builder(*residual.block_->owner(), builder_.location);
    residual.block_ = residual.block_->owner()->owner();
  }
}

Residual::Scope::~Scope() {
  residual_.block_ = block_;
  residual_.builder_ = builder_;
}

Var* Residual::apply(std::string_view name, const Vars& inputs) {
  const Operator& op = the_operator(name);
  const Node& node = builder_.apply(op, inputs, op.schema.results);
  return node.outputs().empty() ? nullptr : node.output();
}

void Residual::guard(Var* var, Fact fact) {
  auto guards = std::make_shared<Guards>();
  fact.location = builder_.location;
  guards->facts.push_back(std::move(fact));
  builder_.add(NodeKind::Guard, {var}).payload = std::move(guards);
}

Var* Residual::typed(Var* var, const TypePtr& type) {
  const bool fits = !var->type->is(TypeKind::Never) && is_subtype(*var->type, *type);
  return fits ? var : builder_.make(NodeKind::Cast, {var}, type);
}

void Residual::pin(Unknown& unknown, const Value& value) {
  if (!unknown.condition) {
    // What is learned holds wherever the value is seen, so the guard must not be inside a block.
    const Scope beside_its_definition(*this, depth_of(*unknown.var));
    guard(unknown.var, Fact::equal_to(value));
  } else if (!expect(value.boolean() ? *unknown.condition : !*unknown.condition)) {
    throw Barrier{"it raises an error", Obstacle::Passing};
  }
  unknown.sample = value;
  unknown.is_pinned = true;
}

Value Residual::concrete(const Value& value) {
  if (value.is(Value::Tag::Size)) return value.integer();
  if (!value.is(Value::Tag::Unknown)) return value;
  if (Unknown* unknown = as_unknown(value)) {
    if (unknown->condition) unknown->sample = decide(*unknown->condition);
    if (unknown->size) return unknown->size->exact();
    if (!unknown->is_exact) throw Barrier{"it needs a value that is only known while the graph runs"};
    if (unknown->keeps_changing) throw Barrier{"it needs a value that keeps changing"};
    pin(*unknown, Value(unknown->sample));
  }
  return static_cast<Unknown*>(value.counted())->sample;
}

Value Residual::deeply_concrete(const Value& value, int depth) {
  check_nesting(depth);
  if (value.is(Value::Tag::Object) || children_of(value).empty()) return concrete(value);
  Values items;
  bool changed = false;
  for (const Value& child : children_of(value)) {
    changed |= !identical(items.emplace_back(deeply_concrete(child, depth + 1)), child);
  }
  if (!changed) return value;
  if (value.is(Value::Tag::Tuple)) return make_tuple_value(std::move(items), value.tuple().type());
  // In place, so that the container keeps its identity. The guards make old and new items equal.
  if (value.is(Value::Tag::List)) {
    value.list().edit() = std::move(items);
  } else {
    for (size_t index = 0; index < items.size(); ++index)
      value.dict().set(value.dict().keys()[index], items[index]);
  }
  return value;
}

}  // namespace rushlight::core::partial
