#include "frontend/script/overloads.h"

#include <algorithm>

#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

int cost_of(const TypePtr& type, const Var* var, const TypePtr& wanted);

int cost_of_number(TypeKind from, TypeKind to) {
  if (from == TypeKind::Tensor) return to == TypeKind::Scalar ? FromTensor : FromTensor + FromScalar;
  if (from == TypeKind::Scalar) return to == TypeKind::Float ? FromScalar : Truncating;
  if (from == TypeKind::Int) return Widening;
  if (from == TypeKind::Bool) return to == TypeKind::Int ? Widening : 2 * Widening;
  return Impossible;
}

/// The highest conversion cost among the items. `wanted` is cycled through: a list has one part and a dict
/// two.
int cost_of_items(const std::vector<TypePtr>& types, const Var* holder, const std::vector<TypePtr>& wanted) {
  int cost = Free;
  for (size_t index = 0; index < types.size() && cost < Impossible; ++index) {
    const Var* item = holder != nullptr ? holder->node()->input(index) : nullptr;
    cost = std::max(cost, cost_of(types[index], item, wanted[index % wanted.size()]));
  }
  return cost;
}

int cost_of_container(const Type& type, const Var* var, const Type& wanted) {
  if (var != nullptr && is_fresh_literal(*var) && type.is(wanted.kind)) {
    return cost_of_items(types_of(var->node()->inputs()), var, wanted.parts);
  }
  const bool same_length = wanted.is(TypeKind::Tuple) && wanted.parts.size() == type.parts.size();
  if (!type.is(TypeKind::Tuple) || !(same_length || wanted.is(TypeKind::List))) return Impossible;
  const Var* holder = var != nullptr && var->is_made_by(NodeKind::TupleConstruct) ? var : nullptr;
  return Widening + cost_of_items(type.parts, holder, wanted.parts);
}

/// `var`, where it is known, is the value of that type.
int cost_of(const TypePtr& type, const Var* var, const TypePtr& wanted) {
  if (is_subtype(*type, *wanted)) return Free;
  switch (wanted->kind) {
    case TypeKind::Int:
    case TypeKind::Float:
    case TypeKind::Scalar: return cost_of_number(type->kind, wanted->kind);
    case TypeKind::Device: return type->is(TypeKind::String) ? Widening : Impossible;
    case TypeKind::List:
    case TypeKind::Tuple:
    case TypeKind::Dict: return cost_of_container(*type, var, *wanted);
    case TypeKind::Union: {
      int cost = Impossible;
      for (const TypePtr& member : wanted->parts) cost = std::min(cost, cost_of(type, var, member));
      return cost;
    }
    default: return Impossible;
  }
}

/// What a schema's type variables stand for in one call.
class TypeVariables {
 public:
  explicit TypeVariables(const Schema& schema)
      : may_widen_(std::ranges::none_of(schema.parameters, &Parameter::written)) {}

  void learn(const TypePtr& pattern, const TypePtr& actual) {
    if (pattern->is(TypeKind::Variable)) {
      bind(pattern->name, actual);
    } else if (pattern->is(TypeKind::Union)) {
      if (!actual->is(TypeKind::None)) learn(pattern->parts[0], without_none(actual));
    } else if (pattern->is(TypeKind::List) && actual->is(TypeKind::Tuple)) {
      if (!actual->parts.empty()) learn(pattern->parts[0], join(actual->parts));
    } else if (pattern->is(actual->kind) && pattern->parts.size() == actual->parts.size()) {
      for (size_t index = 0; index < pattern->parts.size(); ++index)
        learn(pattern->parts[index], actual->parts[index]);
    }
  }

  TypePtr substitute(const TypePtr& pattern) const {
    return map_leaves(pattern, [&](const TypePtr& leaf) {
      if (!leaf->is(TypeKind::Variable)) return leaf;
      const auto found = bound_.find(leaf->name);
      return found != bound_.end() ? found->second : Type::of(TypeKind::Tensor);
    });
  }

 private:
  void bind(std::string_view name, const TypePtr& actual) {
    TypePtr& bound = bound_.emplace(name, actual).first->second;
    const bool related = actual->is(TypeKind::None) || is_subtype(*bound, *actual);
    if (related && (may_widen_ || bound->is(TypeKind::Never))) bound = join(bound, actual);
  }

  bool may_widen_;  // A container that is written keeps its element type.
  std::unordered_map<std::string_view, TypePtr> bound_;
};

