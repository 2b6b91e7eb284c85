#include <algorithm>

#include "frontend/script/compile.h"
#include "frontend/script/emitter.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

constexpr size_t most_steps = 5'000'000;

bool is_starred(const Expression& expr) { return expr.is(Expression::Kind::Starred); }

}  // namespace

std::unique_ptr<Graph> compile_def(const Stmt& def, const Schema& schema,
                                   const std::shared_ptr<const Source>& source, Globals& globals) {
  auto graph = std::make_unique<Graph>();
  Emitter(*graph, source, globals).emit_function(def, schema);
  remove_scaffolding(*graph);
  return graph;
}

Emitter::Descent::Descent(Emitter& emitter, size_t offset)
    : emitter_(emitter), outer_(emitter.builder.location) {
  if (++emitter.steps_ > most_steps)
    refuse("a function has more than {} operations; split it up", most_steps);
  if (outer_ && outer_->offset == offset) return;
  emitter.builder.location =
      std::make_shared<Location>(Location{emitter.source_, offset, emitter.function_name_, nullptr});
}

Emitter::Descent::~Descent() {
  // While an error unwinds, keep the innermost location, so that it is the one reported.
  if (std::uncaught_exceptions() == exceptions_) emitter_.builder.location = std::move(outer_);
}

void Emitter::emit_function(const Stmt& def, const Schema& schema) {
  function_name_ = std::make_shared<std::string>(def.text);
  if (!schema.results.empty()) declared_result_ = result_of(schema);
  const Descent step(*this, def.offset);
  try {
    true_ = constant(true);
    false_ = constant(false);
    set_flags(false, true, false);
    for (const Parameter& parameter : schema.parameters)
      bind(parameter.name, graph_.add_parameter(parameter.type));
    emit_block(def.body);
    const TypePtr unreached = declared_result_ ? declared_result_ : Type::of(TypeKind::None);
    graph_.add_result(has_raised_ ? uninitialized(unreached) : read(result));
  } catch (Error& error) {
    error.add_frame(to_string(*builder.location));
    throw;
  }
}

void Emitter::set_flags(bool is_skipping, bool is_going, bool has_returned) {
  locals_.set(skipping, {is_skipping ? true_ : false_});
  locals_.set(going, {is_going ? true_ : false_});
  locals_.set(returned, {has_returned ? true_ : false_});
}

void Emitter::bind(std::string_view name, Var* value) {
  if (value->name.empty() && value != true_ && value != false_) value->name = name;
  locals_.set(name, {value});
}

Var* Emitter::read(const Binding& binding) {
  return binding.refined ? cast(binding.var, binding.refined) : binding.var;
}

Var* Emitter::read(std::string_view name) {
  const Binding& binding = locals_.find(name);
  if (binding.function != nullptr) fail("'{}' is a function, which can only be called", name);
  if (binding.var == nullptr) fail("'{}' is not defined, or not on every path that leads here", name);
  return read(binding);
}

void Emitter::emit_block(std::span<const Stmt> body) {
  for (; !body.empty() && !has_raised_ && !is_surely(skipping); body = body.subspan(1)) {
    if (read(skipping) == false_) {
      emit_statement(body[0]);
      continue;
    }
    const auto skip = [&] {
      locals_.set(skipping, {true_});
      if (loop_depth_ == 0) locals_.set(returned, {true_});
    };
    const auto go_on = [&] {
      const Nesting nesting;
      set_flags(false, true, false);
      emit_block(body);
    };
    return branch({read(skipping)}, skip, go_on);
  }
}

