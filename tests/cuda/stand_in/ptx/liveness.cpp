#include "tests/cuda/stand_in/ptx/liveness.h"

#include <map>

#include "tests/cuda/stand_in/ptx/tokens.h"

namespace stand_in::ptx {
namespace {

class SlotSet {
 public:
  explicit SlotSet(Slot slot_count) : words_(slot_count / 64 + 1) {}
  bool operator==(const SlotSet&) const = default;

  bool contains(Slot slot) const { return words_[slot / 64] >> slot % 64 & 1; }
  void insert(Slot slot) { words_[slot / 64] |= uint64_t{1} << slot % 64; }
  void erase(Slot slot) { words_[slot / 64] &= ~(uint64_t{1} << slot % 64); }
  void merge(const SlotSet& other) {
    for (size_t word = 0; word < words_.size(); ++word) words_[word] |= other.words_[word];
  }

 private:
  std::vector<uint64_t> words_;
};

void check_all_are_written(const std::vector<Effects>& statements, Slot slot_count) {
  SlotSet written(slot_count);
  for (const Effects& statement : statements) {
    for (const Slot slot : statement.writes) written.insert(slot);
  }
  for (const Effects& statement : statements) {
    for (const Slot slot : statement.reads) {
      if (!written.contains(slot)) reject(statement.line, "this reads a register that nothing writes");
    }
  }
}

SlotSet live_at_entry(const std::vector<Effects>& statements, Slot slot_count) {
  const SlotSet none(slot_count);
  std::map<size_t, SlotSet> live_at_target;
  for (const Effects& statement : statements) {
    if (statement.target) live_at_target.emplace(*statement.target, none);
  }
  SlotSet live = none;
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    live = none;
    for (size_t place = statements.size(); place-- > 0;) {
      const Effects& statement = statements[place];
      if (!statement.is_guarded) {
        if (statement.leaves) live = none;
        for (const Slot slot : statement.writes) live.erase(slot);
      }
      if (statement.target) live.merge(live_at_target.at(*statement.target));
      for (const Slot slot : statement.reads) live.insert(slot);
      if (const auto known = live_at_target.find(place);
          known != live_at_target.end() && known->second != live) {
        known->second = live;
        has_changed = true;
      }
    }
  }
  return live;
}

}  // namespace

std::vector<Slot> find_maybe_unset(const std::vector<Effects>& statements, Slot slot_count) {
  check_all_are_written(statements, slot_count);
  const SlotSet live = live_at_entry(statements, slot_count);
  std::vector<Slot> slots;
  for (Slot slot = 0; slot < slot_count; ++slot) {
    if (live.contains(slot)) slots.push_back(slot);
  }
  return slots;
}

}  // namespace stand_in::ptx
