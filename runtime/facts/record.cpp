#include "runtime/facts/record.h"

#include <algorithm>

#include "runtime/ir/text/value_text.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

constexpr size_t longest_recorded_list = 64;

size_t mix(size_t hash, size_t more) { return (hash + 1) * 0x9e3779b97f4a7c15 + more; }

size_t hash_of(const Shape& shape) {
  size_t hash = 0;
  for (const int64_t size : shape) hash = mix(hash, size);
  return hash;
}

size_t identity_of(const Tensor& tensor) {
  return mix(tensor.storage().freeze().identity, tensor.storage().freeze() ? tensor.offset() : 0);
}

bool is_plain(const Value& value) { return value.is_number() || value.is(Value::Tag::String); }

std::string note(std::string_view key, const std::string& value, const Variety& variety) {
  return fmt::format(", {}={}", key, variety.varies() ? "varies" : value);
}

void collect_leaves(const Value& value, int depth, SmallVector<const Value*, 4>& leaves) {
  constexpr int deepest = 4;
  if (value.is_tensor() || value.is(Value::Tag::Int)) leaves.push_back(&value);
  if (value.is(Value::Tag::Object) || depth == deepest) return;
  const std::span<const Value> items = children_of(value);
  for (const Value& item : items.first(std::min(items.size(), longest_recorded_list))) {
    if (leaves.size() < longest_recorded_list) collect_leaves(item, depth + 1, leaves);
  }
}

}  // namespace

Variety Variety::closed_at(size_t count) {
  Variety variety;
  variety.seen_.resize(std::min(count, limit));
  variety.is_closed_ = true;
  return variety;
}

void Variety::see(size_t hash) {
  if (!is_closed_ && !keeps_changing() && std::ranges::find(seen_, hash) == seen_.end())
    seen_.push_back(hash);
}

SmallVector<const Value*, 4> sized_leaves_of(const Value& value) {
  SmallVector<const Value*, 4> leaves;
  collect_leaves(value, 0, leaves);
  return leaves;
}

void SizeHistory::add(std::span<const Value* const> leaves) {
  Shape numbers;
  for (const Value* leaf : leaves) {
    if (!leaf->is_tensor()) {
      numbers.push_back(leaf->integer());
      continue;
    }
    for (const Shape* part : {&leaf->tensor().sizes(), &leaf->tensor().strides()})
      numbers.insert(numbers.end(), part->begin(), part->end());
  }
  if (numbers.size() != latest.size() && !latest.empty()) {
    set_aside.resize(2);
    latest.swap(set_aside[0]);
    changed.swap(set_aside[1]);
    if (numbers.size() != latest.size()) changed.clear();
  }
  for (int64_t position = 0; numbers.size() == latest.size() && position < std::ssize(numbers); ++position) {
    if (numbers[position] == latest[position]) continue;
    const auto place = std::ranges::lower_bound(changed, position);
    if (place == changed.end() || *place != position) changed.insert(place, position);
  }
  latest = std::move(numbers);
}

void Observations::add(const Value& value) {
  ++runs;
  const SmallVector<const Value*, 4> leaves = sized_leaves_of(value);
  if (!leaves.empty()) history.add({leaves.data(), leaves.size()});
  if (value.is_none()) {
    ++nones;
  } else if (value.is_tensor()) {
    layout = value.tensor().layout();
    dtypes.see(static_cast<size_t>(layout->dtype));
    sizes.see(hash_of(layout->sizes));
    strides.see(hash_of(layout->strides));
    identities.see(identity_of(value.tensor()));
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
    size_t of_sizes = 0;
    size_t of_identities = 0;
    for (const Value* leaf : leaves) {
      if (!leaf->is_tensor()) continue;
      of_sizes = mix(of_sizes, hash_of(leaf->tensor().sizes()));
      of_identities = mix(of_identities, identity_of(leaf->tensor()));
    }
    sizes.see(of_sizes);
    identities.see(leaves.size() < longest_recorded_list ? of_identities : runs);
  }
}

void Record::count_run() {
  const std::lock_guard lock(mutex_);
  ++observations_.runs;
}

void Record::observe(const Value& value, std::span<const int64_t> ints_read) {
  for (const auto& observer : observers) observer->see(value);
  const std::lock_guard lock(mutex_);
  observations_.add(value);
  observations_.ints_read.assign(ints_read.begin(), ints_read.end());
}

void Record::restart() {
  const std::lock_guard lock(mutex_);
  if (observations_.runs == 0) return;
  SizeHistory history = std::move(observations_.history);
  observations_ = {};
  observations_.history = std::move(history);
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

Record* record_of(const Node& node) {
  return is_profile(node) ? dynamic_cast<Record*>(node.payload.get()) : nullptr;
}

std::vector<Node*> profile_nodes_of(const Graph& graph) {
  std::vector<Node*> nodes = graph.all_nodes();
  std::erase_if(nodes, [](const Node* node) { return record_of(*node) == nullptr; });
  return nodes;
}

void separate_records(Graph& graph, std::span<const Observations> seen) {
  for (size_t index = 0; Node * node : profile_nodes_of(graph)) {
    const Record& old = *record_of(*node);
    auto record = std::make_shared<Record>(seen.empty() ? old.observations() : seen[index++]);
    record->observers = old.observers;
    node->payload = std::move(record);
  }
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
