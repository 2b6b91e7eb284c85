#include "runtime/grad/handover.h"

#include <algorithm>
#include <unordered_set>

namespace rushlight::core {
namespace {

bool varies(const Value& value) {
  return value.is_tensor() || value.is(Value::Tag::Unknown) ||
         std::ranges::any_of(children_of(value), varies);
}

/// Passes each number of a history through one function, always in the same order.
struct Renumbering {
  std::function<Value(const Value&)> replace;

  Value apply(const Value& value) const {
    if (value.is_scalar()) return replace(value);
    if (!value.is(Value::Tag::List) && !value.is(Value::Tag::Tuple)) return value;
    Values items;
    for (const Value& item : children_of(value)) items.push_back(apply(item));
    return value.is(Value::Tag::List) ? make_list(std::move(items))
                                      : make_tuple_value(std::move(items), value.tuple().type());
  }

  void apply(Layout& layout) const {
    for (Shape* numbers : {&layout.sizes, &layout.strides}) {
      for (int64_t& number : *numbers) number = replace(number).integer();
    }
  }

  void apply(Step& step) const {
    for (Layout& layout : step.outputs) apply(layout);
    for (Branch& branch : step.branches) {
      if (branch.size) branch.size = apply(*branch.size);
      for (Saved& saved : branch.saved) saved.value = apply(saved.value);
    }
  }

  void apply(Family::State& state) const {
    if (state.layout) apply(*state.layout);
  }
};

}  // namespace

class Handover::Capture {
 public:
  Capture(Handover& image, History& history, Values& slots)
      : image_(image), history_(history), slots_(slots) {}

  void add(const Visible& visible) {
    Tensor& tensor = *visible.tensor;
    const Family* family = visible.history_changed ? history_.family_of(tensor) : nullptr;
    if (!visible.mark_changed && !visible.grad_changed && family == nullptr) return;
    TensorImage& image = image_.tensors_.emplace_back(TensorImage{slot_of(visible.tensor)});
    if (visible.mark_changed) image.is_marked = tensor.is_marked;
    if (visible.grad_changed) image.grad = slot_of(tensor.grad);
    if (family == nullptr) return;
    reach(image.edge = history_.edge_of(tensor));
    image.is_view = history_.is_view(tensor);
    const auto [known, is_new] = families_.try_emplace(family, image_.families_.size());
    image.family = known->second;
    if (!is_new) return;
    image_.families_.push_back({family->state, import_slot(family->import)});
    reach(family->state.edge);
  }

  void finish() {
    for (size_t next = 0; next < image_.steps_.size(); ++next) {
      for (Branch& branch : image_.steps_[next].step->branches) add(branch);
    }
    std::ranges::sort(image_.steps_, {}, [](const StepImage& image) { return image.step->order; });
    for (size_t position = 0; const StepImage& image : image_.steps_) image.step->order = position++;
    if (history_.has_stand_in_sizes) image_.numbers_ = slot_of(list_numbers());
  }

 private:
  /// The compiler finds which of them vary as it does for any other list.
  Value list_numbers() {
    Values numbers;
    const Renumbering listing{[&](const Value& number) { return numbers.emplace_back(number); }};
    for (const auto& [step, import] : image_.steps_) {
      if (import == none) listing.apply(*step);
    }
    for (auto& [state, import] : image_.families_) {
      if (import == none) listing.apply(state);
    }
    // Histories that differ in more than numbers must not pass for one.
    size_t outline = 0;
    for (const StepImage& image : image_.steps_) {
      for (const Branch& branch : image.step->branches) {
        for (const size_t part :
             {static_cast<size_t>(branch.kind), std::hash<const Function*>()(branch.function),
              branch.target ? branch.target.step->order + 1 : 0})
          outline = (outline * 31 + part) % INT32_MAX;
      }
    }
    numbers.emplace_back(std::to_string(outline));
    return make_list(std::move(numbers));
  }

  int slot_of(const Value& value) {
    const auto [known, is_new] = numbers_.try_emplace(value.counted(), slots_.size());
    if (is_new) slots_.push_back(value);
    return known->second;
  }

  int import_slot(Tensor* import) { return import == nullptr ? none : slot_of(TensorRef(import)); }

  void reach(const Edge& edge) {
    if (edge && seen_.insert(edge.step.get()).second)
      image_.steps_.push_back({edge.step, import_slot(edge.step->import)});
  }

  void add(Branch& branch) {
    reach(branch.target);
    if (std::ranges::any_of(branch.saved, &Saved::is_overwritten)) branch.spoil(Branch::Kind::Overwritten);
    for (Saved& saved : branch.saved) {
      reach(saved.edge);
      if (varies(saved.value)) saved.slot = slot_of(std::exchange(saved.value, {}));
    }
  }

  Handover& image_;
  History& history_;
  Values& slots_;
  std::unordered_map<const Counted*, int> numbers_;
  std::unordered_map<const Family*, int> families_;
  std::unordered_set<const Step*> seen_;
};

Handover::Handover(Tape& tape, std::span<const Visible> visible, Values& slots)
    : is_enabled_(tape.is_enabled) {
  Capture capture(*this, tape.history, slots);
  for (const Visible& one : visible) capture.add(one);
  capture.finish();
}

void Handover::play(std::span<const Value> slots, Tape& tape) const {
  History& history = tape.history;
  tape.begin_region();
  SmallVector<Edge, 32> made;
  const auto real = [&](const Edge& edge) {
    return edge ? Edge{made[edge.step->order].step, made[edge.step->order].output + edge.output} : Edge{};
  };
  const Value* next_number = numbers_ != none ? children_of(slots[numbers_]).data() : nullptr;
  const Renumbering renumbering{[&](const Value& /*stand_in*/) { return *next_number++; }};
  for (const auto& [image, import] : steps_) {
    if (import != none) {
      made.push_back(history.edge_of(slots[import].tensor()));
      continue;
    }
    Step& step = *made.emplace_back(Edge{history.new_step()}).step;
    step.kind = image->kind;
    step.name = image->name;
    step.outputs = image->outputs;
    step.branches = image->branches;
    if (numbers_ != none) renumbering.apply(step);
    for (Branch& branch : step.branches) {
      branch.target = real(branch.target);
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
    if (image.family != none && families[image.family])
      history.enrol(tensor, *families[image.family], real(image.edge), image.is_view);
  }
  tape.is_enabled = is_enabled_;
}

}  // namespace rushlight::core
