#include <algorithm>
#include <unordered_set>

#include "frontend/script/emitter.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

/// The variables that a statement may bind, in order.
class AssignedNames {
 public:
  explicit AssignedNames(const Stmt& stmt) { visit(stmt); }

  std::vector<std::string_view> names;

 private:
  void add(const Expression& target) {
    if (target.is(Kind::Name) && seen_.insert(target.text).second) names.push_back(target.text);
    if (!target.is(Kind::Tuple) && !target.is(Kind::List) && !target.is(Kind::Starred)) return;
    for (const Expression& part : target.parts) add(part);
  }

  void visit(const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::Assign:
        for (size_t index = 0; index + 1 < stmt.exprs.size(); ++index) add(stmt.exprs[index]);
        break;
      case Stmt::Kind::Annotated:
      case Stmt::Kind::Augmented:
      case Stmt::Kind::For: add(stmt.exprs[0]); break;
      case Stmt::Kind::With:
        if (stmt.exprs.size() > 1) add(stmt.exprs[1]);
        break;
      default: break;
    }
    for (const Stmt& inner : stmt.body) visit(inner);
    for (const Stmt& inner : stmt.otherwise) visit(inner);
  }

  std::unordered_set<std::string_view> seen_;
};

/// Whether the body has a `break` of its own.
bool breaks(const std::vector<Stmt>& body) {
  return std::ranges::any_of(body, [](const Stmt& stmt) {
    if (stmt.is(Stmt::Kind::For) || stmt.is(Stmt::Kind::While)) return false;
    return stmt.is(Stmt::Kind::Break) || breaks(stmt.body) || breaks(stmt.otherwise);
  });
}

bool is_mixed_tuple(const Type& type) {
  if (!type.is(TypeKind::Tuple)) return false;
  const TypePtr common = join(type.parts);
  return type.parts.empty() ||
         !std::ranges::all_of(type.parts, [&](const TypePtr& part) { return is_subtype(*common, *part); });
}

bool is_iterator(std::string_view path) {
  return path == "range" || path == "zip" || path == "enumerate" || path == "reversed";
}

}  // namespace

void Emitter::emit_while(const Stmt& stmt) {
  const Expression& test = stmt.exprs[0];
  Condition entry{};
  const auto condition = [&] {
    Condition now = emit_condition(test);
    if (entry.var == nullptr) entry = now;
    return now.var;
  };
  // The refinements were found for the types on entry, which the carried values keep.
  emit_loop(stmt, constant(INT64_MAX), condition, [&](Var* /*index*/) { refine(entry.if_true); });
  if (test.is(Kind::Literal) && identical(test.value, true) && !breaks(stmt.body)) {
    has_raised_ = read(returned) == false_;
    set_flags(true, false, true);
  }
}

void Emitter::emit_for(const Stmt& stmt) {
  const Expression& target = stmt.exprs[0];
  const Expression& source = stmt.exprs[1];
  Var* value = is_iterator(callee_path(source)) ? nullptr : emit(source);
  if (value != nullptr && is_mixed_tuple(*value->type)) {
    const int outer_depth = std::exchange(loop_depth_, 0);
    for (Var* item : unpack_tuple(value)) {
      assign(target, item);
      emit_block(stmt.body);
      if (read(skipping) != false_) refuse("a loop over a tuple of mixed types cannot be left early");
    }
    loop_depth_ = outer_depth;
    return;
  }
  const Iterable iterable = value != nullptr ? iterate(value) : emit_iterable(source);
  emit_loop(
      stmt, iterable.length, [&] { return true_; },
      [&](Var* index) { assign(target, iterable.item(index)); });
}

