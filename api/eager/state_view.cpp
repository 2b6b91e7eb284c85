#include "api/eager/state_view.h"

#include "api/instance/map_leaves.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

bool is_wholly_frozen(const Value& container) {
  if (!container.is(Value::Tag::Object)) return container.is(Value::Tag::Tuple) || *freeze_of(container);
  for (size_t slot = 0; slot < container.object().slots().size(); ++slot) {
    if (!container.object().is_frozen(slot)) return false;
  }
  return true;
}

Values keys_in(const Value& container) {
  return container.is(Value::Tag::Dict) ? container.dict().keys() : Values();
}

}  // namespace

StateView::StateView(const Value& module, const Epoch& epoch) : epoch_(epoch.number()) {
  std::unordered_map<const Counted*, Value> copies;
  copy_ = copy_of(module, copies);
}

Value StateView::copy_of(const Value& value, std::unordered_map<const Counted*, Value>& copies) {
  if (!value.is_tensor() && !is_container(value) && !value.is(Value::Tag::Object)) return value;
  if (const auto known = copies.find(value.counted()); known != copies.end()) return known->second;
  if (value.is_tensor()) {
    Tensor& tensor = value.tensor();
    has_leaves_ |= tensor.is_marked;
    tensors_.push_back({TensorRef(&tensor), tensor.over_copy(Ref(&tensor.storage())),
                        tensor.storage().version(), tensor.is_marked});
    return copies[&tensor] = tensors_.back().alias;
  }
  const Nesting nesting;
  const std::span<const Value> children = children_of(value);
  if (!is_wholly_frozen(value))
    watched_.push_back({value, {children.begin(), children.end()}, keys_in(value)});
  Values items;
  for (const Value& child : children) items.push_back(copy_of(child, copies));
  Value& copy = copies[value.counted()];
  if (value.is(Value::Tag::Tuple)) return copy = make_tuple_value(std::move(items), value.tuple().type());
  if (value.is(Value::Tag::List)) return copy = make_list(std::move(items));
  if (value.is(Value::Tag::Dict)) {
    copy = Ref<Dict>::make();
    for (size_t index = 0; index < items.size(); ++index)
      copy.dict().set(value.dict().keys()[index], items[index]);
    return copy;
  }
  copy = Ref<Object>::make(value.object().type(), items.size());
  for (size_t slot = 0; slot < items.size(); ++slot) copy.object().initialize(slot, items[slot]);
  return copy;
}

bool StateView::is_current(const Epoch& epoch) const {
  const auto is_unchanged = [](const Held& held) {
    const Storage& storage = held.original->storage();
    return held.original->is_marked == held.is_marked && &storage == &held.alias->storage() &&
           storage.version() == held.version &&
           (storage.freeze() || held.original->layout() == held.alias->layout());
  };
  const auto holds_the_same = [](const Watched& watched) {
    return std::ranges::equal(children_of(watched.container), watched.items, identical) &&
           (watched.keys.empty() ||
            std::ranges::equal(watched.container.dict().keys(), watched.keys, identical));
  };
  return epoch.number() == epoch_ && std::ranges::all_of(tensors_, is_unchanged) &&
         std::ranges::all_of(watched_, holds_the_same);
}

bool StateView::is_intact() const {
  return std::ranges::all_of(
      tensors_, [](const Held& held) { return held.alias->storage().version() == held.version; });
}

}  // namespace rushlight::core
