#include "autograd/history.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "operators/registry.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

using Kind = Branch::Kind;

/// The limit on `Family::State::filled`. Beyond it, the list is not searched, and each further write costs a
/// copy of the gradient.
constexpr size_t most_filled_patches = 512;

/// The script functions that differentiate views and writes, from operators/library/gradients.
struct Helpers {
  const Function* reshaped = the_operator("rl::reshaped_gradient").body;
  const Function* unview = the_operator("rl::unview").body;
  const Function* add_to_part = the_operator("rl::add_to_part").body;
  const Function* inside = the_operator("rl::gradient_inside").body;
  const Function* outside = the_operator("rl::gradient_outside").body;
  const Function* toggled = the_operator("rl::toggled_gradient").body;
  const Function* zero = the_operator("rl::zero_gradient").body;
};

const Helpers& helpers() {
  static const Helpers found;
  return found;
}

Branch branch_to(Edge target, const Function* function, const Values& values) {
  Branch branch{std::move(target), Kind::Formula, function};
  for (const Value& value : values) branch.saved.push_back({.value = value});
  return branch;
}

Values place_of(const Patch& inner, const Patch& outer) {
  return {make_int_list(outer.layout.strides), make_int_list(inner.layout.sizes),
          make_int_list(inner.layout.strides), inner.offset - outer.offset};
}

Size elements_in_storage(const Tensor& tensor) {
  return floor_div(tensor.storage().symbolic_size(), element_size(tensor.dtype()));
}

SymbolicLayout flat_layout(const Tensor& tensor) {
  return SymbolicLayout::contiguous(tensor.dtype(), {elements_in_storage(tensor)});
}

SymbolicReach addresses_of(const Patch& patch) {
  const SymbolicReach reach = patch.layout.reach();
  return {patch.offset + reach.low, patch.offset + reach.high};
}

bool lies_inside(const Patch& inner, const Patch& outer) {
  if (!outer.layout.is_dense()) return false;
  if (inner.layout.is_empty()) return true;
  const SymbolicReach addresses = addresses_of(inner);
  return expect(addresses.low >= outer.offset) && expect(addresses.high <= addresses_of(outer).high);
}

/// Whether `inner`, which lies inside the dense `outer`, is known to include every element of it, and to
/// repeat elements only by broadcasting.
bool covers(SymbolicLayout inner, const SymbolicLayout& outer) {
  if (inner.is_empty()) return false;
  for (size_t dim = 0; dim < inner.sizes.size(); ++dim) {
    if (inner.strides[dim].is(0)) inner.sizes[dim] = 1;
  }
  return is_proven_dense(inner) && proven(inner.numel() == outer.numel());
}

/// The addresses of a patch modulo `period`, if they form one stretch that does not wrap round.
std::optional<SymbolicReach> residues(Patch patch, Size period) {
  for (Size& stride : patch.layout.strides) stride = divides(period, stride) ? 0 : stride;
  patch.offset = divide(patch.offset, period).remainder;
  const SymbolicReach reach = addresses_of(patch);
  return proven(reach.low >= 0) && proven(reach.high <= period) ? std::optional(reach) : std::nullopt;
}

/// A conservative test. It recognizes the disjoint patches that joining tensors produces.
bool are_disjoint(const Patch& a, const Patch& b) {
  const auto lie_apart = [](const std::optional<SymbolicReach>& first,
                            const std::optional<SymbolicReach>& second) {
    return first && second && (proven(first->high <= second->low) || proven(second->high <= first->low));
  };
  return lie_apart(addresses_of(a), addresses_of(b)) ||
         std::ranges::any_of(a.layout.strides, [&](Size period) {
           return !period.is(1) && proven(period > 0) && lie_apart(residues(a, period), residues(b, period));
         });
}

template <class Test>
void erase_where(SmallVector<TensorRef, 1>& tensors, const Test& test) {
  tensors.erase(std::remove_if(tensors.begin(), tensors.end(), test), tensors.end());
}

}  // namespace

