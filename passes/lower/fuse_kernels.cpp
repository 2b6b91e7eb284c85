#include "passes/lower/fuse_kernels.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "interpreter/machine.h"
#include "passes/launches.h"
#include "passes/loops.h"
#include "passes/lower/merge_kernels.h"
#include "passes/node_effects.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/backend.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/kernel/native_kernel.h"

namespace rushlight::core {
namespace {

constexpr size_t most_draws = 24;
constexpr int64_t longest_narrow_epilogue = 32;
constexpr int64_t shortest_full_row = 16;
constexpr int64_t shortest_run_of_draws = 32;

/// A node with its effects. Buffers are numbered across the whole graph, in its kernel too.
struct Candidate {
  Node* node;
  Launch* launch = nullptr;
  std::vector<Footprint> footprints{};
  bool can_fail = false;
  bool commits = false;  // It changes something that the caller can see, and the undo log cannot take back.
  /// A launch with which it has proved too long. The search for merges ends there, since trying again each
  /// time that it grows would take cubic time.
  const Node* fence = nullptr;

  bool must_keep_order_with(const Candidate& other) const {
    if ((can_fail && other.commits) || (commits && other.can_fail)) return true;
    return std::ranges::any_of(footprints, [&](const Footprint& mine) {
      return std::ranges::any_of(other.footprints,
                                 [&](const Footprint& theirs) { return mine.conflicts_with(theirs); });
    });
  }
};

template <class Renumber>
void renumber_buffers(Kernel& kernel, Renumber renumber) {
  for (Body* body : {&kernel.inner, &kernel.outer}) {
    for (Access& access : body->accesses) {
      if (access.buffer != Access::no_buffer) access.buffer = renumber(access.buffer);
    }
  }
}

std::set<int> buffers_of(const Kernel& kernel) {
  std::set<int> buffers;
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    for (const Access& access : body->accesses) buffers.insert(access.buffer);
  }
  buffers.erase(Access::no_buffer);
  return buffers;
}

/// Random numbers are generated in runs along one axis. If the runs are short, fusing a draw costs more than
/// storing it and loading it again.
bool draws_suit(const Kernel& kernel) {
  size_t draws = 0;
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    for (const Instruction& instruction : body->instructions) {
      if (instruction.op != ScalarOp::Random) continue;
      const Sizes& strides = body->accesses[instruction.immediate].strides;
      const size_t along =
          std::ranges::find_if(strides, [](Size stride) { return stride.is(1); }) - strides.begin();
      int64_t count = 1;
      for (size_t axis = 0; axis < strides.size(); ++axis)
        count = wrapping_mul(count, kernel.extents[axis].sample());
      const int64_t run = along < strides.size() ? kernel.extents[along].sample() : 1;
      if (++draws > most_draws || run < std::min(count, shortest_run_of_draws)) return false;
    }
  }
  return true;
}

bool hints_let_merge(const Node& first, const Node& second) {
  return !is_switched_off(first, "fuse") && !is_switched_off(second, "fuse");
}

/// Leaves room for the operands that packing may add, and the parameters.
bool fits(const Kernel& kernel) {
  return buffers_of(kernel).size() + 3 <= most_launch_operands && draws_suit(kernel);
}

int64_t length_of(const Kernel& kernel) {
  return std::ssize(kernel.inner.instructions) + std::ssize(kernel.outer.instructions);
}

/// A reduction may finish its results one by one, or in rows too short to fill vectors. A long epilogue is
/// then much faster as a map of its own.
bool starves_its_epilogue(const Kernel& kernel, const Tuning& tuning) {
  if (kernel.reduction == Reduction::None || kernel.kept == 0 ||
      std::ssize(kernel.outer.instructions) <= longest_narrow_epilogue ||
      product_of_all(kernel.kept_extents()).sample() < tuning.forwarded_elements)
    return false;
  const auto is_short = [](Size extent) {
    return extent.is_constant() && extent.exact() < shortest_full_row;
  };
  return kernel.reduction != Reduction::Dot || (kernel.kept == 2 && is_short(kernel.extents[1]));
}

