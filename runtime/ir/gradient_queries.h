#pragma once

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Whether a call of the method needs a tape: it, or anything that it may call, asks for gradients, marks a
/// tensor, or could tell that nothing is recorded. `root` is a module, under which calls through interfaces
/// are looked for.
bool takes_gradients(const Function& method, const Value& root);

/// What a method, or anything that it may call, does besides computing its results.
struct MethodEffects {
  bool observes_grad_mode = false;  ///< Its results may differ under `no_grad`.
  bool assigns_attributes = false;  ///< Or visibly writes to one.
  /// Running it twice would show: it prints, has a custom operator, or reads or accumulates into `.grad`.
  bool acts_outside = false;
  /// Its tape entries may point into the program, as those of a recomputed function do.
  bool has_own_operators = false;
};
MethodEffects effects_of(const Function& method, const Value& root);

/// What a method may ask of its tape. A call through an interface may ask anything.
struct GradientQueries {
  bool looks_inside = false;  ///< With `create_graph` or `retain_grad`.
  bool picks_inputs = false;  ///< With `torch.autograd.grad`.
};
GradientQueries gradient_queries_of(const Function& method);

/// Whether this is a backward graph, in which an undefined tensor stands for a gradient of zero.
bool is_backward_graph(const Graph& graph);

}  // namespace rushlight::core