bool fills_its_storage(const Tensor& tensor) {
  const SymbolicLayout layout = tensor.symbolic_layout();
  return layout.is_dense() && decide(layout.numel() == elements_in_storage(tensor));
}

void note_broadcast(Branch& branch, const Tensor& input, const Sizes& sizes) {
  const Sizes own = input.symbolic_layout().sizes;
  branch.size = same(own, sizes) ? Value() : make_int_list(own);
}

void History::Member::release_leaf() const {
  if (edge && edge.entry->leaf == tensor.get()) edge.entry->leaf = nullptr;
}

History::~History() {
  for (const auto& [tensor, member] : members_) member.release_leaf();
}

void History::sweep_now() {
  // Both this list and `members_` hold a retained tensor.
  erase_where(retained, [](const TensorRef& one) { return one->use_count() <= 2; });
  std::erase_if(members_, [](const auto& entry) {
    if (entry.first->use_count() == 1) entry.second.release_leaf();
    return entry.first->use_count() == 1;
  });
  std::erase_if(by_storage_, [this](const auto& entry) {
    const Family& family = *entry.second.family;
    // A storage that is tracked for nothing would slow the host's operators on it.
    return is_shared_ ? entry.first->use_count() == 2 || (!family.state.edge && family.use_count() == 1 &&
                                                          !family.state.is_seen_as_two_dtypes)
                      : entry.first->use_count() == 1;
  });
  next_sweep_ = size() * 5 / 4 + 8;
}

void History::begin_operator(std::string_view name) {
  operator_name_ = name;
  recent_.clear();
  if (!seen_counts_.empty()) seen_counts_ = {};
}

Ref<TapeEntry> History::new_entry() {
  auto entry = Ref<TapeEntry>::make();
  entry->name = operator_name_;
  entry->order = entry_count_++;
  return recent_.emplace_back(std::move(entry));
}

Edge History::entry_to(Branch branch, const SymbolicLayout& output) {
  const Ref<TapeEntry> entry = new_entry();
  entry->outputs.push_back(output);
  entry->branches.push_back(std::move(branch));
  return {entry};
}

void History::enrol(Tensor& tensor, Family& family, Edge edge, bool is_view) {
  Member member{TensorRef(&tensor), Ref(&family), std::move(edge),        Patch::of(tensor),
                family.writes,      is_view,      track(tensor.storage())};
  Member& place = members_[&tensor];
  place.release_leaf();
  place = std::move(member);
  if (place.edge && tensor.is_marked) place.edge.entry->leaf = &tensor;
}

Family& History::set_apart(Tensor& tensor, Edge edge) {
  const auto family = Ref<Family>::make();
  enrol(tensor, *family, std::move(edge));
  return *family;
}

Family& History::family_for(Storage& storage) {
  return *(by_storage_[&storage] = {Ref(&storage), Ref<Family>::make(), track(storage)}).family;
}

Family& History::adopt_base(Tensor& base) {
  Family& family = family_for(base.storage());
  family.state.layout = base.symbolic_layout();
  return family;
}

bool History::is_view(const Tensor& tensor) const {
  const auto found = members_.find(&tensor);
  return found != members_.end() && found->second.is_view;
}

/// Gives a view its own tape entry if it would share its parent's. Even a view of the whole parent has a
/// gradient of its own.
Edge History::own_edge(Edge edge, const Edge& parent, const SymbolicLayout& layout) {
  return edge && edge.entry.get() == parent.entry.get() ? entry_to({parent}, layout) : std::move(edge);
}

