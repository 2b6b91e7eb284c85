#include "runtime/profile/record.h"

#include <algorithm>

#include "runtime/value/containers.h"
#include "runtime/value/text.h"

namespace rushlight::core {
namespace {

constexpr size_t longest_recorded_list = 64;

size_t mix(size_t hash, size_t more) { return (hash + 1) * 0x9e3779b97f4a7c15 + more; }

size_t hash_of(const Shape& shape) {
  size_t hash = 0;
  for (const int64_t size : shape) hash = mix(hash, size);
  return hash;
}

bool is_plain(const Value& value) { return value.is_number() || value.is(Value::Tag::String); }

std::string note(std::string_view key, const std::string& value, const Variety& variety) {
  return fmt::format(", {}={}", key, variety.varies() ? "varies" : value);
}

const Record* record_of(const Node& node) {
  return is_profile(node) ? dynamic_cast<const Record*>(node.payload.get()) : nullptr;
}

}  // namespace

void Variety::see(size_t hash) {
  if (!is_restless() && std::ranges::find(seen_, hash) == seen_.end()) seen_.push_back(hash);
}

void Observations::add(const Value& value) {
  ++runs;
  if (value.is_none()) {
    ++nones;
  } else if (value.is_tensor()) {
    layout = value.tensor().layout();
    dtypes.see(static_cast<size_t>(layout->dtype));
    sizes.see(hash_of(layout->sizes));
    strides.see(hash_of(layout->strides));
    identities.see(mix(value.tensor().storage().freeze().identity,
                       value.tensor().storage().freeze() ? value.tensor().offset() : 0));
  } else if (value.is(Value::Tag::Tensor)) {
    ++undefined;
  } else if (is_plain(value)) {
    trues += value.is(Value::Tag::Bool) && value.boolean() ? 1 : 0;
    values.see(hash_of(value));
    latest = value;
  } else if (!value.is(Value::Tag::Object)) {
    const std::span<const Value> items = children_of(value);
    size_t hash = 0;
    for (const Value& item : items.first(std::min(items.size(), longest_recorded_list))) {
      if (is_plain(item)) hash = mix(hash, hash_of(item));
    }
    values.see(hash);
    lengths.see(items.size());
  }
}

void Record::count_run() {
  const std::lock_guard lock(mutex_);
  ++observations_.runs;
}

void Record::observe(const Value& value) {
  const std::lock_guard lock(mutex_);
  observations_.add(value);
}

Observations Record::observations() const {
  const std::lock_guard lock(mutex_);
  return observations_;
}

std::string Record::summary() const {
  const Observations seen = observations();
  std::string text = fmt::format("runs={}", seen.runs);
  if (seen.nones > 0) text += fmt::format(", none={}, present={}", seen.nones, seen.present());
  if (seen.undefined > 0) text += fmt::format(", undefined={}", seen.undefined);
  if (seen.layout) {
    text += note("dtype", std::string(name_of(seen.layout->dtype)), seen.dtypes);
    text += note("sizes", to_string(seen.layout->sizes), seen.sizes);
    text += note("strides", to_string(seen.layout->strides), seen.strides);
  }
  if (seen.latest.is(Value::Tag::Bool)) return text + fmt::format(", true={}", seen.trues);
  if (!seen.latest.is_none() || seen.values.varies())
    text += note("value", describe(seen.latest), seen.values);
  return text;
}

Observations observations_of(const Var& var) {
  for (const Use& use : var.uses()) {
    if (const Record* record = record_of(*use.user)) return record->observations();
  }
  return {};
}

std::optional<uint64_t> runs_of(const Block& block) {
  for (const Node* node : block.nodes()) {
    const Record* record = record_of(*node);
    if (record != nullptr && node->inputs().empty()) return record->observations().runs;
  }
  return std::nullopt;
}

}  // namespace rushlight::core
