#include "api/instance/attributes.h"

#include <algorithm>
#include <unordered_set>

#include "autograd/tape_entry.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

constexpr uint64_t most_constant_updates = 3;

struct Lister {
  std::vector<Attribute> attributes;
  std::unordered_set<const Object*> seen;

  void visit(Object& module, const std::string& prefix) {
    if (!seen.insert(&module).second) return;
    const Nesting nesting;
    for (size_t slot = 0; slot < module.slots().size(); ++slot) {
      const std::string name = prefix + module.type()->fields[slot].name;
      attributes.push_back({name, &module, slot});
      if (is_module(module.get(slot))) visit(module.get(slot).object(), name + ".");
    }
  }
};

bool can_overwrite(const Value& target, const Value& source) {
  return target.is_tensor() && source.is_tensor() && target.tensor().dtype() == source.tensor().dtype() &&
         target.tensor().sizes() == source.tensor().sizes() && !target.tensor().layout().may_overlap_itself();
}

/// Recurrent layers also hold their parameters in a list attribute, which must be updated with them.
void replace_in_lists(const Object& owner, const Value& old, const Value& replacement) {
  for (const Value& sibling : owner.slots()) {
    if (!sibling.is(Value::Tag::List)) continue;
    for (size_t i = 0; i < sibling.list().items().size(); ++i) {
      if (identical(sibling.list().items()[i], old)) sibling.list().edit()[i] = replacement;
    }
  }
}

}  // namespace

bool is_module(const Value& value) {
  return value.is(Value::Tag::Object) && value.object().type()->is_module;
}

std::vector<Attribute> list_attributes(const Value& root) {
  Lister lister;
  lister.visit(root.object(), "");
  return std::move(lister.attributes);
}

Attribute find_attribute(const Value& root, std::string_view dotted_name) {
  Object* owner = &root.object();
  for (std::string_view rest = dotted_name;;) {
    const Type& type = *owner->type();
    if (const auto slot = type.find_field(rest)) return {std::string(dotted_name), owner, *slot};
    const size_t dot = rest.find('.');
    const auto slot = type.find_field(rest.substr(0, dot));
    if (!slot || !owner->get(*slot).is(Value::Tag::Object)) {
      std::string names;
      for (const Type::Field& field : type.fields) names += (names.empty() ? "" : ", ") + field.name;
      fail("there is no attribute '{}'; {} has {}", dotted_name, type.name, names.empty() ? "none" : names);
    }
    owner = &owner->get(*slot).object();
    rest.remove_prefix(dot + 1);
  }
}

Value snapshot_of(const Value& value) {
  return value.counted() != nullptr ? clone_state(value, Epoch(), nullptr) : value;
}

void AttributeWriter::write(const Attribute& attribute, const Value& value) {
  const std::optional<Value> fitted = coerce(value, attribute.field().type);
  if (!fitted) {
    fail("the attribute '{}' must be {}, but got {}", attribute.name, to_string(*attribute.field().type),
         describe(value));
  }
  // A slot that was assigned to may hold an earlier result or argument, which must stay as it is.
  const bool never_assigned = attribute.owner->freeze && !attribute.owner->was_assigned(attribute.slot);
  const bool stays_constant = never_assigned && count_update(attribute) <= most_constant_updates;
  if (never_assigned && can_overwrite(attribute.value(), *fitted)) {
    overwrite(attribute.value().tensor(), fitted->tensor(), stays_constant);
    attribute.value().tensor().has_expired_history = false;
  } else if (fitted->is_tensor()) {
    rebind(attribute, contiguous_copy(fitted->tensor(), fitted->tensor().dtype()), stays_constant);
  } else {
    rebind(attribute, snapshot_of(*fitted), stays_constant);
  }
}

uint64_t AttributeWriter::count_update(const Attribute& attribute) const {
  const std::lock_guard lock(updates_->mutex);
  return ++updates_->counts[{attribute.owner->freeze.identity, attribute.slot}];
}

void AttributeWriter::overwrite(const Tensor& target, const Tensor& source, bool stays_constant) const {
  // A thawed storage is state, or memory that the host can write to, so it must not freeze again.
  const bool was_constant = target.storage().freeze().epoch == epoch_;
  copy_elements(target, source);
  if (was_constant && stays_constant) target.storage().set_freeze(Freeze::in(epoch_));
}

void AttributeWriter::rebind(const Attribute& attribute, const Value& value, bool stays_constant) const {
  if (attribute.field().role == Type::Field::Role::Parameter && attribute.value().is_tensor()) {
    replace_in_lists(*attribute.owner, attribute.value(), value);
    if (is_differentiable(value)) value.tensor().is_marked = attribute.value().tensor().is_marked;
  }
  if (!stays_constant) return attribute.owner->set(attribute.slot, value);
  freeze_state(value, epoch_);
  attribute.owner->initialize(attribute.slot, value);
  epoch_->advance();
}

}  // namespace rushlight::core