Edge History::leaf_of(Tensor& tensor) {
  const auto found = members_.find(&tensor);
  if (found != members_.end() && found->second.edge && found->second.edge.entry->leaf == &tensor &&
      found->second.patch == Patch::of(tensor))
    return found->second.edge;
  const Ref<TapeEntry> leaf = new_entry();
  leaf->kind = TapeEntry::Kind::Leaf;
  leaf->is_behind_expired_history = tensor.is_behind_expired_history;
  leaf->outputs.push_back(tensor.symbolic_layout());
  set_apart(tensor, {leaf}).state.is_of_a_leaf = true;
  return {leaf};
}

Edge History::expired_edge(const SymbolicLayout& layout) {
  const Ref<TapeEntry> earlier = new_entry();
  earlier->kind = TapeEntry::Kind::EarlierCall;
  earlier->outputs.push_back(layout);
  Edge edge = entry_to({{earlier}, Kind::Expired}, layout);
  edge.entry->is_behind_expired_history = true;  // Another kept tensor may have been computed from it.
  return edge;
}

Family& History::enrol_expired(Tensor& tensor) {
  const Edge edge = expired_edge(tensor.symbolic_layout());
  Family& family = set_apart(tensor, edge);
  const bool is_whole = fills_its_storage(tensor) && !tensor.has_flags();
  family.state.layout = is_whole ? tensor.symbolic_layout() : flat_layout(tensor);
  family.state.edge = is_whole ? edge : expired_edge(*family.state.layout);
  family.state.filled.reset();
  return family;
}

Edges History::mark_kept(const Value& module, uint64_t first_order) {
  const auto matters = [](const auto& entry) {
    const Member& member = entry.second;
    return member.family->state.edge || member.tensor->has_expired_history ||
           (member.edge && !member.tensor->is_marked);
  };
  const auto is_written = [](const auto& entry) {
    return static_cast<bool>(entry.second.family->state.edge);
  };
  if (std::ranges::none_of(members_, matters) && std::ranges::none_of(by_storage_, is_written)) return {};
  Edges kept;
  const auto note = [&](Tensor& tensor) {
    const Edge edge = tensor.is_marked ? Edge{} : edge_of(tensor);
    tensor.has_expired_history = static_cast<bool>(edge);
    if (edge) kept.push_back(edge);
  };
  visit_tensors(module, std::ref(note));
  for (const TapeEntry* entry : entries_behind({kept.data(), kept.size()}, first_order)) {
    if (entry->leaf != nullptr) entry->leaf->is_behind_expired_history = true;
  }
  return kept;
}

void History::keep_only(const Value& module) {
  std::unordered_set<const Counted*, std::hash<const Counted*>, std::equal_to<>,
                     PoolAllocator<const Counted*>>
      held;
  const auto note = [&](Tensor& tensor) { held.insert({&tensor, &tensor.storage()}); };
  visit_tensors(module, std::ref(note));
  std::erase_if(members_, [&](const auto& entry) {
    if (!held.contains(entry.first)) entry.second.release_leaf();
    return !held.contains(entry.first);
  });
  std::erase_if(by_storage_, [&](const auto& entry) { return !held.contains(entry.first); });
  erase_where(retained, [&](const TensorRef& one) { return !held.contains(one.get()); });
  begin_operator({});
}

void History::expire(Tensor& tensor) {
  tensor.has_expired_history = true;
  if (is_shared_) tensor.deferred_call = {};
  std::erase_if(members_, [&](const auto& entry) {
    Tensor& other = *entry.second.tensor;
    if (&other.storage() != &tensor.storage() || other.is_marked) return false;
    other.has_expired_history |= static_cast<bool>(entry.second.edge);
    return true;
  });
  by_storage_.erase(&tensor.storage());
}

Family* History::family_of(Tensor& tensor) {
  if (tensor.is_marked) leaf_of(tensor);
  if (const auto member = members_.find(&tensor); member != members_.end())
    return member->second.family.get();
  if (tensor.deferred_call && is_shared_) return &enrol_deferred(tensor);
  if (tensor.has_expired_history) return &enrol_expired(tensor);
  const auto shared = by_storage_.find(&tensor.storage());
  return shared == by_storage_.end() ? nullptr : shared->second.family.get();
}

