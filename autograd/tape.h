#pragma once

#include <functional>

#include "autograd/history.h"
#include "autograd/runner.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

/// Gives a variable a value until the scope ends.
template <class T>
class Setting {
 public:
  Setting(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

/// Records the operators of one call, for reverse-mode differentiation. It installs itself as the context's
/// tape for its lifetime.
class Tape {
  std::optional<History> own_history_;

 public:
  /// It continues `lasting` if that is given, and otherwise has a history of its own.
  Tape(Context& context, Runner& given, bool redraws, History* lasting = nullptr)
      : runner(given),
        history(lasting != nullptr ? *lasting : own_history_.emplace()),
        first_order(history.next_order()),
        redraws_masks(redraws),
        context_(context),
        installed_(context.tape, this) {}

  /// Runs an operator and records it. `run` applies the operator, and may replace unknown arguments by their
  /// known values.
  Value apply(const Operator& op, std::span<const Value> arguments, const std::function<Value()>& run);

  /// Records an operator that has already run, as one entry. `results` are all the tensors that it made.
  void record_entry(const Operator& op, std::span<const Value> arguments, std::span<const Value> results);

  enum class State : char { Constant = '-', Leaf = 'l', Computed = 'c' };
  State state_of(Tensor& tensor) {
    return tensor.is_marked ? State::Leaf : history.edge_of(tensor) ? State::Computed : State::Constant;
  }
  static State state_between_calls(const Tensor& tensor) {
    return tensor.is_marked ? State::Leaf : tensor.has_expired_history ? State::Computed : State::Constant;
  }

  /// Call it before adding entries other than through `apply`.
  void begin_region();

  Runner& runner;
  History& history;
  /// The order of its first entry.
  const uint64_t first_order;
  /// Whether the history of a method's results is wanted. That of the tensors that its module keeps always
  /// is.
  bool escapes = true;
  /// Whether the host may differentiate those results twice.
  bool is_looked_into = false;
  /// Off under `no_grad`.
  bool is_enabled = true;
  /// If set, dropout saves its position in the random stream instead of its mask, and regenerates the mask in
  /// the backward pass.
  bool redraws_masks;
  /// The histories of the module's tensors, once a method has returned or failed.
  Edges kept;

 private:
  bool requires_grad(const Value& value) { return value.is_tensor() && history.edge_of(value.tensor()); }
  Saved save(const Value& value);
  Ref<TapeEntry> make_entry(const Operator& op, std::span<const Value> arguments,
                            std::span<const Value> results);
  Value record_results(const Operator& op, std::span<const Value> arguments, Value result);
  void record_views(const Operator& op, std::span<const Value> arguments, const Value& result);
  Value apply_composite(const Operator& op, std::span<const Value> arguments,
                        const std::function<Value()>& run);
  void preserve_recent_saves(const Storage& storage);

  Context& context_;
  Setting<Tape*> installed_;
  bool is_inside_operator_ = false;
};

}  // namespace rushlight::core
