#pragma once

// The data that profile nodes collect while a graph is interpreted.

#include <mutex>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Counts distinct values by their hashes, up to `limit`.
class Variety {
 public:
  static constexpr size_t limit = 3;

  /// Restores a count from a saved profile, which has no hashes. Later calls of `see` are ignored.
  static Variety closed_at(size_t count);

  void see(size_t hash);
  size_t count() const { return seen_.size(); }
  /// Whether the value changes too often to specialize on. Two distinct values are not enough to say so: they
  /// often come from one change of a setting, or from a first call that initializes state.
  bool keeps_changing() const { return count() == limit; }
  bool varies() const { return count() > 1; }

 private:
  SmallVector<size_t, limit> seen_;
  bool is_closed_ = false;
};

/// The first few tensors and ints in a value, looking through tuples, lists and dicts.
SmallVector<const Value*, 4> sized_leaves_of(const Value& value);

/// Which numbers of those leaves have ever changed: a tensor's sizes and then its strides, or an int itself.
struct SizeHistory {
  Shape latest;
  Shape changed;  ///< Positions among the numbers, in order.
  /// An earlier `latest` and `changed`, put aside when the count of numbers changed. State that is emptied
  /// now and then gets its history back from here.
  std::vector<Shape> set_aside;

  void add(std::span<const Value* const> leaves);
};

/// Everything that one profile node has seen. Counts only grow, so what has varied once stays varying.
struct Observations {
  uint64_t runs = 0;
  uint64_t nones = 0;
  uint64_t undefined = 0;
  uint64_t trues = 0;

  /// The latest tensor's layout, and how its parts have changed. `sizes` covers tensors in containers too.
  std::optional<Layout> layout;
  Variety dtypes, sizes, strides;
  /// The distinct frozen storages, including those of tensors in containers. All unfrozen ones count as one.
  Variety identities;
  /// The distinct numbers and strings, or lists and tuples of them.
  Variety values;
  Variety lengths;
  /// The latest value that was a single number or string.
  Value latest;
  SizeHistory history;
  /// The first few ints that were read out of tensors since the profile node before, in the latest run.
  Shape ints_read;

  void add(const Value& value);
  uint64_t present() const { return runs - nones; }
};

/// A callback that sees each value at a profile node. Custom passes use it to gather data of their own.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void see(const Value& value) = 0;
};

/// The payload of prim::profile and prim::profile_ivalue. Clones record into it from many threads.
class Record final : public Payload {
 public:
  Record() = default;
  explicit Record(Observations seen) : observations_(std::move(seen)) {}

  /// Counts one run of a block, for a profile node that has no input.
  void count_run();
  void observe(const Value& value, std::span<const int64_t> ints_read = {});
  /// Clears the observations, to profile for the next version. Only the history of sizes is kept.
  void restart();
  Observations observations() const;
  std::string summary() const override;

  /// Set before anything runs.
  std::vector<std::shared_ptr<Observer>> observers;

 private:
  mutable std::mutex mutex_;
  Observations observations_;
};

/// Null unless the node is a profile node.
Record* record_of(const Node& node);
/// The graph's profile nodes, in order.
std::vector<Node*> profile_nodes_of(const Graph& graph);
/// Gives each profile node a new record, which no copy of the graph shares. The records start with the
/// entries of `seen` in order, or without those, with what they held.
void separate_records(Graph& graph, std::span<const Observations> seen = {});

/// What was recorded of a value by the profile node that takes it; nothing if there is none.
Observations observations_of(const Var& var);
/// How often the block ran while it was profiled; nothing if it was not.
std::optional<uint64_t> runs_of(const Block& block);

inline bool is_profile(const Node& node) {
  return node.is(NodeKind::Profile) || node.is(NodeKind::ProfileValue);
}

}  // namespace rushlight::core