void Emitter::emit_loop(const Stmt& stmt, Var* trips, const Producer& condition,
                        const std::function<void(Var*)>& start_trip) {
  std::vector<std::string_view> carried = AssignedNames(stmt).names;
  std::erase_if(carried, [&](std::string_view name) { return locals_.find(name).var == nullptr; });
  Vars inputs{trips, condition()};
  for (const std::string_view name : carried) {
    // A variable known to be None is most likely about to be given a value.
    const Binding& binding = locals_.find(name);
    inputs.push_back(binding.type()->is(TypeKind::None) ? binding.var : read(binding));
  }
  Node& loop = builder.add(NodeKind::Loop, inputs);
  Block& body = loop.add_block();
  const Environment::Mark mark = locals_.mark();
  const bool had_raised = std::exchange(has_raised_, false);
  Var* index = body.add_parameter(Type::of(TypeKind::Int));
  for (size_t slot = 2; const std::string_view name : carried)
    bind(name, body.add_parameter(inputs[slot++]->type));

  ++loop_depth_;
  inside(body, [&] {
    start_trip(index);
    emit_block(stmt.body);
    if (has_raised_) set_flags(true, false, false);
    Var* may_go_on = read(going);
    if (may_go_on == true_ || may_go_on == false_ || stmt.is(Stmt::Kind::For)) {
      body.add_result(may_go_on == true_ ? condition() : may_go_on);
    } else {
      body.add_result(choose({may_go_on}, condition, [&] { return false_; }));
    }
    for (size_t slot = 1; const std::string_view name : carried)
      body.add_result(carried_value(name, body.parameters()[slot++]));
  });
  --loop_depth_;

  const Binding flag = locals_.find(returned);
  const Binding value = locals_.find(result);
  locals_.roll_back(mark);
  has_raised_ = had_raised;
  for (size_t slot = 2; const std::string_view name : carried)
    bind(name, loop.add_output(inputs[slot++]->type));
  if (flag.var != false_) carry_return(loop, flag, value);
}

Var* Emitter::carried_value(std::string_view name, Var* parameter) {
  if (has_raised_ || is_surely(returned)) return parameter;
  Var* value = read(name);
  if (is_never(parameter) || is_subtype(*value->type, *parameter->type)) return value;
  fail("'{}' is {} before the loop but {} after a trip; give it one type, with an annotation if need be",
       name, to_string(*parameter->type), to_string(*value->type));
}

/// Brings a `return` in the loop's body out to the code after the loop.
void Emitter::carry_return(Node& loop, const Binding& flag, const Binding& value) {
  const auto carry = [&](Var* initial, Var* last) {
    loop.add_input(initial);
    loop.block().add_parameter(last->type);
    loop.block().add_result(last);
    return loop.add_output(last->type);
  };
  Var* has_returned = carry(false_, flag.var);
  locals_.set(
      result,
      {carry(Builder(loop, builder.location).make(NodeKind::Uninitialized, {}, value.var->type), value.var)});
  locals_.set(returned, {has_returned});
  locals_.set(skipping, {has_returned});
  if (loop_depth_ > 0) locals_.set(going, {negate(has_returned)});
}

Emitter::Iterable Emitter::emit_iterable(const Expression& expr) {
  const Descent step(*this, expr.offset);
  const std::string path = callee_path(expr);
  if (!is_iterator(path)) return iterate(emit(expr));
  const std::span<const Expression> arguments = expr.from(1);
  if (arguments.empty()) fail("{} needs an argument", path);
  if (path == "range") return emit_range(emit_all(arguments));
  const Iterable first = emit_iterable(arguments[0]);
  if (path == "zip") {
    std::vector<Iterable> parts{first};
    for (const Expression& argument : arguments.subspan(1)) parts.push_back(emit_iterable(argument));
    return zipped(std::move(parts));
  }
  if (path == "reversed") {
    Var* last = call("aten::sub", {first.length, constant(1)});
    return {first.length, [=, this](Var* index) { return first.item(call("aten::sub", {last, index})); }};
  }
  Var* start =
      arguments.size() > 1 ? emit(arguments[1].is(Kind::Keyword) ? arguments[1][0] : arguments[1]) : nullptr;
  return {
      first.length, [=, this](Var* index) {
        return make_tuple({start != nullptr ? call("aten::add", {index, start}) : index, first.item(index)});
      }};
}