/// Whether `var` could only be meant as an item of the list that `parameter` is.
bool is_loose_item(const Var& var, const Parameter& parameter) {
  const TypePtr wanted = without_none(parameter.type);
  if (!wanted->is(TypeKind::List) || wanted->parts[0]->is(TypeKind::Variable) || suits(*var.type, wanted))
    return false;
  return cost_of(var.type, &var, parameter.type) >= Impossible;
}

bool is_last_positional(const Schema& schema, size_t index) {
  return index + 1 == schema.parameters.size() || schema.parameters[index + 1].keyword_only;
}

Var* find_named(const Arguments& arguments, std::string_view parameter) {
  for (const auto& [name, var] : arguments.named) {
    if (name == parameter || (name == "input" && parameter == "self")) return var;
  }
  return nullptr;
}

/// Assigns the arguments to parameters, without regard to conversion costs.
std::optional<Match> distribute(const Schema& schema, const Arguments& arguments) {
  Match match;
  std::span<Var* const> rest = arguments.positional;
  size_t named_count = 0;
  for (const Parameter& parameter : schema.parameters) {
    const bool takes_the_rest = is_last_positional(schema, match.slots.size());
    Match::Slot& slot = match.slots.emplace_back();
    if (!parameter.keyword_only && !rest.empty()) {
      slot.gathered = takes_the_rest && is_loose_item(*rest[0], parameter);
      slot.given.assign(rest.begin(), slot.gathered ? rest.end() : rest.begin() + 1);
      rest = rest.subspan(slot.given.size());
    } else if (Var* var = find_named(arguments, parameter.name)) {
      slot.given = {var};
      ++named_count;
    } else if (!parameter.default_value) {
      return std::nullopt;
    }
    if (parameter.repeat > 0 && slot.given.size() == 1 && is_loose_item(*slot.given[0], parameter)) {
      slot.gathered = true;
      slot.given = Vars(parameter.repeat, slot.given[0]);
    }
  }
  if (named_count != arguments.named.size() || (!rest.empty() && !schema.variadic)) return std::nullopt;
  match.extra.assign(rest.begin(), rest.end());
  return match;
}

bool is_empty_literal(const Var& var) { return is_fresh_literal(var) && var.node()->inputs().empty(); }

int cost_of(const Match::Slot& slot, const Type& declared) {
  if (slot.given.empty()) return Free;
  if (declared.is(TypeKind::Any)) return ToAnything;
  const TypePtr wanted = slot.gathered ? without_none(slot.type)->parts[0] : slot.type;
  int cost = declared.is(TypeKind::Variable) ? ToAnything : Free;
  for (const Var* var : slot.given) cost = std::max(cost, cost_of(var->type, var, wanted));
  return cost + (slot.gathered ? Gathering : Free);
}

}  // namespace

std::string to_string(const Arguments& arguments) {
  std::string text;
  const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  for (const Var* var : arguments.positional) add(to_string(*var->type));
  for (const auto& [name, var] : arguments.named) add(fmt::format("{}={}", name, to_string(*var->type)));
  return "(" + text + ")";
}

bool is_fresh_literal(const Var& var) {
  return var.name.empty() &&
         (var.is_made_by(NodeKind::ListConstruct) || var.is_made_by(NodeKind::DictConstruct));
}

std::pair<int, TypePtr> plan_conversion(const Var& var, const TypePtr& wanted) {
  std::pair<int, TypePtr> best{Impossible, wanted};
  for (const TypePtr& member : members_of(wanted)) {
    if (const int cost = cost_of(var.type, &var, member); cost < best.first) best = {cost, member};
  }
  return best;
}

std::optional<Match> match_schema(const Schema& schema, const Arguments& arguments) {
  std::optional<Match> match = distribute(schema, arguments);
  if (!match) return match;
  TypeVariables variables(schema);
  for (size_t index = 0; const Match::Slot& slot : match->slots) {
    const TypePtr& pattern = schema.parameters[index++].type;
    if (!slot.gathered && !slot.given.empty() && !is_empty_literal(*slot.given[0])) {
      variables.learn(pattern, slot.given[0]->type);
    }
  }
  for (size_t index = 0; Match::Slot & slot : match->slots) {
    const TypePtr& declared = schema.parameters[index++].type;
    slot.type = variables.substitute(declared);
    match->cost += cost_of(slot, *declared);
    if (match->cost >= Impossible) return std::nullopt;
  }
  for (const TypePtr& result : schema.results) match->results.push_back(variables.substitute(result));
  return match;
}

}  // namespace rushlight::core
