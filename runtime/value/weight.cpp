#include "runtime/value/weight.h"

#include <algorithm>

#include "runtime/support/system.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

/// A weight that operators have had rebuilt this often stays, or each of them would pay for it again.
constexpr int most_brief_rebuilds = 4;

thread_local BriefReading* current_reading = nullptr;

/// The bytes that a packing takes from its source, or none if they leave gaps.
Reach bytes_covered_by(const Packing& packing) {
  const Reach elements = packing.covered().value_or(Reach{});
  return {elements.low * element_size(packing.dtype), elements.high * element_size(packing.dtype)};
}

}  // namespace

PackedForm::PackedForm(Packing given, bool is_for_tiles, const std::byte* source,
                       std::shared_ptr<std::byte> place, std::shared_ptr<Budget> model)
    : packing(std::move(given)),
      suits_tiles(is_for_tiles),
      bytes(std::move(place)),
      budget(std::move(model)) {
  packing.pack(source, bytes.get());
  budget->add(packing.bytes());
}

// Other forms may keep the block that it lies in.
PackedForm::~PackedForm() {
  discard_pages(bytes.get(), packing.bytes());
  budget->subtract(packing.bytes());
}

Weight::Weight(std::byte* data, size_t size, std::shared_ptr<const void> keeper)
    : data_(data), size_(size), keeper_(std::move(keeper)) {}

Weight::~Weight() {
  for (const auto& [form, dropped_bytes] : replacements_) form->budget->add(dropped_bytes);
  if (charged_) charged_->subtract(size_);
}

bool Weight::is_replaced_by(const Packing& packing) {
  const Reach range = bytes_covered_by(packing);
  return static_cast<size_t>(range.high - range.low) >= fewest_replaced_bytes;
}

void Weight::charge_to(std::shared_ptr<Budget> budget) {
  charged_ = std::move(budget);
  charged_->add(size_);
}

Ref<Storage> Weight::storage_of(const std::shared_ptr<Weight>& weight) {
  Ref<Storage> storage = Storage::share(weight->data_, weight->size_, weight->keeper_);
  storage->attach(weight);
  return storage;
}

std::vector<std::shared_ptr<const PackedForm>> Weight::forms(const Budget& model) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const PackedForm>> live;
  for (const auto& known : forms_) {
    if (auto form = known.lock(); form && form->budget.get() == &model) live.push_back(std::move(form));
  }
  return live;
}

void Weight::add(const std::shared_ptr<const PackedForm>& form) {
  const std::lock_guard lock(mutex_);
  std::erase_if(forms_, [](const auto& known) { return known.expired(); });
  forms_.push_back(form);
  const Reach range = bytes_covered_by(form->packing);
  const auto overlaps = [&](const Replacement& other) {
    const Reach theirs = bytes_covered_by(other.form->packing);
    return range.low < theirs.high && theirs.low < range.high;
  };
  if (!is_replaced_by(form->packing) || std::ranges::any_of(replacements_, overlaps)) return;
  replacements_.push_back({form});
  has_replacement_ = true;
  drop_unless_held();
}

// A reader raises the count and then reads the flag, and `drop_unless_held` raises the flag and then reads
// the count. So one of them always sees the other.
void Weight::hold(bool is_brief) {
  ++holds_;
  if (!is_dropped_) return;
  try {
    rebuild(is_brief);
  } catch (...) {
    release();
    throw;
  }
}

void Weight::release() noexcept {
  if (--holds_ > 0 || !has_replacement_ || brief_rebuilds_ >= most_brief_rebuilds) return;
  const std::lock_guard lock(mutex_);
  drop_unless_held();
}

void Weight::rebuild(bool is_brief) {
  const std::lock_guard lock(mutex_);
  if (!is_dropped_) return;
  for (auto& [form, dropped_bytes] : replacements_) {
    if (dropped_bytes == 0) continue;
    const Pool::Charge must_fit(dropped_bytes);
    form->packing.unpack(data_, form->bytes.get());
    form->budget->add(std::exchange(dropped_bytes, 0));
  }
  brief_rebuilds_ += is_brief ? 1 : 0;
  is_dropped_ = false;
}

void Weight::drop_unless_held() {
  const bool was_dropped = is_dropped_.exchange(true);
  if (holds_ > 0) {
    is_dropped_ = was_dropped;
    return;
  }
  for (auto& [form, dropped_bytes] : replacements_) {
    if (dropped_bytes > 0) continue;
    const Reach range = bytes_covered_by(form->packing);
    dropped_bytes = discard_pages(data_ + range.low, range.high - range.low);
    form->budget->subtract(dropped_bytes);
  }
}

BriefReading::BriefReading(std::span<const Value> operands)
    : operands_(operands), outer_(std::exchange(current_reading, this)) {}

BriefReading::~BriefReading() {
  current_reading = outer_;
  for (const auto& weight : held_) weight->release();
}

bool BriefReading::hold(const Storage& storage) {
  BriefReading* reading = current_reading;
  const auto has_it = [&](const Value& operand) { return reaches_storage(operand, storage); };
  if (reading == nullptr || std::ranges::none_of(reading->operands_, has_it)) return false;
  auto& held = reading->held_;
  if (std::ranges::find(held, storage.weight()) != held.end()) return true;
  held.reserve(held.size() + 1);
  storage.weight()->hold(true);
  held.push_back(storage.weight());
  return true;
}

}  // namespace rushlight::core
