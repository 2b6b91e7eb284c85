#pragma once

#include <set>
#include <unordered_map>

#include "passes/specialize/partial/residual.h"
#include "passes/specialize/partial_evaluate.h"
#include "runtime/facts/record.h"
#include "runtime/facts/size_binding.h"

namespace rushlight::core::partial {

/// The size variables of one evaluation, and the rl::BindSizes nodes that give them their values.
///
/// An input's size becomes a variable if it has changed. An int that only the running program knows becomes
/// one when an operator needs it as a size, and no sooner: a counter or a hash is better left alone.
class AbstractSizes {
 public:
  /// The residual graph must still be empty.
  AbstractSizes(Residual& residual, const SizeRequest& request);

  /// Learns which numbers in a caller's value have changed, before it is imported.
  void note(const Value& real, const SizeHistory& history);
  bool inputs_vary() const { return request_.inputs_vary; }
  bool varies(const Tensor& real) const { return changes_.contains(&real); }
  bool has_changed(int64_t real) const { return changed_ints_.contains(real); }
  /// The number that the next source of the first stage will have.
  size_t next_source() const { return first_stage().sources.size(); }
  /// The layout of a caller's tensor that varies, which `var` holds at run time.
  SymbolicLayout import_layout(const Tensor& real, Var* var);

  /// The value with sizes for its unknown ints, and with everything else concrete.
  Value with_sizes(const Value& value, int depth = 0);
  /// What a comparison of unknown ints is as one of sizes, if it is such a comparison.
  std::optional<Condition> condition_of(const Unknown& comparison);
  /// A residual int with this value.
  Var* var_of(Size size);
  Var* var_of(const Condition& condition);

  /// Declares a loop's first parameter to be its counter. It becomes a variable once it is needed as a size.
  /// `trips` is None if only the loop's condition ends it.
  void add_counter(const Var& counter, Value trips) { trips_by_counter_[&counter] = std::move(trips); }

  /// Ends the evaluation: rewrites all sizes with what has been learned, and moves the first stage in place.
  void finish();

 private:
  SizeBinding& first_stage() const { return stages_.at(0)->payload_as<SizeBinding>(); }
  Size add_input_variable(int64_t sample, int64_t least);
  Size size_of(const Value& number, int depth);
  Size define(const Unknown& unknown);
  Size define_counter(Var& counter);
  void add_stage(Builder& builder, int stage, Size variable, Var* source);
  std::optional<Size> input_like(int64_t sample) const;
  void describe_sources(SizeBinding& binding) const;

  Residual& residual_;
  const SizeRequest& request_;
  std::shared_ptr<SizeSpace> space_ = std::make_shared<SizeSpace>();
  std::map<int, Node*> stages_;
  std::unordered_map<const Var*, Value> trips_by_counter_;
  std::unordered_map<const Tensor*, std::vector<bool>> changes_;  // For each size, and then each stride.
  std::set<int64_t> changed_ints_;
  Sizes of_inputs_;  // The sizes, strides and counts of elements that vary among the inputs.
  int name_count_ = 0;
};

}  // namespace rushlight::core::partial