Edge History::edge_of(Tensor& tensor) {
  if (tensor.is_marked) return leaf_of(tensor);
  Family* family = family_of(tensor);
  if (family == nullptr || !is_differentiable(TensorRef(&tensor))) return {};
  const auto found = members_.find(&tensor);
  const bool is_current = found != members_.end() && found->second.writes == family->writes;
  const Patch now = Patch::of(tensor);
  if (is_current && found->second.patch == now) return found->second.edge;
  // Either the storage has been written to, or the tensor's shape has changed in place.
  const bool was_view = is_view(tensor);
  const Edge& whole = family->state.edge;
  Edge edge = is_current ? patch_of(found->second.edge, found->second.patch, now)
              : whole    ? patch_of(whole, {*family->state.layout}, now)
                         : Edge{};
  if (was_view) edge = own_edge(std::move(edge), whole, now.layout);
  enrol(tensor, *family, edge, was_view);
  return edge;
}

Edge History::toggled_edge(const Edge& edge, ViewFlags flags, const SymbolicLayout& layout) {
  if (!edge || flags == ViewFlags::None) return edge;
  return entry_to(branch_to(edge, helpers().toggled,
                            {has_flag(flags, ViewFlags::Conjugate), has_flag(flags, ViewFlags::Negative)}),
                  layout);
}

Edge History::patch_of(const Edge& parent, const Patch& outer, const Patch& inner) {
  if (!parent || inner == outer) return parent;
  if (inner.flags != outer.flags) {
    return toggled_edge(patch_of(parent, outer, {inner.layout, inner.offset, outer.flags}),
                        inner.flags ^ outer.flags, inner.layout);
  }
  const bool is_plain = inner.layout.dtype == outer.layout.dtype && !outer.layout.may_overlap_itself();
  if (!is_plain) return entry_to({parent, Kind::NoDerivative}, inner.layout);
  if (!lies_inside(inner, outer)) {
    const Size low = min_of(addresses_of(inner).low, addresses_of(outer).low);
    const Size high = max_of(addresses_of(inner).high, addresses_of(outer).high);
    const Patch both{SymbolicLayout::contiguous(outer.layout.dtype, {high - low}), low, outer.flags};
    return patch_of(entry_to(branch_to(parent, helpers().inside, place_of(outer, both)), both.layout), both,
                    inner);
  }
  const bool is_whole = covers(inner.layout, outer.layout);
  if (is_whole && is_proven_contiguous(inner.layout) && is_proven_contiguous(outer.layout))
    return entry_to(branch_to(parent, helpers().reshaped, {make_int_list(outer.layout.sizes)}), inner.layout);
  Values place = place_of(inner, outer);
  place.insert(place.begin(), make_int_list(outer.layout.sizes));
  if (is_whole) place.pop_back();
  Branch branch = branch_to(parent, is_whole ? helpers().unview : helpers().add_to_part, place);
  if (!is_whole) branch.kind = Kind::Part;
  return entry_to(std::move(branch), inner.layout);
}

void History::record_result(Tensor& tensor, const Edge& edge) {
  Family::State& state = set_apart(tensor, edge).state;
  state.edge = edge;
  state.layout = tensor.symbolic_layout();
  state.filled.reset();
}

/// A view's gradient goes to its direct parent, not to the base, because the program may ask for the parent's
/// gradient too.
void History::record_view(Tensor& parent, Tensor& view, const std::optional<Patch>& in_dense_parent) {
  const Edge edge = edge_of(parent);
  Edge own =
      in_dense_parent
          ? patch_of(edge, {SymbolicLayout::contiguous(parent.dtype(), parent.symbolic_layout().sizes)},
                     *in_dense_parent)
          : patch_of(edge, Patch::of(parent), Patch::of(view));
  enrol(view, *family_of(parent), own_edge(std::move(own), edge, view.symbolic_layout()), true);
}

