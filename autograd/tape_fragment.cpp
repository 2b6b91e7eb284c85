#include "autograd/tape_fragment.h"

#include <algorithm>
#include <unordered_set>

namespace rushlight::core {
namespace {

bool varies(const Value& value) {
  return value.is_tensor() || value.is(Value::Tag::Unknown) || value.is(Value::Tag::Size) ||
         std::ranges::any_of(children_of(value), varies);
}

/// Passes each size of a history that varies through one function, always in the same order. The sizes in
/// branches have slots of their own.
struct Renumbering {
  std::function<Size(Size)> replace;

  void apply(SymbolicLayout& layout) const {
    for (Sizes* numbers : {&layout.sizes, &layout.strides}) {
      for (Size& number : *numbers) number = number.is_constant() ? number : replace(number);
    }
  }

  void apply(TapeEntry& entry) const {
    for (SymbolicLayout& layout : entry.outputs) apply(layout);
  }

  void apply(Family::State& state) const {
    if (state.layout) apply(*state.layout);
    if (!state.filled) return;
    for (Patch& patch : *state.filled) {
      apply(patch.layout);
      if (!patch.offset.is_constant()) patch.offset = replace(patch.offset);
    }
  }
};

}  // namespace

class TapeFragment::Capture {
 public:
  Capture(TapeFragment& image, History& history, Values& slots)
      : image_(image), history_(history), slots_(slots) {}

  void add(const Visible& visible) {
    Tensor& tensor = *visible.tensor;
    const Family* family = visible.history_changed ? history_.family_of(tensor) : nullptr;
    if (!visible.mark_changed && !visible.grad_changed && family == nullptr && !visible.was_written) return;
    TensorImage& image = image_.tensors_.emplace_back(TensorImage{slot_of(visible.tensor)});
    if (visible.mark_changed) image.is_marked = tensor.is_marked;
    if (visible.grad_changed) image.grad = slot_of(tensor.grad);
    image.was_written = visible.was_written;
    if (family != nullptr || visible.was_written) reach(image.edge = history_.edge_of(tensor));
    if (family == nullptr) return;
    image.is_view = history_.is_view(tensor);
    const auto [known, is_new] = families_.try_emplace(family, image_.families_.size());
    image.family = known->second;
    if (!is_new) return;
    image_.families_.push_back({family->state, import_slot(family->import)});
    reach(family->state.edge);
  }

  void finish() {
    for (size_t next = 0; next < image_.entries_.size(); ++next) {
      for (Branch& branch : image_.entries_[next].entry->branches) add(branch);
    }
    std::ranges::sort(image_.entries_, {}, [](const EntryImage& image) { return image.entry->order; });
    for (size_t position = 0; const EntryImage& image : image_.entries_) image.entry->order = position++;
    if (Values sizes = varying_sizes(); !sizes.empty())
      image_.numbers_ = slot_of(make_list(std::move(sizes)));
  }

 private:
  /// The region computes these, and `play` puts them back in the same order.
  Values varying_sizes() {
    Values sizes;
    const Renumbering listing{[&](Size size) {
      sizes.emplace_back(size);
      return size;
    }};
    for (const auto& [entry, import] : image_.entries_) {
      if (import == none) listing.apply(*entry);
    }
    for (auto& [state, import] : image_.families_) {
      if (import == none) listing.apply(state);
    }
    return sizes;
  }

  int slot_of(const Value& value) {
    const auto [known, is_new] = numbers_.try_emplace(value.counted(), slots_.size());
    if (is_new) slots_.push_back(value);
    return known->second;
  }

  int import_slot(Tensor* import) { return import == nullptr ? none : slot_of(TensorRef(import)); }

  void reach(const Edge& edge) {
    if (edge && seen_.insert(edge.entry.get()).second)
      image_.entries_.push_back({edge.entry, import_slot(edge.entry->import)});
  }

  void add(Branch& branch) {
    reach(branch.target);
    if (std::ranges::any_of(branch.saved, &Saved::is_overwritten)) branch.spoil(Branch::Kind::Overwritten);
    if (branch.size && varies(*branch.size)) branch.size = slot_of(*branch.size);
    for (Saved& saved : branch.saved) {
      reach(saved.edge);
      if (varies(saved.value)) saved.slot = slot_of(std::exchange(saved.value, {}));
    }
  }

  TapeFragment& image_;
  History& history_;
  Values& slots_;
  std::unordered_map<const Counted*, int> numbers_;
  std::unordered_map<const Family*, int> families_;
  std::unordered_set<const TapeEntry*> seen_;
};

TapeFragment::TapeFragment(Tape& tape, std::span<const Visible> visible, Values& slots)
    : is_enabled_(tape.is_enabled) {
  Capture capture(*this, tape.history, slots);
  for (const Visible& one : visible) capture.add(one);
  capture.finish();
}

void TapeFragment::play(std::span<const Value> slots, Tape& tape) const {
  History& history = tape.history;
  tape.begin_region();
  SmallVector<Edge, 32> made;
  const auto real = [&](const Edge& edge) {
    return edge ? Edge{made[edge.entry->order].entry, made[edge.entry->order].output + edge.output} : Edge{};
  };
  const Value* next_number = numbers_ != none ? children_of(slots[numbers_]).data() : nullptr;
  const Renumbering renumbering{[&](Size /*formula*/) { return (next_number++)->size(); }};
  for (const auto& [image, import] : entries_) {
    if (import != none) {
      made.push_back(history.edge_of(slots[import].tensor()));
      continue;
    }
    TapeEntry& entry = *made.emplace_back(Edge{history.new_entry()}).entry;
    entry.kind = image->kind;
    entry.name = image->name;
    entry.outputs = image->outputs;
    entry.branches = image->branches;
    if (numbers_ != none) renumbering.apply(entry);
    for (Branch& branch : entry.branches) {
      branch.target = real(branch.target);
      if (branch.size && branch.size->is(Value::Tag::Int)) branch.size = slots[branch.size->integer()];
      for (Saved& saved : branch.saved) {
        saved.edge = real(saved.edge);
        if (saved.slot != none) saved.value = slots[std::exchange(saved.slot, none)];
        if (saved.value.is_tensor()) saved.version = saved.value.tensor().storage().version();
      }
    }
  }

  SmallVector<Ref<Family>, 8> families;
  for (const auto& [state, import] : families_) {
    families.push_back(import != none ? Ref(history.family_of(slots[import].tensor())) : Ref<Family>::make());
    if (import != none) continue;
    families.back()->state = state;
    if (numbers_ != none) renumbering.apply(families.back()->state);
    families.back()->state.edge = real(state.edge);
  }
  for (const TensorImage& image : tensors_) {
    Tensor& tensor = slots[image.slot].tensor();
    if (image.is_marked) tensor.is_marked = *image.is_marked;
    if (image.grad != none) tensor.grad = TensorRef(&slots[image.grad].tensor());
    if (image.was_written) history.record_write(tensor, real(image.edge));
    if (image.family != none && families[image.family])
      history.enrol(tensor, *families[image.family], real(image.edge), image.is_view);
  }
  tape.is_enabled = is_enabled_;
}

}  // namespace rushlight::core
