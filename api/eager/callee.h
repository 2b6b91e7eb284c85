#pragma once

#include "api/eager/repeatable_call.h"
#include "api/instance/instance.h"
#include "runtime/ir/gradient_queries.h"

namespace rushlight::core {

/// One method of one module in eager mode. A call's results must have a history, though few hosts will use
/// it, so each call is run in the cheapest way that is likely to be enough. docs/gradients.md describes the
/// choice.
class Callee {
 public:
  /// What the module lends to a call.
  struct Surroundings {
    Context& context;
    const Epoch& epoch;
    const std::shared_ptr<Program>& program;
    const std::weak_ptr<SharedModule>& module;
    bool expects_gradients;
  };

  Callee(Value module, const Function& function, Engine& engine);

  /// The module is the first argument.
  Value call(std::span<Value> arguments, const Surroundings& around);

  const Value self;
  const Entry entry;

 private:
  /// What is known about the histories of some tensors.
  struct Histories {
    bool has_leaf = false;
    bool has_computed = false;
    bool has_expired = false;

    void add(Tensor& tensor);
    bool has_any() const { return has_leaf || has_computed || has_expired; }
  };
  enum class Keep : uint8_t { State, Results };

  Histories histories_in_state() const;
  Value call_without_grad(std::span<Value> arguments, const Surroundings& around);
  Value call_pure(std::span<Value> arguments, const Surroundings& around, const ArgumentWatch& watch,
                  const Histories& given);
  Value call_impure(std::span<Value> arguments, const Surroundings& around, const ArgumentWatch& watch,
                    const Histories& given);
  Value record(std::span<Value> arguments, const Surroundings& around, Keep keep);
  void drop_histories(const ArgumentWatch& watch, const Value& result, const Histories& given,
                      bool of_state) const;

  Method& method_;
  const MethodEffects effects_;
  const bool needs_tape_;
  bool seems_pure_;
  Ref<StateView> view_;
  bool view_has_histories_ = false;
  bool has_had_histories_ = false;  // Other than those that its own parameters give.
  int calls_to_record_ = 1;
  int impure_calls_ = 0;
  uint64_t walks_seen_;
};

}  // namespace rushlight::core