void Emitter::emit_statement(const Stmt& stmt) {
  const Descent step(*this, stmt.offset);
  switch (stmt.kind) {
    case Stmt::Kind::Expression:
      if (!stmt.exprs[0].is(Expression::Kind::Ellipsis)) emit(stmt.exprs[0]);
      return;
    case Stmt::Kind::Assign:
    case Stmt::Kind::Annotated: return emit_assignment(stmt);
    case Stmt::Kind::Augmented: return emit_augmented(stmt);
    case Stmt::Kind::Delete:
      for (const Expression& target : stmt.exprs) emit_delete(target);
      return;
    case Stmt::Kind::Return: return emit_return(stmt);
    case Stmt::Kind::Raise: return emit_raise(stmt.exprs[0]);
    case Stmt::Kind::Assert: return emit_assert(stmt);
    case Stmt::Kind::Pass: return;
    case Stmt::Kind::Break:
    case Stmt::Kind::Continue:
      if (loop_depth_ == 0)
        fail("'break' and 'continue' need a loop; one over a tuple of mixed types does not count");
      return set_flags(true, stmt.is(Stmt::Kind::Continue), false);
    case Stmt::Kind::If:
      return branch(
          emit_condition(stmt.exprs[0]), [&] { emit_block(stmt.body); }, [&] { emit_block(stmt.otherwise); });
    case Stmt::Kind::While: return emit_while(stmt);
    case Stmt::Kind::For: return emit_for(stmt);
    case Stmt::Kind::With: return emit_with(stmt);
    case Stmt::Kind::Def: return emit_forked_def(stmt);
    case Stmt::Kind::Class:
    case Stmt::Kind::Import: fail("classes and imports belong at the top of the file");
  }
}

void Emitter::emit_assignment(const Stmt& stmt) {
  const Expression& target = stmt.exprs[0];
  if (stmt.is(Stmt::Kind::Annotated)) {
    if (stmt.exprs.size() < 3) return;
    const TypePtr type = evaluate_type(stmt.exprs[1], globals_);
    return assign(target, cast(emit_as(stmt.exprs[2], type, "the value"), type));
  }
  if (target.is(Expression::Kind::Name) && stmt.exprs.size() == 2) {
    if (const Function* function = globals_.find_function(global_path(stmt.exprs[1]))) {
      return locals_.set(target.text, {.function = function});
    }
  }
  Var* value = emit(stmt.exprs.back());
  for (const Expression& each : std::span(stmt.exprs).first(stmt.exprs.size() - 1)) assign(each, value);
}

void Emitter::assign(const Expression& target, Var* value) {
  if (!target.is(Expression::Kind::Tuple) && !target.is(Expression::Kind::List))
    return place_of(target).store(value);
  const Vars items = unpack(value, target.parts);
  for (size_t index = 0; const Expression& part : target.parts)
    assign(is_starred(part) ? part[0] : part, items[index++]);
}

Vars Emitter::unpack(Var* value, std::span<const Expression> targets) {
  const size_t count = targets.size();
  const auto star = static_cast<size_t>(std::ranges::find_if(targets, is_starred) - targets.begin());
  if (is_never(value)) return Vars(count, value);
  if (has_kind(value, TypeKind::List) && star == count) {
    return builder.add(NodeKind::ListUnpack, {value}, std::vector(count, value->type->parts[0])).outputs();
  }
  if (!has_kind(value, TypeKind::Tuple)) fail("{} cannot be unpacked in this way", to_string(*value->type));
  Vars items = unpack_tuple(value);
  if (star < count && items.size() + 1 >= count) {
    const auto first = items.begin() + static_cast<ptrdiff_t>(star);
    const auto last = items.end() - static_cast<ptrdiff_t>(count - star - 1);
    Var* middle = make_tuple({first, last});
    items.insert(items.erase(first, last), middle);
  }
  if (items.size() != count) fail("{} cannot be unpacked into {} targets", to_string(*value->type), count);
  return items;
}

Emitter::Place Emitter::place_of(const Expression& target) {
  if (target.is(Expression::Kind::Name)) {
    return {[&] { return read(target.text); }, [&](Var* value) { bind(target.text, value); }};
  }
  if (target.is(Expression::Kind::Subscript)) return subscript_place(emit(target[0]), target[1]);
  if (!target.is(Expression::Kind::Attribute))
    fail("only names, attributes and subscripts can be assigned to");
  Var* object = emit(target[0]);
  return {[&, object] { return get_attribute(object, target.text); },
          [&, object](Var* value) { set_attribute(object, target.text, value); }};
}