Emitter::Iterable Emitter::emit_range(const Vars& bounds) {
  if (bounds.empty() || bounds.size() > 3) fail("range takes one, two or three numbers");
  Vars ints;
  for (Var* bound : bounds) ints.push_back(convert(bound, Type::of(TypeKind::Int), "a bound of a range"));
  if (ints.size() == 1) return {ints[0], [](Var* index) { return index; }};
  if (ints.size() == 2) ints.push_back(constant(1));
  return {call("aten::__range_length", Arguments{ints}), [=, this](Var* index) {
            return call("aten::__derive_index", {index, ints[0], ints[2]});
          }};
}

Emitter::Iterable Emitter::zipped(std::vector<Iterable> parts) {
  Var* length = parts[0].length;
  for (const Iterable& part : std::span(parts).subspan(1)) length = call("prim::min", {length, part.length});
  return {length, [this, parts = std::move(parts)](Var* index) {
            Vars items;
            for (const Iterable& part : parts) items.push_back(part.item(index));
            return make_tuple(items);
          }};
}

Emitter::Iterable Emitter::iterate(Var* value) {
  if (has_kind(value, TypeKind::Dict)) value = call("aten::keys", {value});
  if (has_kind(value, TypeKind::Tuple)) value = make_list(unpack_tuple(value));
  return {emit_length(value), [=, this](Var* index) {
            if (has_kind(value, TypeKind::Tensor)) return call("aten::select", {value, constant(0), index});
            return call("aten::__getitem__", {value, index});
          }};
}

/// A loop that carries nothing, and whose variables end with it.
void Emitter::for_each(const Iterable& iterable, const std::function<void(Var*)>& action) {
  Block& body = builder.add(NodeKind::Loop, {iterable.length, true_}).add_block();
  const Environment::Mark mark = locals_.mark();
  const bool had_raised = has_raised_;
  inside(body, [&] { action(iterable.item(body.add_parameter(Type::of(TypeKind::Int)))); });
  body.add_result(true_);
  locals_.roll_back(mark);
  has_raised_ = had_raised;
}

void Emitter::emit_clauses(std::span<const Expression> clauses, const Action& innermost) {
  if (clauses.empty()) return innermost();
  const Nesting nesting;
  const Expression& clause = clauses[0];
  const Action rest = [&] { emit_clauses(clauses.subspan(1), innermost); };
  if (clause.is(Kind::IfClause)) return branch(emit_condition(clause[0]), rest, [] {});
  for_each(emit_iterable(clause[1]), [&](Var* item) {
    assign(clause[0], item);
    rest();
  });
}

Var* Emitter::emit_comprehension(const Expression& expr) {
  const bool is_list = expr.is(Kind::ListComprehension);
  const TypePtr unknown = Type::of(TypeKind::Tensor);
  Var* container =
      is_list ? make_list({}) : builder.make(NodeKind::DictConstruct, {}, Type::dict(unknown, unknown));
  container->name = "items";  // Naming it stops it from counting as an empty literal.
  emit_clauses(expr.from(1), [&] {
    const Vars added = is_list ? Vars{emit(expr[0])} : Vars{emit(expr[0][0]), emit(expr[0][1])};
    container->type = is_list ? Type::list(added[0]->type) : Type::dict(added[0]->type, added[1]->type);
    is_list ? call("aten::append", {container, added[0]})
            : call("aten::_set_item", {container, added[0], added[1]});
  });
  return container;
}

Var* Emitter::collect(const Expression& iterable) {
  if (!is_iterator(callee_path(iterable))) {
    Var* value = emit(iterable);
    if (has_kind(value, TypeKind::Tuple)) return make_list(unpack_tuple(value));
    if (has_kind(value, TypeKind::Tensor)) return call("aten::unbind", {value});
    return call(has_kind(value, TypeKind::Dict) ? "aten::keys" : "aten::list", {value});
  }
  const Iterable items = emit_iterable(iterable);
  Var* list = make_list({});
  list->name = "items";
  for_each(items, [&](Var* item) {
    list->type = Type::list(item->type);
    call("aten::append", {list, item});
  });
  return list;
}

}  // namespace rushlight::core
