#pragma once

#include <deque>
#include <unordered_map>

#include "passes/specialize/partial/residual.h"
#include "runtime/value/containers.h"

namespace rushlight::core::partial {

/// Remembers the contents of the lists, dicts and objects that a block can reach, to tell what the block has
/// changed. Containers are numbered in the order in which they are found, which each evaluation repeats.
class ContainerLog {
 public:
  struct Entry {
    size_t number;
    Value container;
    Values keys;
    Values items;

    /// The positions at which it now holds other values. Nothing if its length or its keys have changed.
    std::optional<std::vector<size_t>> changed_items() const;
  };

  /// Adds the containers within the value that are not there yet.
  void add(const Value& value, int depth = 0);
  /// Takes the present contents for the original ones.
  void refresh();
  /// Null for a container that was not added.
  Entry* find(const Value& container);

  std::deque<Entry> entries;

 private:
  std::unordered_map<const Counted*, size_t> positions_;
};

bool is_mutable_container(const Value& value);
/// The keys of a dict, and none for any other container.
std::span<const Value> keys_of(const Value& container);
void set_item(const Value& container, size_t position, Value item);
/// Whether two abstract values are known to be equal in every run. Tensors and containers must be identical.
bool are_equivalent(const Value& a, const Value& b);

}  // namespace rushlight::core::partial
