#include "runtime/value/state.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/support/stack.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

constexpr int deepest_state = 512;
/// The search must not throw, so it has to fit in the stack's reserve.
constexpr int deepest_search = 64;

void check_depth(int depth) {
  check_stack_at(depth);
  if (depth > deepest_state) fail("the module's attributes nest more than {} deep", deepest_state);
}

Freeze* freeze_of_container(const Value& value) {
  switch (value.tag()) {
    case Tag::List: return &value.list().freeze;
    case Tag::Dict: return &value.dict().freeze;
    case Tag::Object: return &value.object().freeze;
    default: return nullptr;
  }
}

struct Freezer {
  const std::shared_ptr<Epoch>& epoch;
  std::unordered_set<const Counted*> seen{};

  void visit(const Value& value, int depth) {
    if (value.counted() == nullptr || !seen.insert(value.counted()).second) return;
    check_depth(depth);
    if (value.is_tensor() && !value.tensor().storage().freeze())
      value.tensor().storage().set_freeze(Freeze::in(epoch));
    if (value.is_tensor()) {
      for (const TensorRef& part : value.tensor().parts) visit(part, depth + 1);
    }
    if (Freeze* freeze = freeze_of_container(value); freeze != nullptr && !*freeze)
      *freeze = Freeze::in(epoch);
    for (const Value& child : children_of(value)) visit(child, depth + 1);
  }
};

class Cloner {
 public:
  Cloner(const Epoch& from, std::shared_ptr<Epoch> to) : keeps_gradients_(to != nullptr) {
    epochs_[&from] = std::move(to);
  }
  /// This form makes the copies that `outline_state` returns.
  explicit Cloner(const SeeCopy& see_copy) : see_copy_(&see_copy) {}

  Value clone(const Value& value, int depth) {
    if (value.counted() == nullptr || value.is(Tag::String) || value.is(Tag::Complex)) return value;
    if (const auto done = copies_.find(value.counted()); done != copies_.end()) return done->second;
    check_depth(depth);
    Values children;
    for (const Value& child : children_of(value)) children.push_back(clone(child, depth + 1));
    Value copy = rebuild(value, std::move(children));
    if (Freeze* freeze = freeze_of_container(copy)) *freeze = carried_over(*freeze_of_container(value));
    return copies_[value.counted()] = copy;
  }

 private:
  Freeze carried_over(const Freeze& freeze) {
    if (!freeze) return {};
    std::shared_ptr<Epoch>& epoch = epochs_[freeze.epoch.get()];
    if (!epoch && see_copy_ != nullptr) epoch = std::make_shared<Epoch>(*freeze.epoch);
    return epoch ? Freeze{epoch, freeze.identity} : Freeze{};
  }

  Ref<Storage> clone(const Storage& storage) {
    Ref<Storage>& copy = storages_[&storage];
    if (copy) return copy;
    copy = see_copy_ != nullptr ? storage.outline() : storage.snapshot();
    if (const Freeze freeze = carried_over(storage.freeze())) copy->set_freeze(freeze);
    return copy;
  }

  TensorRef clone(Tensor& tensor) {
    if (!keeps_gradients_ && tensor.has_flags()) return tensor.resolved();
    TensorRef copy = tensor.over_copy(clone(tensor.storage()));
    for (TensorRef& part : copy->parts) {
      if (part) part = clone(*part);
    }
    if (see_copy_ != nullptr) (*see_copy_)(tensor, *copy);
    if (!keeps_gradients_) return copy;
    copy->is_marked = tensor.is_marked;
    copy->has_expired_history = tensor.has_expired_history;
    copy->is_behind_expired_history = tensor.is_behind_expired_history;
    if (tensor.grad) copy->grad = tensor.grad->over_copy(clone(tensor.grad->storage()));
    return copy;
  }

  Value rebuild(const Value& value, Values children) {
    switch (value.tag()) {
      case Tag::Tensor: return clone(value.tensor());
      case Tag::Tuple: return make_tuple_value(std::move(children), value.tuple().type());
      case Tag::List: return make_list(std::move(children));
      case Tag::Dict: {
        auto dict = Ref<Dict>::make();
        for (size_t i = 0; i < children.size(); ++i) dict->set(clone(value.dict().keys()[i], 0), children[i]);
        return dict;
      }
      default: {
        auto object = Ref<Object>::make(value.object().type(), children.size());
        for (size_t slot = 0; slot < children.size(); ++slot) object->initialize(slot, children[slot]);
        object->thaw_like(value.object());
        return object;
      }
    }
  }

  const SeeCopy* see_copy_ = nullptr;
  bool keeps_gradients_ = true;
  std::unordered_map<const Epoch*, std::shared_ptr<Epoch>> epochs_;
  std::unordered_map<const Counted*, Value> copies_;
  std::unordered_map<const Storage*, Ref<Storage>> storages_;
};

bool reaches(const Value& value, const Storage& storage, int depth) {
  if (value.is_tensor()) return &value.tensor().storage() == &storage;
  const auto in_child = [&](const Value& child) { return reaches(child, storage, depth + 1); };
  // For a tree too deep to search, true is the conservative answer.
  if (depth > deepest_search || std::ranges::any_of(children_of(value), in_child)) return true;
  return value.is(Tag::Dict) && std::ranges::any_of(value.dict().keys(), in_child);
}

/// Returns false if the tree is too deep, as it always is if it has a cycle.
bool visit_tensors_under(const Value& value, const std::function<void(Tensor&)>& visit, int depth) {
  if (value.is_tensor()) {
    visit(value.tensor());
    if (value.tensor().grad) visit(*value.tensor().grad);
  }
  return depth <= deepest_state && std::ranges::all_of(children_of(value), [&](const Value& child) {
           return child.counted() == nullptr || visit_tensors_under(child, visit, depth + 1);
         });
}

}  // namespace

void visit_tensors(const Value& root, const std::function<void(Tensor&)>& visit) {
  visit_tensors_under(root, visit, 0);
}

const Freeze* freeze_of(const Value& value) {
  return value.is_tensor() ? &value.tensor().storage().freeze() : freeze_of_container(value);
}

void freeze_state(const Value& root, const std::shared_ptr<Epoch>& epoch) { Freezer{epoch}.visit(root, 0); }

Value clone_state(const Value& root, const Epoch& from, const std::shared_ptr<Epoch>& to) {
  return Cloner(from, to).clone(root, 0);
}

Value outline_state(const Value& root, const SeeCopy& see_copy) { return Cloner(see_copy).clone(root, 0); }

bool reaches_storage(const Value& root, const Storage& storage) { return reaches(root, storage, 0); }

}  // namespace rushlight::core