/// Removes the stores to a buffer that no other node uses. The kernel's own loads of the stored values have
/// been forwarded already.
void drop_stores(Kernel& kernel, int buffer) {
  for (Body* body : {&kernel.inner, &kernel.outer}) {
    for (Instruction& instruction : body->instructions) {
      if (instruction.op == ScalarOp::Store && body->accesses[instruction.immediate].buffer == buffer)
        instruction = nothing;
    }
    prune(*body);
  }
  simplify_axes(kernel);
}

class Fuser {
 public:
  /// Within a loop or branch, the undo log covers every write.
  Fuser(Block& block, const Tuning& tuning)
      : block_(block), tuning_(tuning), is_logging_(block.owner() != nullptr) {}

  void run() {
    std::vector<Node*> allocations;
    // First, since fusing takes the launches' inputs away for a while, and each block counts its buffers'
    // users.
    for (const Node* node : block_.nodes()) {
      for (const auto& inner : node->blocks()) Fuser(*inner, tuning_).run();
    }
    for (Node* node : block_.nodes()) {
      if (node->is(NodeKind::Allocate)) allocations.push_back(node);
      // These depend on nothing, and are put back just before their first users.
      if (node->is(NodeKind::Allocate) || node->is(NodeKind::Constant)) continue;
      candidates_.push_back(make_candidate(*node));
      for (std::optional<size_t> at = candidates_.size() - 1; at && candidates_[*at].launch != nullptr;)
        at = merge_backwards(*at);
    }
    for (const Candidate& candidate : candidates_) place(candidate);
    for (Node* allocation : allocations) place_leftover(*allocation);
  }

 private:
  int number_of(Var* var) {
    const auto [known, is_new] = numbers_.try_emplace(var, static_cast<int>(buffers_.size()));
    if (is_new) {
      std::unordered_set<const Node*> users;
      for (const Use& use : var->uses()) users.insert(use.user);
      buffers_.push_back(var);
      user_counts_.push_back(users.size());
    }
    return known->second;
  }

  bool is_own_allocation(const Var& buffer) const {
    return buffer.is_made_by(NodeKind::Allocate) && buffer.block() == &block_;
  }

  Footprint whole(Var* var, bool writes) { return {number_of(var), writes}; }

  Candidate make_candidate(Node& node) {
    Candidate candidate{&node};
    if (node.is(NodeKind::Save) || node.is(NodeKind::KeepWrites)) is_logging_ = node.is(NodeKind::Save);
    // No write that the log does not cover may rise above the log's end.
    candidate.can_fail = can_fail(node) || node.is(NodeKind::KeepWrites);
    if (node.is(NodeKind::Launch)) {
      candidate.launch = &node.payload_as<Launch>();
      candidate.commits = !is_logging_ && commits(node);
      renumber_buffers(candidate.launch->kernel, [&](int buffer) { return number_of(node.input(buffer)); });
      node.set_inputs({});
      survey_kernel(candidate);
      return candidate;
    }
    candidate.commits = writes_state(node);
    for_each_buffer(node,
                    [&](Var* buffer, bool writes) { candidate.footprints.push_back(whole(buffer, writes)); });
    for (Var* output : node.outputs()) candidate.footprints.push_back(whole(output, true));
    return candidate;
  }

  static void survey_kernel(Candidate& candidate) {
    candidate.footprints = footprints_of(candidate.launch->kernel);
    candidate.can_fail = may_stop(candidate.launch->kernel);
  }

  /// Merges a launch with an earlier one if it can, and returns the index of the merged launch.
  std::optional<size_t> merge_backwards(size_t later) {
    bool can_rise = true;
    for (size_t earlier = later;
         earlier-- > 0 && later - earlier <= static_cast<size_t>(tuning_.fusion_distance);) {
      if (candidates_[earlier].node == candidates_[later].fence) break;
      // Above this, a launch's sizes may not be known yet.
      if (candidates_[earlier].node->is(NodeKind::BindSizes)) can_rise = false;
      if (!candidates_[earlier].must_keep_order_with(candidates_[later])) continue;
      const auto blocks_sinking = [&](const Candidate& candidate) {
        return candidate.must_keep_order_with(candidates_[earlier]);
      };
      const bool can_meet =
          candidates_[earlier].launch != nullptr &&
          (can_rise || std::none_of(&candidates_[earlier + 1], &candidates_[later], blocks_sinking));
      if (can_meet && merge(earlier, later, can_rise)) return can_rise ? earlier : later - 1;
      can_rise = false;
    }
    return std::nullopt;
  }

