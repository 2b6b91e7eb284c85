#include "runtime/size/size_program.h"

#include <atomic>

namespace rushlight::core {

SizeProgram::SizeProgram(const SizeSpace& space) : space_(space), guards_(space.guards()) {
  static std::atomic<uint64_t> last{0};
  identity_ = ++last;
  for (size_t number = 0; number < guards_.size(); ++number)
    add({Step::Kind::Guard, slot_of(guards_[number].size), 0, static_cast<int64_t>(number)});
}

int SizeProgram::new_slot(int stage) {
  stages_of_slots_.push_back(stage);
  return static_cast<int>(stages_of_slots_.size() - 1);
}

int SizeProgram::add(Step step) {
  int& result = known_steps_[step];
  if (result != 0) return result;
  const int stage = std::max(stages_of_slots_[step.a], stages_of_slots_[step.b]);
  step.result = result = new_slot(stage);
  steps_[stage].push_back(step);
  return result;
}

int SizeProgram::copies_of(const std::vector<int>& slots) {
  const auto first = static_cast<int>(slot_count());
  for (const int slot : slots) {
    const int stage = stages_of_slots_[slot];
    const int result = new_slot(stage);
    steps_[stage].push_back({Step::Kind::Sum, slot, 0, 0, result});
  }
  return first;
}

int SizeProgram::spare_slots(size_t count) {
  stages_of_slots_.resize(slot_count() + count);
  return static_cast<int>(slot_count() - count);
}

int SizeProgram::slot_of_atom(uint32_t number) {
  if (const auto known = atom_slots_.find(number); known != atom_slots_.end()) return known->second;
  const Atom& atom = space_.atom(number);
  if (atom.kind == Atom::Kind::Variable) return atom_slots_[number] = new_slot(atom.stage);
  const Step::Kind kind = atom.kind == Atom::Kind::Ramp ? Step::Kind::Larger : Step::Kind::Quotient;
  const int slot = add({kind, slot_of(atom.left), slot_of(atom.right), 0});
  return atom_slots_[number] = slot;
}

int SizeProgram::slot_of_terms(const Polynomial* polynomial) {
  int total = 0;
  if (polynomial == nullptr) return total;
  // From the last term on, so that sizes which differ only in their leading terms share the rest.
  for (auto term = polynomial->terms->rbegin(); term != polynomial->terms->rend(); ++term) {
    int product = one;
    for (const uint32_t number : term->atoms)
      product = product == one ? slot_of_atom(number)
                               : add({Step::Kind::Product, product, slot_of_atom(number), 0});
    total = total == 0 && term->coefficient == 1 ? product
                                                 : add({Step::Kind::Sum, total, product, term->coefficient});
  }
  return total;
}

int SizeProgram::slot_of(Size size) {
  const int terms = slot_of_terms(size.terms());
  return size.offset() == 0 ? terms : add({Step::Kind::Sum, terms, one, size.offset()});
}

const SizeSpace::Guard* SizeProgram::run(int stage, int64_t* table) const {
  table[one] = 1;
  const auto steps = steps_.find(stage);
  if (steps == steps_.end()) return nullptr;
  for (const Step& step : steps->second) {
    const int64_t a = table[step.a];
    const int64_t b = table[step.b];
    int64_t& result = table[step.result];
    switch (step.kind) {
      case Step::Kind::Sum:
        if (__builtin_mul_overflow(step.constant, b, &result) || __builtin_add_overflow(a, result, &result))
          return &overflow_;
        break;
      case Step::Kind::Product:
        if (__builtin_mul_overflow(a, b, &result)) return &overflow_;
        break;
      case Step::Kind::Quotient:
        // The divisor's guard may come later.
        if (b < 1) return &overflow_;
        result = floor_div(a, b);
        break;
      case Step::Kind::Larger: result = max_of(a, b); break;
      case Step::Kind::Guard: {
        const SizeSpace::Guard& guard = guards_[step.constant];
        if ((a >= guard.range.least && a <= guard.range.most) == guard.excludes) return &guard;
      }
    }
  }
  return nullptr;
}

}  // namespace rushlight::core
