#include "passes/lower/scalar/terms.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/facts/record.h"

namespace rushlight::core::scalar {
namespace {

using Place = NativeLoop::Place;
using Tag = Value::Tag;

constexpr size_t most_traced_sources = 256;

/// None unless the type is one kind of number, or an optional one.
Tag tag_of(const Type& type) {
  if (type.is(TypeKind::Union) && type.parts.size() == 2) {
    if (type.parts[0]->is(TypeKind::None)) return tag_of(*type.parts[1]);
    if (type.parts[1]->is(TypeKind::None)) return tag_of(*type.parts[0]);
  }
  if (type.is(TypeKind::Bool)) return Tag::Bool;
  return type.is(TypeKind::Int) ? Tag::Int : type.is(TypeKind::Float) ? Tag::Float : Tag::None;
}

/// The values that may flow unchanged into this one, through a branch, a loop or a profile node.
Vars sources_of(const Var& var) {
  const auto position_in = [&](const Vars& vars) { return std::ranges::find(vars, &var) - vars.begin(); };
  const Node* node = var.node();
  if (node == nullptr) {
    const Node* loop = var.block()->owner();
    const size_t index = position_in(var.block()->parameters());
    if (loop == nullptr || index == 0) return {};
    return {loop->input(index + 1), var.block()->results().at(index)};
  }
  const size_t index = position_in(node->outputs());
  if (node->is(NodeKind::Loop)) return {node->block().parameters().at(index + 1)};
  if (node->is(NodeKind::If)) return {node->block(0).results().at(index), node->block(1).results().at(index)};
  return is_profile(*node) ? node->inputs() : Vars();
}

/// A wrong answer costs only speed: code that meets an unexpected None gives up.
bool may_be_none(const Var& var) {
  std::unordered_set<const Var*> seen{&var};
  for (std::vector<const Var*> pending{&var}; !pending.empty();) {
    const Var& next = *pending.back();
    pending.pop_back();
    if (next.type->is(TypeKind::Union) || next.is_made_by(NodeKind::Uninitialized) ||
        seen.size() > most_traced_sources)
      return true;
    for (const Var* source : sources_of(next)) {
      if (seen.insert(source).second) pending.push_back(source);
    }
  }
  return false;
}

}  // namespace

Term TermWriter::constant(const Value& value) {
  if (value.is_number()) return Term::of(Number::of(value));
  if (value.is_none()) return {};
  loop_.constants.push_back(value);
  return {.kind = Term::Kind::Opaque,
          .place = {Place::Kind::Constant, static_cast<int32_t>(loop_.constants.size()) - 1}};
}

Place TermWriter::number_place(Tag tag, bool may_be_none) {
  const int32_t first = std::exchange(loop_.slot_count, loop_.slot_count + (may_be_none ? 2 : 1));
  return {may_be_none ? Place::Kind::NumberOrNone : Place::Kind::Number, first, tag};
}

Place TermWriter::place_for(const Var& var) {
  const Tag tag = tag_of(*var.type);
  return tag == Tag::None ? Place{Place::Kind::Held, loop_.held_count++}
                          : number_place(tag, may_be_none(var));
}

Term TermWriter::load(const Place& place) {
  if (place.kind == Place::Kind::Held) return {.kind = Term::Kind::Opaque, .place = place};
  Term term = Term::of({place.tag, writer_.load(place.index, place.tag == Tag::Float)});
  if (place.kind == Place::Kind::NumberOrNone) term.presence = writer_.load(place.index + 1, false);
  return term;
}

void TermWriter::store(const Place& place, const Term& term) {
  if (!term.is(Term::Kind::Number)) return;
  writer_.store(place.index, writer_.datum_of(term.number));
  if (term.presence) writer_.store(place.index + 1, *term.presence);
}

Place TermWriter::hand_over(const Term& term) {
  if (term.is(Term::Kind::Opaque)) return term.place;
  if (term.is(Term::Kind::None)) {
    loop_.constants.emplace_back();
    return {Place::Kind::Constant, static_cast<int32_t>(loop_.constants.size()) - 1};
  }
  const Place place = number_place(term.number.tag, term.presence.has_value());
  store(place, term);
  return place;
}

const Number& TermWriter::present(const Term& term) {
  if (term.presence) writer_.require({Relation::Equal, *term.presence, Datum::word(0), true});
  return term.number;
}

Term TermWriter::variable(Tag tag, bool may_be_none) {
  Term term = Term::of({tag, writer_.fresh(tag == Tag::Float)});
  if (may_be_none) term.presence = writer_.fresh(false);
  return term;
}

Term TermWriter::variable_like(const Term& term) {
  return term.is(Term::Kind::Number) ? variable(term.number.tag, term.presence.has_value()) : term;
}

Term TermWriter::variable_for(const Var& var, const Term& initial) {
  const Tag tag = tag_of(*var.type);
  return tag == Tag::None ? variable_like(initial) : variable(tag, may_be_none(var));
}

bool TermWriter::fits(const Term& term, const Term& variable) {
  switch (term.kind) {
    case Term::Kind::Number: return term.number.tag == variable.number.tag;
    case Term::Kind::None: return variable.is(Term::Kind::None) || variable.presence;
    case Term::Kind::Opaque: return variable.is(Term::Kind::Opaque) && term.place == variable.place;
    default: return false;
  }
}

Term TermWriter::shaped_like(const Term& term, const Term& variable) {
  if (term.is(Term::Kind::None))
    return {Term::Kind::Number, {variable.number.tag, {variable.number.is_real()}}, Datum::word(0)};
  Term shaped =
      Term::of({term.number.tag, writer_.datum_of(variable.presence ? term.number : present(term))});
  if (variable.presence) shaped.presence = term.presence.value_or(Datum::word(1));
  return shaped;
}

void TermWriter::assign(const Term& variable, const Term& term) {
  if (!variable.is(Term::Kind::Number)) return;
  const Term shaped = shaped_like(term, variable);
  writer_.assign(variable.number.datum, shaped.number.datum);
  if (variable.presence) writer_.assign(*variable.presence, *shaped.presence);
}

}  // namespace rushlight::core::scalar
