#pragma once

#include "profiler/pipeline.h"
#include "profiler/saved/signature.h"
#include "runtime/facts/fact.h"
#include "runtime/facts/record.h"

namespace rushlight::core {

class Executor;
class TapeFragment;

/// What a plan was made from, as much of it as a saved profile needs.
struct Evidence {
  uint64_t runs = 0;
  InputSignature call;
  /// The profile nodes that have run, by their positions among the graph's.
  std::vector<std::pair<size_t, Observations>> sites;
};

/// One way to run an executor's graph. Once published it changes only in its counts.
struct Plan {
  enum class Kind : uint8_t {
    Specialized,
    GuardedBackward,  ///< Guards which gradients are zero, and has the rest as a region.
    Cut,              ///< Into regions that have executors of their own.
    Plain,
  };

  Plan(Kind given, std::unique_ptr<Graph> made, std::string why = {});

  bool is_guarded() const { return kind == Kind::Specialized || kind == Kind::GuardedBackward; }
  /// Its constants have changed in every instance, so its guards cannot pass.
  bool is_stale() const;
  /// Guarded plans only. Unless it returns, it has changed nothing.
  Exit attempt(std::span<Value> inputs, std::span<Value> outputs, Context& context,
               const Supervision& supervision) const;

  /// The nodes that check its assumptions.
  std::vector<const Node*> guards() const;
  /// With the place in the script of each.
  std::vector<std::pair<const Launch*, LocationPtr>> launches() const;
  /// The operators that no kernel was made for. Each has the attribute `declined`, with the reason.
  std::vector<const Node*> declined() const;
  /// "specialized", "cut" and so on.
  std::string outcome() const;
  std::string text() const;

  const Kind kind;
  const std::unique_ptr<Graph> graph;
  /// Why it is not specialized, or why its sizes are exact although they vary.
  std::string reason;
  LocationPtr obstacle;
  Bytecode code;
  TapeMode tape_mode = TapeMode::Absent;
  std::shared_ptr<const TapeFragment> fragment;
  bool has_varying_sizes = false;
  bool is_cut_for_sizes = false;
  std::vector<std::shared_ptr<Executor>> regions;

  uint64_t number = 0;  ///< Among all that its executor has had, from 1.
  Clock::duration compile_time{};
  std::vector<PassRecord> passes;
  Evidence evidence;

  /// Clones may lose a count now and then, which is cheaper than a locked instruction.
  class Tally {
   public:
    operator uint64_t() const { return count_.load(std::memory_order_relaxed); }
    void set(uint64_t count) const { count_.store(count, std::memory_order_relaxed); }
    void add() const { set(*this + 1); }

   private:
    mutable std::atomic<uint64_t> count_{0};
  };
  Tally calls, misses, misses_in_a_row;
  Tally late_misses;  ///< After some of its work was done.
  /// Only for explanations, and under its executor's lock.
  mutable std::optional<GuardFailure> latest_failure;

 private:
  std::vector<std::weak_ptr<const void>> epochs_;
};

/// "file:line in function", or nothing.
std::string source_of(const LocationPtr& location);

}  // namespace rushlight::core