  bool merge(size_t earlier, size_t later, bool at_earlier) {
    const Candidate& first = candidates_[earlier];
    const Candidate& second = candidates_[later];
    if (!hints_let_merge(*first.node, *second.node)) return false;
    if ((first.can_fail || second.can_fail) && (first.commits || second.commits)) return false;
    std::optional<Kernel> kernel = merge_kernels(first.launch->kernel, second.launch->kernel);
    if (!kernel) return false;
    std::set<int> shared = buffers_of(first.launch->kernel);
    const std::set<int> of_second = buffers_of(second.launch->kernel);
    std::erase_if(shared, [&](int buffer) { return !of_second.contains(buffer); });
    for (const int buffer : shared) {
      if (user_counts_[buffer] == 2 && is_own_allocation(*buffers_[buffer])) drop_stores(*kernel, buffer);
    }
    if (length_of(*kernel) > tuning_.fused_instructions) {
      if (2 * length_of(first.launch->kernel) > tuning_.fused_instructions)
        candidates_[later].fence = first.node;
      return false;
    }
    if (!fits(*kernel) || starves_its_epilogue(*kernel, tuning_)) return false;
    for (const int buffer : shared) --user_counts_[buffer];
    Candidate& kept = candidates_[at_earlier ? earlier : later];
    kept.launch->label = first.launch->label + " " + second.launch->label;
    kept.launch->kernel = std::move(*kernel);
    set_hints(*kept.node, hints_of(find_hint(*first.node, "name").is_none() ? *second.node : *first.node));
    kept.fence = first.fence != nullptr ? first.fence : second.fence;
    kept.commits = first.commits || second.commits;
    survey_kernel(kept);
    const auto dropped = candidates_.begin() + static_cast<ptrdiff_t>(at_earlier ? later : earlier);
    dropped->node->erase();
    candidates_.erase(dropped);
    return true;
  }

  void restore_inputs(const Candidate& candidate) const {
    Vars inputs;
    renumber_buffers(candidate.launch->kernel, [&](int buffer) {
      const auto index = std::ranges::find(inputs, buffers_[buffer]) - inputs.begin();
      if (index == std::ssize(inputs)) inputs.push_back(buffers_[buffer]);
      return static_cast<int>(index);
    });
    candidate.node->set_inputs(inputs);
  }

  void place(const Candidate& candidate) {
    Node& node = *candidate.node;
    if (candidate.launch != nullptr) restore_inputs(candidate);
    for (const Node* user : with_nested_nodes(node)) {
      for (const Var* input : user->inputs()) {
        if (is_own_allocation(*input) && placed_.insert(input).second)
          input->node()->move_before(block_.end());
      }
    }
    node.move_before(block_.end());
  }

  /// An allocation that only the graph returns goes last, where its sizes are known.
  void place_leftover(Node& allocation) {
    const Var* buffer = allocation.output();
    if (buffer->uses().empty()) return allocation.erase();
    if (!placed_.contains(buffer) && !is_constant(buffer->layout())) allocation.move_before(block_.end());
  }

  Block& block_;
  const Tuning& tuning_;  // Its limits keep compile time linear in the size of the graph.
  std::vector<Candidate> candidates_;
  bool is_logging_;  // The latest node lies between an rl::Save and the next rl::KeepWrites.
  Vars buffers_;
  std::vector<size_t> user_counts_;  // How many nodes use each buffer.
  std::unordered_map<const Var*, int> numbers_;
  std::unordered_set<const Var*> placed_;
};

}  // namespace

void fuse_kernels(Graph& graph, const Tuning& tuning) { Fuser(graph, tuning).run(); }

}  // namespace rushlight::core
