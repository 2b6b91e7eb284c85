#include "passes/specialize/control/evaluation.h"

#include <algorithm>

namespace rushlight::core::partial {

Value Evaluation::add_stand_in(Var* var, Site site) const {
  Value tensor = heap.add_tensor(var, {});
  heap.stand_ins.add(tensor.tensor(), site);
  return tensor;
}

Value Evaluation::add_rows(Size count, const Tensor& item, Site site) const {
  SymbolicLayout layout = item.symbolic_layout();
  if (!is_proven_dense(layout)) layout = SymbolicLayout::contiguous(layout.dtype, layout.sizes);
  const Size row = max_of(layout.numel(), 1);
  if (!stays_within(count * row, SizeSpace::largest)) throw Barrier{"it keeps too much of its trips"};
  layout.strides.insert(layout.strides.begin(), row);
  layout.sizes.insert(layout.sizes.begin(), count);
  return add_stand_in(residual.builder().make(NodeKind::Allocate, {}, Type::tensor(layout)), site);
}

Value Evaluation::call_unrecorded(std::string_view name, const Values& arguments) const {
  const Setting suspended(context.tape, nullptr);
  return runner.call_helper(name, arguments);
}

bool Evaluation::has_history(const Value& value) const {
  return context.tape != nullptr && value.is_tensor() && context.tape->history.edge_of(value.tensor());
}

void Evaluation::forbid_changes(const Value& container, Site site) const {
  if (container.is(Value::Tag::Tuple)) heap.stand_ins.lose_identity(*container.counted(), site);
  if (!is_mutable_container(container)) return;
  heap.stand_ins.lose_identity(*container.counted(), site);
  heap.watch_changes(container, [site] {
    throw Unsuitable{site, "a list or dict that it hands on is changed later"};
  });
}

std::optional<std::vector<StandIns::Identity>> Evaluation::identities_of(
    const Value& tensor, const std::function<bool(const Tensor&)>& is_outside) const {
  std::vector<StandIns::Identity> found;
  if (is_outside(tensor.tensor()))
    return std::vector{StandIns::Identity{residual.builder().constant(true), tensor}};
  if (std::ranges::none_of(heap.stand_ins.originals_of(tensor.tensor()),
                           [&](const Tensor* original) { return is_outside(*original); }))
    return found;
  const std::vector<StandIns::Identity>* own = heap.stand_ins.identities_of(tensor.tensor());
  if (own == nullptr || heap.whole_of(tensor.tensor()).get() != &tensor.tensor()) return std::nullopt;
  for (const auto& [when, other] : *own) {
    const auto further = identities_of(other, is_outside);
    if (!further) return std::nullopt;
    for (const StandIns::Identity& identity : *further)
      found.push_back({residual.apply("rl::both", {when, identity.when}), identity.tensor});
  }
  return found;
}

Value sample_of_number(const Value& value) {
  using Tag = Value::Tag;
  if (value.is(Tag::Size)) return value.size().sample();
  const Value& sample = value.is(Tag::Unknown) ? static_cast<const Unknown*>(value.counted())->sample : value;
  return sample.is(Tag::Bool) || sample.is(Tag::Int) || sample.is(Tag::Float) ? sample : Value();
}

bool is_uninitialized(const Value& value) {
  return as_unknown(value) != nullptr && as_unknown(value)->is_uninitialized;
}

bool can_stand_in_for(const Tensor& tensor) {
  return !tensor.has_flags() && !is_complex(tensor.dtype()) && !tensor.symbolic_layout().may_overlap_itself();
}

bool have_one_layout(const Tensor& a, const Tensor& b) {
  return a.flags() == b.flags() && same(simplified(a.symbolic_layout()), simplified(b.symbolic_layout()));
}

bool is_known_outside(const SymbolicLayout& layout, int depth) {
  const auto is_outside = [&](Size size) { return depth_of(size.simplified()) < depth; };
  return std::ranges::all_of(layout.sizes, is_outside) && std::ranges::all_of(layout.strides, is_outside);
}

bool have_one_outline(const Value& a, const Value& b) {
  using Tag = Value::Tag;
  const bool is_alike = a.is(Tag::Tuple) ? b.is(Tag::Tuple) && a.tuple().type() == b.tuple().type()
                                         : a.tag() == b.tag() && (a.is(Tag::List) || a.is(Tag::Dict));
  return is_alike && children_of(a).size() == children_of(b).size() &&
         std::ranges::equal(keys_of(a), keys_of(b), identical);
}

Value with_items(const Value& container, Values items) {
  if (container.is(Value::Tag::List)) return make_list(std::move(items));
  if (container.is(Value::Tag::Tuple)) return make_tuple_value(std::move(items), container.tuple().type());
  auto dict = Ref<Dict>::make();
  for (size_t index = 0; index < items.size(); ++index)
    dict->set(container.dict().keys()[index], items[index]);
  return dict;
}

}  // namespace rushlight::core::partial
