#pragma once

#include "passes/specialize/control/long_lists.h"
#include "passes/specialize/control/loop_tape.h"

namespace rushlight::core::partial {

/// Adds a prim::Loop to the residual graph, by evaluating one trip on values that stand for those of any
/// trip.
class KeptLoop : Evaluation {
 public:
  /// `trips` is None if only the condition ends the loop.
  KeptLoop(const Evaluation& evaluation, LongLists& lists, Site site, LoopNotes& known, Value trips,
           const Value& condition);

  /// Takes the index and the carried values, and gives the condition and the carried values.
  using Trip = std::function<Values(const Values&)>;
  /// Returns the loop's results. The trip can reach the containers in `reachable`.
  Values evaluate(const Values& initial, const Values& reachable, const Trip& trip, bool may_record);
  /// Call this before the trip applies an operator.
  void check(const Operator& op, const Values& arguments);
  /// The answer to a comparison of the loop's index with a constant, such as `i == 0`, if all trips agree. If
  /// all but the first do, that one is peeled.
  std::optional<bool> answer(const Unknown& comparison) const;

 private:
  using Path = LoopNotes::Path;
  /// A carried value. It is a number, a tensor, a container of others, or something that stays the same.
  struct Carried {
    Path path;
    Value initial;
    Value inside;
    Var* var = nullptr;  // The block's parameter, for a number or a tensor.
    std::vector<Carried> items{};
    Edge edge{};
    Value next{};
    Value output{};
  };

  Carried carry_in(const Value& initial, const Path& path);
  void carry_tensor_in(Carried& carried);
  Var* add_parameter(Var* initial, const TypePtr& type);
  Value carry_out(Carried& carried, const Value& next);
  void carry_tensor_out(Carried& carried);
  void watch_for_sameness(const Path& path);
  void open_run(size_t number, LoopNotes::Growth growth);
  void store_row(Run& run, size_t number, const Value& item);
  void close_runs();
  void check_containers();
  bool runs_at_least_once();
  void relate_stand_ins();
  void check_writes();
  void find_identity(const Carried& carried);
  void record(std::span<const TensorRef> written, bool may_record);
  [[noreturn]] void start_over_with_list(size_t number);

  LongLists& lists_;
  Site site_;
  LoopNotes& known_;
  Value trips_;
  bool starts_surely_;
  bool may_break_;
  bool has_asked_for_history_ = false;
  Node& node_;
  Block& body_;
  Value counter_;
  Value index_;  // The counter, plus the trips that are peeled.
  ContainerLog log_;
  size_t known_count_ = 0;  // Of the containers that were reached before the loop.
  std::optional<LoopTape> tape_;
  uint64_t start_ = 0;
  std::vector<Carried*> tensors_;
  std::vector<std::pair<size_t, std::shared_ptr<Run>>> runs_;
};

}  // namespace rushlight::core::partial
