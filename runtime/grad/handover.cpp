#include "runtime/grad/handover.h"

#include <algorithm>
#include <unordered_set>

namespace rushlight::core {
namespace {

bool varies(const Value& value) {
  return value.is_tensor() || value.is(Value::Tag::Unknown) ||
         std::ranges::any_of(children_of(value), varies);
}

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
  }

 private:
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
