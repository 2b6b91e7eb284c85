#pragma once

#include "profiler/pipeline.h"
#include "profiler/saved/signature.h"
#include "runtime/facts/fact.h"
#include "runtime/facts/record.h"

namespace rushlight::core {

class Executor;
class TapeFragment;

/// The profile that a plan was compiled from, as much of it as a saved profile needs.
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
  /// Whether the plan's constants have changed in every instance, so that its guards can never pass again.
  bool is_stale() const;
  /// Whether this version, whose sizes vary, takes the calls of an exact one. A mistake costs only time.
  bool covers(const Plan& other) const;
  /// Runs a guarded plan. Any result but Exit::Returned means that nothing has changed, so the caller may
  /// start over with another plan.
  Exit attempt(std::span<Value> inputs, std::span<Value> outputs, Context& context,
               const Supervision& supervision) const;

  /// The nodes that check its assumptions.
  std::vector<const Node*> guards() const;
  /// The plan's launches, each with its source location.
  std::vector<std::pair<const Launch*, LocationPtr>> launches() const;
  std::vector<const Replay*> replays() const;
  /// The operators that no kernel was made for. Each has a Declined payload.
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
  std::vector<Warning> warnings;  ///< That its graph has left out.
  bool has_varying_sizes = false;
  bool is_cut_for_sizes = false;
  std::vector<std::shared_ptr<Executor>> regions;

  uint64_t number = 0;  ///< Counts from 1 over all the plans that its executor has had.
  Clock::duration compile_time{};
  std::vector<PassRecord> passes;
  Evidence evidence;

  /// A counter without an atomic increment. Concurrent clones may lose a count now and then, which is
  /// harmless and cheaper than a locked instruction.
  class Tally {
   public:
    operator uint64_t() const { return count_.load(std::memory_order_relaxed); }
    void set(uint64_t count) const { count_.store(count, std::memory_order_relaxed); }
    void add() const { set(*this + 1); }

   private:
    mutable std::atomic<uint64_t> count_{0};
  };
  Tally calls, misses, misses_in_a_row;
  Tally late_misses;  ///< Guard failures after some of the plan's work was done.
  /// Only for explanations, and under its executor's lock.
  mutable std::optional<GuardFailure> latest_failure;

 private:
  std::vector<std::weak_ptr<const void>> epochs_;
};

/// "file:line in function", or nothing.
std::string source_of(const LocationPtr& location);

}  // namespace rushlight::core