void Emitter::emit_augmented(const Stmt& stmt) {
  const Place place = place_of(stmt.exprs[0]);
  Var* old = place.load();
  Var* updated = emit_in_place(stmt.text, old, emit(stmt.exprs[1]));
  if (updated != old || !(place.is_view || stmt.exprs[0].is(Expression::Kind::Name))) place.store(updated);
}

void Emitter::emit_delete(const Expression& target) {
  if (target.is(Expression::Kind::Name)) return locals_.set(target.text, {});
  if (!target.is(Expression::Kind::Subscript)) fail("'del' takes a variable, or an item of a list or dict");
  call("aten::Delete", {emit(target[0]), emit(target[1])});
}

void Emitter::emit_return(const Stmt& stmt) {
  Var* value = nullptr;
  if (!stmt.exprs.empty()) {
    value = declared_result_ ? emit_as(stmt.exprs[0], declared_result_, "the result") : emit(stmt.exprs[0]);
  } else if (!declared_result_ || is_subtype(*Type::of(TypeKind::None), *declared_result_)) {
    value = constant({});
  } else {
    fail("the function must return {}, but can reach its end without a 'return'",
         to_string(*declared_result_));
  }
  locals_.set(result, {value});
  set_flags(true, false, true);
}

void Emitter::raise(std::string_view exception, Var* message) {
  if (!has_kind(message, TypeKind::String)) message = call("aten::str", {message});
  if (globals_.dialect != Dialect::Library) {
    call("prim::RaiseException", {message, constant("builtins." + std::string(exception))});
  } else {
    call(exception == "NotImplementedError" ? "rl::refuse" : "prim::RaiseException", {message});
  }
  has_raised_ = true;
}

void Emitter::emit_raise(const Expression& exception) {
  const bool is_call = exception.is(Expression::Kind::Call);
  const Vars details = is_call ? emit_all(exception.from(1)) : Vars{};
  Var* message = details.empty() ? constant("") : details[0];
  raise((is_call ? exception[0] : exception).text, details.size() > 1 ? make_tuple(details) : message);
}

void Emitter::emit_assert(const Stmt& stmt) {
  const auto complain = [&] {
    raise("AssertionError", stmt.exprs.size() > 1 ? emit(stmt.exprs[1]) : constant("an assertion failed"));
  };
  branch(
      emit_condition(stmt.exprs[0]), [] {}, complain);
}

void Emitter::emit_with(const Stmt& stmt) {
  const Expression& manager = stmt.exprs[0];
  const std::string path = callee_path(manager);
  if (path == "torch.no_grad" || path == "torch.enable_grad") {
    Var* before = call("aten::is_grad_enabled", Arguments{});
    call("aten::set_grad_enabled", {constant(path == "torch.enable_grad")});
    emit_block(stmt.body);
    call("aten::set_grad_enabled", {before});
    return;
  }
  Var* object = emit(manager);
  Var* entered = call_method("__enter__", {{object}});
  if (stmt.exprs.size() > 1) assign(stmt.exprs[1], entered);
  emit_block(stmt.body);
  Var* none = constant({});
  call_method("__exit__", {{object, none, none, none}});
}

/// The serializer writes a fork as a def without parameters, directly followed by `fork(name)`.
/// We run the body on the spot, and bind the name to its result.
void Emitter::emit_forked_def(const Stmt& def) {
  const Stmt& last = def.body.back();
  if (globals_.dialect != Dialect::Archive || !def.parameters.empty() || !last.is(Stmt::Kind::Return) ||
      last.exprs.empty()) {
    fail("functions cannot be nested; move {} to the top of the file", def.text);
  }
  emit_block(std::span(def.body).first(def.body.size() - 1));
  if (!has_raised_) locals_.set(def.text, {emit(last.exprs[0])});
}

}  // namespace rushlight::core
