#include "interpreter/size_code.h"

#include <algorithm>

namespace rushlight::core {

Geometry::Geometry(const SymbolicLayout& layout, Size offset, SizeProgram* program)
    : fixed_(sample_of(layout)) {
  const size_t rank = layout.sizes.size();
  for (size_t position = 0; position < 2 * rank; ++position) {
    const Size number = position < rank ? layout.sizes[position] : layout.strides[position - rank];
    if (!number.is_constant()) varying_.emplace_back(position, program->ref_of(number));
  }
  offset_ = offset.is_constant() ? SizeRef{0, offset.exact()} : program->ref_of(offset);
}

Layout Geometry::layout(const int64_t* table) const {
  Layout layout = fixed_;
  const size_t rank = layout.sizes.size();
  for (const auto& [position, number] : varying_)
    (position < rank ? layout.sizes[position] : layout.strides[position - rank]) = number.in(table);
  return layout;
}

SizeStage::Outcome SizeStage::read(size_t source, const Layout& layout, int64_t* table) const {
  return read(source, {layout.sizes.data(), layout.sizes.size()},
              {layout.strides.data(), layout.strides.size()}, table);
}

SizeStage::Outcome SizeStage::read(size_t source, std::span<const int64_t> first,
                                   std::span<const int64_t> second, int64_t* table) const {
  if (first.size() + second.size() != sources[source].size()) return Outcome::Misfit;
  const SizeRef* place = sources[source].data();
  bool has_changed = false;
  for (const std::span<const int64_t> numbers : {first, second}) {
    for (const int64_t value : numbers) {
      if (place->slot == 0 && value != place->constant) return Outcome::Misfit;
      if (place->slot != 0) has_changed |= std::exchange(table[place->slot], value) != value;
      ++place;
    }
  }
  return has_changed ? Outcome::Changed : Outcome::Unchanged;
}

int SizeCode::add_stage(const SizeBinding& binding) {
  SizeStage& stage = stages.emplace_back();
  stage.number = binding.stage;
  for (const Sizes& source : binding.sources) {
    std::vector<SizeRef>& places = stage.sources.emplace_back();
    for (const Size number : source) places.push_back(program.ref_of(number));
  }
  return static_cast<int>(stages.size()) - 1;
}

std::pair<int, int> SizeCode::place_of(const ArenaSlot& slot) {
  SizeStage& stage = *std::ranges::find(stages, slot.part->stage, &SizeStage::number);
  std::vector<int>& starts = starts_[slot.part.get()];
  if (starts.empty()) {
    std::vector<int> ends;
    for (const auto& [bytes, below] : slot.part->tenants) {
      int start = 0;
      for (const size_t other : below) start = program.larger(start, ends[other]);
      starts.push_back(start);
      ends.push_back(program.sum(start, program.slot_of(bytes)));
      stage.arena_bytes = program.larger(stage.arena_bytes, ends.back());
    }
    stage.arena_block = slot.part->block;
    stage.arena_address = program.spare_slots(1);
  }
  return {stage.arena_address, program.sum(starts[slot.tenant], program.slot_of(slot.offset))};
}

int SizeCode::parameters(const Sizes& sizes) {
  std::vector<int> slots;
  for (const Size size : sizes) slots.push_back(program.slot_of(size));
  int& first = parameter_blocks_[slots];
  if (first == 0) first = program.copies_of(slots);
  return first;
}

}  // namespace rushlight::core