Family& History::enrol_deferred(Tensor& tensor) {
  has_deferred_ = true;
  const Ref<TapeEntry> entry = new_entry();
  entry->kind = TapeEntry::Kind::Deferred;
  entry->call = Ref(static_cast<DeferredCall*>(tensor.deferred_call.get()));
  entry->position = tensor.deferred_position;
  entry->outputs.push_back(tensor.symbolic_layout());
  Family& family = set_apart(tensor, {entry});
  const bool is_whole = fills_its_storage(tensor) && !tensor.has_flags();
  family.state.layout = is_whole ? tensor.symbolic_layout() : flat_layout(tensor);
  family.state.edge = patch_of({entry}, Patch::of(tensor), {*family.state.layout});
  family.state.filled.reset();
  return family;
}

void History::forward_leaf(Tensor& leaf, const Edge& edge) {
  TapeEntry& entry = *leaf_of(leaf).entry;
  entry.kind = TapeEntry::Kind::Operation;
  entry.leaf = nullptr;
  entry.is_complete = false;
  entry.branches.push_back({edge});
  leaf.is_marked = false;
}

void History::record_write(Tensor& destination, Tensor& source) {
  write(destination, edge_of(source), source);
}

void History::write(Tensor& destination, const Edge& contents, const Tensor& source) {
  const Edge written = toggled_edge(contents, destination.flags(), source.symbolic_layout());
  Family* family = family_of(destination);
  if (family != nullptr && family->state.is_of_a_leaf)
    fail("a tensor that is marked as requiring a gradient cannot be written in place, except under no_grad");
  if (!is_differentiable(TensorRef(&destination)) || (!written && !edge_of(destination))) return;
  if (family == nullptr) family = &family_for(destination.storage());
  Family::State& state = family->state;
  const Edge before = state.edge;
  const Patch patch{destination.symbolic_layout(), destination.symbolic_offset()};
  const bool is_whole = fills_its_storage(destination);
  if (!state.layout || (!before && !lies_inside(patch, {*state.layout})))
    state.layout = is_whole ? patch.layout : flat_layout(destination);
  const Patch base{*state.layout};
  if (state.is_seen_as_two_dtypes || base.layout.dtype != destination.dtype() || !lies_inside(patch, base)) {
    refuse(
        "gradients cannot follow a write to a tensor that has grown, or is seen both as complex and as real; "
        "clone it first");
  }

  const Values place = patch == base ? Values() : place_of(patch, base);
  const Ref<TapeEntry> entry = new_entry();
  entry->outputs.push_back(base.layout);
  if (written) {
    entry->branches.push_back(patch == base ? Branch{written} : branch_to(written, helpers().inside, place));
    note_broadcast(entry->branches.back(), source, destination.symbolic_layout().sizes);
  }
  const auto misses = [&](const Patch& earlier) { return are_disjoint(earlier, patch); };
  if (before && !is_whole) {
    const bool hides_nothing = state.filled && std::ranges::all_of(*state.filled, misses);
    entry->branches.push_back(hides_nothing ? Branch{before} : branch_to(before, helpers().outside, place));
  }
  // The overwritten value gets a gradient of zero, which differs from an undefined one. The result of an
  // in-place operator usually has a branch to the old value already, and then needs no other.
  const auto leads_back = [&](const Branch& branch) {
    return branch.target.entry.get() == before.entry.get();
  };
  if (before && is_whole && !(written && std::ranges::any_of(written.entry->branches, leads_back))) {
    entry->branches.push_back(
        branch_to(before, helpers().zero, {make_int_list(before.entry->outputs[before.output].sizes)}));
  }

  state.edge = {entry};
  ++family->writes;
  if (is_whole || (state.filled && state.filled->size() == most_filled_patches)) state.filled.reset();
  if (state.filled) state.filled->push_back(patch);
}

}  // namespace rushlight::core
