#pragma once

#include "autograd/runner.h"
#include "runtime/support/context.h"

namespace rushlight::core {

struct BackwardRequest {
  /// None of these edges is empty.
  std::vector<Edge> outputs;
  std::vector<Edge> wanted;
  /// One for each output; undefined for a gradient of zero.
  Values gradients;
  bool keeps_saved = false;
  /// Records the work on the context's tape, so that the gradients have gradients.
  bool is_recorded = false;
  /// Makes each result a row-major tensor that shares memory with nothing.
  bool copies_results = false;
};

/// The backward pass. Returns a gradient for each wanted edge, or an undefined tensor if none reaches it. It
/// computes only what those gradients need.
Values walk_back(const BackwardRequest& request, Context& context, Runner& runner);

}  // namespace rushlight::core
