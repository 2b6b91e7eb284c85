#pragma once

#include <mutex>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Remembers the first few different things that it is shown, by their hashes.
class Variety {
 public:
  static constexpr size_t limit = 3;

  /// As a saved profile has it: how many there were, but not which. It sees no more.
  static Variety closed_at(size_t count);

  void see(size_t hash);
  size_t count() const { return seen_.size(); }
  /// Two values are often one change of setting, or a first call that sets things up. Three are a pattern.
  bool is_restless() const { return count() == limit; }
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
  /// Those two for the last value with another count of numbers, such as state that is emptied now and then.
  std::vector<Shape> set_aside;

  void add(std::span<const Value* const> leaves);
};

/// All that one profile node has seen. Facts only ever merge towards "varies".
struct Observations {
  uint64_t runs = 0;
  uint64_t nones = 0;
  uint64_t undefined = 0;
  uint64_t trues = 0;

  /// The latest tensor's layout, and how its parts have changed. `sizes` covers tensors in containers too.
  std::optional<Layout> layout;
  Variety dtypes, sizes, strides;
  /// Of tensors' storages, in containers too; zero for all that are not frozen.
  Variety identities;
  /// Of numbers and strings, and of lists and tuples of them.
  Variety values;
  Variety lengths;
  /// The latest of those, if it is a single one.
  Value latest;
  SizeHistory history;

  void add(const Value& value);
  uint64_t present() const { return runs - nones; }
};

/// A profile node's ear for the host, which may gather facts of its own.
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

  /// For a node without an input.
  void count_run();
  void observe(const Value& value);
  /// Starts on the profile of another version. Only the history of sizes carries over.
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
/// Gives each profile node a record of its own, holding the next of `seen`, or else what it held.
void separate_records(Graph& graph, std::span<const Observations> seen = {});

/// What was recorded of a value by the profile node that takes it; nothing if there is none.
Observations observations_of(const Var& var);
/// How often the block ran while it was profiled; nothing if it was not.
std::optional<uint64_t> runs_of(const Block& block);

inline bool is_profile(const Node& node) {
  return node.is(NodeKind::Profile) || node.is(NodeKind::ProfileValue);
}

}  // namespace rushlight::core
