#include "runtime/facts/fact.h"

#include <algorithm>

#include "runtime/ir/text/value_text.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

bool is_frozen_as(const Fact& fact, const Freeze& freeze) {
  if (fact.identity && *fact.identity != freeze.identity) return false;
  return !fact.epoch || (freeze && freeze.epoch->number() == *fact.epoch);
}

bool holds_for_tensor(const Fact& fact, const Value& value) {
  if (!value.is_tensor() || !fact.layout) return !value.is_tensor() && !fact.layout;
  const Tensor& tensor = value.tensor();
  if (tensor.flags() != fact.flags) return false;
  if (fact.size_source) return tensor.dtype() == fact.layout->dtype;
  return tensor.layout() == *fact.layout && (!fact.identity || tensor.offset() == fact.offset) &&
         is_frozen_as(fact, tensor.storage().freeze());
}

}  // namespace

Fact Fact::outline_of(const Value& value) {
  Fact fact;
  fact.tag = value.tag();
  if (value.is_tensor()) {
    fact.layout = value.tensor().layout();
    fact.flags = value.tensor().flags();
  }
  if (value.is(Tag::Object)) fact.type = value.object().type();
  if (value.is(Tag::Tuple)) fact.type = value.tuple().type();
  if (value.is(Tag::Tuple) || value.is(Tag::List)) fact.length = children_of(value).size();
  if (value.is(Tag::Dict)) fact.keys = value.dict().keys();
  return fact;
}

Fact Fact::equal_to(const Value& value) {
  Fact fact;
  fact.tag = value.tag();
  fact.constant = value;
  return fact;
}

void Fact::pin_epoch(const Freeze& freeze) {
  epoch = freeze.epoch->number();
  epoch_lifetime = freeze.epoch->lifetime();
}

bool Fact::holds_for(const Value& value) const {
  if (!value.is(tag)) return false;
  if (constant && tag == Tag::List)
    return std::ranges::equal(children_of(*constant), children_of(value), identical);
  if (constant) return identical(*constant, value);
  switch (tag) {
    case Tag::Tensor: return holds_for_tensor(*this, value);
    case Tag::Object: return value.object().type() == type && is_frozen_as(*this, value.object().freeze);
    case Tag::Tuple: return value.tuple().type() == type && value.tuple().items().size() == length;
    case Tag::List: return value.list().items().size() == length;
    case Tag::Dict: return std::ranges::equal(span_of(value.dict().keys()), span_of(keys), identical);
    default: return true;
  }
}

std::string to_string(const Fact& fact) {
  if (fact.constant) return describe(*fact.constant);
  std::string text(fact.tag == Tag::Tensor ? "undefined" : name_of(fact.tag));
  if (fact.layout)
    text = fmt::format("{} strides {}", to_string(*fact.layout), to_string(fact.layout->strides));
  if (fact.size_source) text = fmt::format("{} of varying sizes", name_of(fact.layout->dtype));
  if (has_flag(fact.flags, ViewFlags::Conjugate)) text += " conjugate";
  if (has_flag(fact.flags, ViewFlags::Negative)) text += " negative";
  if (has_flag(fact.flags, ViewFlags::Nested)) text += " nested";
  if (has_flag(fact.flags, ViewFlags::Quantized)) text += " quantized";
  if (has_flag(fact.flags, ViewFlags::Sparse)) text += " sparse";
  if (fact.length) text += fmt::format(" of {}", *fact.length);
  if (fact.tag == Tag::Dict) text += " with the keys " + describe(make_list(fact.keys));
  if (fact.epoch || fact.identity.value_or(0) != 0) text += " unchanged";
  return text;
}

size_t Guards::first_broken(std::span<const Value* const> values) const {
  for (size_t index = 0; index < facts.size(); ++index) {
    if (!facts[index].holds_for(*values[index])) return index;
  }
  for (const size_t index : written) {
    const Tensor& tensor = values[index]->tensor();
    if (!tensor.storage().is_plainly_writable()) return index;
    for (size_t other = 0; other < values.size(); ++other) {
      if (other != index && values[other]->is_tensor() && tensor.may_overlap(values[other]->tensor()))
        return index;
    }
  }
  return facts.size();
}

GuardFailure Guards::explain_failure(const Node& node, std::span<const Value* const> values) const {
  const size_t index = first_broken(values);
  if (index == facts.size()) return {{}, "no failure on purpose", "a failure on purpose", node.location};
  const Fact& fact = facts[index];
  const Value& value = *values[index];
  GuardFailure failure{
      node.input(index)->name, to_string(fact),
      fact.constant || value.is_number() ? describe(value) : to_string(Fact::outline_of(value)),
      fact.location};
  if (fact.holds_for(value)) {
    failure.expected += " unshared";
    failure.seen += " that is read-only or overlaps another input";
  } else if (failure.expected == failure.seen + " unchanged") {
    failure.seen += " that has changed";
  }
  return failure;
}

std::string Guards::summary() const {
  std::string text;
  for (size_t index = 0; index < facts.size(); ++index) {
    text.append(index == 0 ? "" : "; ").append(to_string(facts[index]));
    if (std::ranges::count(written, index) > 0) text += " unshared";
  }
  return "facts=(" + text + ")";
}

}  // namespace rushlight::core
