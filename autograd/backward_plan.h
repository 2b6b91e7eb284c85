#pragma once

#include <memory>
#include <vector>

#include "autograd/tape_entry.h"

namespace rushlight::core {

class Block;

/// The structure of one walk back through the tape, without its tensors and sizes. Equal plans share one
/// backward graph. Gradients are accumulated in numbered slots, one for each result of a tape entry.
struct BackwardPlan {
  /// One Branch of a tape entry, in terms of slots. The transfers of one entry are adjacent.
  struct Transfer {
    size_t first_source;
    size_t source_count;
    size_t target;
    Branch::Kind kind;
    const Function* function;
    bool takes_size;
    std::optional<DType> dtype;  ///< Set if the gradient must be converted to this dtype.
    std::string_view name;       ///< The operator's name, for the error that a faulty branch raises.
    std::shared_ptr<const Function> joint{};
    size_t result = 0;

    friend auto operator<=>(const Transfer&, const Transfer&) = default;
  };

  size_t slot_count = 0;
  std::vector<size_t> seeds;
  std::vector<Transfer> transfers;
  std::vector<size_t> wanted;
  bool is_recorded = false;
  bool copies_results = false;
  /// Set for one trip of a loop. It lists the slots whose totals run on from trip to trip.
  std::optional<std::vector<size_t>> running{};

  friend auto operator<=>(const BackwardPlan&, const BackwardPlan&) = default;
};

BackwardPlan::Transfer transfer_of(const TapeEntry& entry, const Branch& branch, size_t first_source,
                                   size_t target);
/// The plan's transfers, entry by entry.
std::vector<std::span<const BackwardPlan::Transfer>> entries_of(const BackwardPlan& backward_plan);
/// Whether the backward graph has inputs for what the last of these transfers has saved.
bool takes_saved(std::span<const BackwardPlan::Transfer> transfers);

/// Builds the backward graph in TorchScript's form, where an undefined tensor is a gradient of zero. The
/// inputs are the seeds, and then each transfer's saved values and optional size. The results are the wanted
/// gradients. Each running total takes two more inputs, after the seeds, and two more results: the sum of
/// whole gradients, and that of parts.
std::unique_ptr<Block> make_backward_graph(const BackwardPlan& backward_plan);

}  // namespace rushlight::core
