#pragma once

#include <memory>
#include <vector>

#include "autograd/tape_entry.h"

namespace rushlight::core {

class Block;

/// One walk back through the tape, without its tensors and sizes. Equal backward plans have one backward
/// graph. Gradients are collected in numbered slots, one for each result of an entry.
struct BackwardPlan {
  /// A branch. Those of one entry lie together.
  struct Transfer {
    size_t first_source;
    size_t source_count;
    size_t target;
    Branch::Kind kind;
    const Function* function;
    bool takes_size;
    std::optional<DType> dtype;  ///< If the gradient has to be converted.
    std::string_view name;       ///< Of the operator, if the branch is faulty.

    friend auto operator<=>(const Transfer&, const Transfer&) = default;
  };

  size_t slot_count = 0;
  std::vector<size_t> seeds;
  std::vector<Transfer> transfers;
  std::vector<size_t> wanted;
  bool is_recorded = false;
  bool copies_results = false;

  friend auto operator<=>(const BackwardPlan&, const BackwardPlan&) = default;
};

/// In TorchScript's form, where an undefined tensor is a gradient of zero. The inputs are the seeds, and then
/// each transfer's saved values and optional size. The results are the wanted gradients.
std::unique_ptr<Block> make_backward_graph(const BackwardPlan& backward_plan);

}  // namespace rushlight::core
