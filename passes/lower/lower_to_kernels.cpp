#include "passes/lower/lower_to_kernels.h"

#include <algorithm>
#include <unordered_set>

#include "operators/elementwise/copy.h"
#include "passes/host_calls.h"
#include "passes/launches.h"
#include "passes/lower/buffer_survey.h"
#include "passes/lower/log_writes.h"
#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// Where a tensor's first element lies.
struct Place {
  Var* buffer;
  Size offset = 0;
};

Place place_of(Var* var) {
  if (!var->is_made_by(NodeKind::View)) return {var};
  return {var->node()->input(), Window::of(*var->node()).offset};
}

bool may_meet(const SymbolicLayout& a, Size a_offset, const SymbolicLayout& b, Size b_offset) {
  const std::optional<SymbolicReach> first = Access{.strides = a.strides}.reach(a.sizes);
  const std::optional<SymbolicReach> second = Access{.strides = b.strides}.reach(b.sizes);
  return !first || !second ||
         !(proven(a_offset + first->low >= b_offset + second->high) ||
           proven(b_offset + second->low >= a_offset + first->high));
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Backend& backend)
      : backend_(backend), survey_(graph), last_reads_(survey_.last_reads) {
    for (Node* node : graph.all_nodes()) find_kernel(*node);
  }

  void lower(const Block& block) {
    for (Node* next : block.nodes()) {
      Node& node = *next;
      position_ = survey_.position_of(node);
      if (writes_state(node) && (position_ >= safe_from_ || node.is(NodeKind::AutoFunctionalized)))
        logger_.keep_writes(node);
      switch (node.kind) {
        case NodeKind::Operator: lower_operator(node); break;
        case NodeKind::Scatter: lower_scatter(node); break;
        case NodeKind::Own: lower_own(node); break;
        case NodeKind::Commit: lower_commit(node); break;
        case NodeKind::AutoFunctionalized: lower_host_call(node); break;
        case NodeKind::Allocate: blank_.insert(node.output()); break;
        case NodeKind::Loop: lower_loop(node); break;
        case NodeKind::If: lower_branch(node); break;
        default: break;
      }
    }
  }

 private:
  /// Also finds the last node that can fail.
  void find_kernel(Node& node) {
    std::optional<Kernel> kernel = kernel_of(node);
    const std::string_view objection = kernel ? backend_.why_declined(*kernel) : "it has no kernel";
    if (kernel && objection.empty()) {
      kernels_.emplace(&node, std::move(*kernel));
    } else if (node.is(NodeKind::Operator) && node.op->role == Role::Compute) {
      node.payload = std::make_shared<Declined>(objection);
    }
    const auto accepted = kernels_.find(&node);
    // An operator without a generated kernel may be interrupted or run out of memory, even if it cannot fail.
    const bool computes = node.is(NodeKind::Operator) && node.op->role == Role::Compute;
    const bool stops = accepted != kernels_.end() ? may_stop(accepted->second) : computes || can_fail(node);
    if (stops) safe_from_ = std::max(safe_from_, survey_.end_of(node) + 1);
  }

  static Var* allocate(const Var& like, Node& position) {
    return Builder(position).make(NodeKind::Allocate, {}, like.type);
  }

  /// From here on, `buffer` holds what the node made.
  void replace(Node& node, Var* buffer) {
    replace(*node.output(), buffer);
    node.erase();
  }

  void replace(Var& value, Var* buffer) {
    last_reads_[buffer] = last_reads_[&value];
    last_reads_.erase(&value);
    if (buffer->name.empty()) buffer->name = value.name;
    value.replace_uses_with(buffer);
  }

  void launch(Kernel kernel, const std::vector<Place>& places, std::string label, Node& position) const {
    if (std::ranges::any_of(kernel.kept_extents(), [](Size extent) { return extent.is(0); })) return;
    for_each_access(kernel, [&](Access& access) {
      if (access.buffer == Access::no_buffer) return;
      access.offset += places[access.buffer].offset;
    });
    Vars buffers;
    for (const Place& place : places) buffers.push_back(place.buffer);
    add_launch(std::move(kernel), buffers, std::move(label), position);
  }

  void copy(Place to, const SymbolicLayout& layout, Var* from, Node& position) const {
    Kernel kernel = copy_kernel(layout, from->layout());
    if (!backend_.accepts(kernel)) refuse("the back end declines to copy {}", to_string(layout));
    launch(std::move(kernel), {place_of(from), to}, "copy", position);
  }

  void copy_whole(Var* to, Var* from, Node& position) const { copy({to}, to->layout(), from, position); }

  void lower_operator(Node& node) {
    auto kernel = kernels_.extract(&node);
    if (kernel.empty()) {
      const std::optional<NativeKernel> native = native_kernel_of(node);
      if (native &&
          (!backend_.is_for_accelerator() || native->algorithm != NativeKernel::Algorithm::HostOnly))
        return lower_native(node, *native);
      if (node.op->role == Role::Compute) temporaries_.insert(node.outputs().begin(), node.outputs().end());
      return;
    }
    std::vector<Place> places;
    for (Var* input : node.inputs()) places.push_back(place_of(input));
    Var* result = places.emplace_back(Place{allocate(*node.output(), node)}).buffer;
    if (kernel.mapped().scatters()) copy_whole(result, node.input(0), node);
    launch(std::move(kernel.mapped()), places, label_of(node), node);
    temporaries_.insert(result);
    replace(node, result);
  }

  /// The copies that it may need usually fuse with their neighbours.
  void lower_native(Node& node, NativeKernel kernel) {
    Builder builder(node, node.location);
    const auto allocate_as = [&](const SymbolicLayout& layout) {
      return builder.make(NodeKind::Allocate, {}, Type::tensor(layout));
    };
    Vars buffers;
    for (const SymbolicLayout& wanted : kernel.operands) {
      Var* operand = node.input(buffers.size());
      const Size offset = place_of(operand).offset;
      const bool takes_offset = buffers.size() < kernel.offset_count;
      const bool is_ready = lies_like(operand->layout(), wanted) && (takes_offset || offset.is(0));
      if (is_ready && takes_offset)
        kernel.parameters[kernel.parameters.size() - kernel.offset_count + buffers.size()] = offset;
      buffers.push_back(is_ready ? place_of(operand).buffer : allocate_as(wanted));
      if (!is_ready) copy_whole(buffers.back(), operand, node);
    }
    for (size_t index = 0; index < kernel.results.size(); ++index) {
      const SymbolicLayout& own = node.output(index)->layout();
      buffers.push_back(allocate_as(lies_like(own, kernel.results[index]) ? own : kernel.results[index]));
    }
    if (!kernel.scratch_bytes.is(0) && !backend_.is_for_accelerator())
      buffers.push_back(add_temporary(DType::U8, kernel.scratch_bytes, node));
    const auto payload = std::make_shared<NativeLaunch>();
    payload->kernel = kernel;
    payload->label = label_of(node);
    builder.add(NodeKind::NativeLaunch, buffers).payload = payload;
    for (size_t index = 0; index < kernel.results.size(); ++index) {
      Var* result = buffers[kernel.operands.size() + index];
      if (!same(result->layout(), node.output(index)->layout())) {
        Var* written = std::exchange(result, allocate(*node.output(index), node));
        copy_whole(result, written, node);
      }
      temporaries_.insert(result);
      replace(*node.output(index), result);
    }
    node.erase();
  }

  static std::string label_of(const Node& node) {
    return node.op->schema.name.substr(node.op->schema.name.rfind(':') + 1);
  }

  bool is_dead_temporary(Var* buffer) {
    return temporaries_.contains(buffer) && last_reads_[buffer] <= position_;
  }

  /// Whether `result` may be built in the buffer that holds `base`.
  bool may_overwrite(Var* base, const Var* result) {
    if (survey_.destination_of(result) != base) return is_dead_temporary(base);
    // A GPU has no undo log.
    return last_reads_[base] <= position_ && (position_ >= safe_from_ || !backend_.is_for_accelerator());
  }

  /// The scatter's source or index, or a copy of it if it may lie where the scatter writes.
  Var* apart_from_target(Var* operand, const Var* buffer, Node& scatter) const {
    const Window& window = Window::of(scatter);
    const SymbolicLayout& layout = operand->layout();
    const Place from = place_of(operand);
    if (from.buffer != buffer || !may_meet(window.layout, window.offset, layout, from.offset)) return operand;
    Var* apart = Builder(scatter).make(NodeKind::Allocate, {},
                                       Type::tensor(SymbolicLayout::contiguous(layout.dtype, layout.sizes)));
    copy_whole(apart, operand, scatter);
    return apart;
  }

  /// The buffer that the scatter writes in, with the base's contents.
  Var* prepare_target(Node& scatter, bool is_in_place) {
    Var* base = scatter.input(0);
    if (!is_in_place) {
      Var* result = allocate(*scatter.output(), scatter);
      temporaries_.insert(result);
      if (!blank_.contains(base)) copy_whole(result, base, scatter);
      return result;
    }
    if (temporaries_.contains(base)) return base;
    if (position_ < safe_from_) {
      logger_.save_for(scatter);
    } else {
      logger_.keep_writes(scatter);
    }
    return base;
  }

  void lower_scatter(Node& node) {
    const bool is_in_place = may_overwrite(node.input(0), node.output());
    if (is_plain_copy(node) && is_dead_temporary(node.input(1)) && node.input(1)->block() == node.owner())
      return replace(node, node.input(1));
    const Var* overwritten = is_in_place ? node.input(0) : nullptr;
    Var* source = apart_from_target(node.input(1), overwritten, node);
    const Window& window = Window::of(node);
    const Place to{prepare_target(node, is_in_place), window.offset};
    if (const std::optional<Scattering> how = scattering_of(node)) {
      Var* index = apart_from_target(node.input(2), overwritten, node);
      Kernel kernel = scatter_kernel(window.layout, source->layout(), index->layout(), *how,
                                     {.target = 0, .source = 1, .index = 2});
      if (!backend_.accepts(kernel)) refuse("the back end declines to write in {}", to_string(window.layout));
      launch(std::move(kernel), {to, place_of(source), place_of(index)}, "scatter", node);
    } else {
      copy(to, window.layout, source, node);
    }
    replace(node, to.buffer);
  }

  /// Gives each carried tensor one buffer for all trips.
  void lower_loop(Node& loop) {
    Block& body = loop.block();
    std::vector<size_t> slots;
    Vars buffers;
    for (size_t slot = 0; slot < loop.outputs().size(); ++slot) {
      if (!loop.output(slot)->type->layout) continue;
      Var* initial = loop.input(slot + 2);
      const bool is_in_place =
          std::ranges::count(buffers, initial) == 0 && may_overwrite(initial, loop.output(slot));
      Var* buffer = buffers.emplace_back(is_in_place ? initial : add_buffer_like(*loop.output(slot), loop));
      if (!is_in_place && !blank_.contains(initial)) copy_whole(buffer, initial, loop);
      slots.push_back(slot);
    }
    for (size_t index = 0; index < slots.size(); ++index)
      replace(*body.parameters()[slots[index] + 1], buffers[index]);
    lower(body);
    put_results_in(buffers, body, slots, 1);
    for (size_t index = slots.size(); index-- > 0;) {
      replace(*loop.output(slots[index]), buffers[index]);
      loop.erase_output(slots[index]);
      loop.erase_input(slots[index] + 2);
      body.erase_parameter(slots[index] + 1);
    }
  }

  /// Both sides leave each tensor in one buffer. That is the one that they have written in place, if there is
  /// one.
  void lower_branch(Node& branch) {
    const size_t end = survey_.end_of(branch);
    BufferSurvey::LastReads dying[2];
    for (size_t side = 0; side < 2; ++side) {
      dying[side] = survey_.reads_within(branch.block(side));
      std::erase_if(dying[side], [&](const auto& read) {
        return depth_of(*read.first) > depth_of(*branch.owner()) || last_reads_[read.first] > end;
      });
    }
    for (size_t side = 0; side < 2; ++side) {
      // What only the other side reads is dead on this one.
      for (const auto& [value, position] : dying[side]) last_reads_[value] = position;
      lower(branch.block(side));
    }
    std::vector<size_t> slots;
    Vars buffers;
    for (size_t slot = 0; slot < branch.outputs().size(); ++slot) {
      if (!branch.output(slot)->type->layout) continue;
      Var* chosen = nullptr;
      for (size_t side = 0; side < 2; ++side) {
        Var* result = branch.block(side).results()[slot];
        const bool is_free = (dying[0].contains(result) || dying[1].contains(result)) &&
                             std::ranges::count(buffers, result) == 0;
        const bool is_logged =
            survey_.destination_of(branch.output(slot)) == result && !backend_.is_for_accelerator();
        if (is_free && (temporaries_.contains(result) || is_logged)) chosen = result;
      }
      buffers.push_back(chosen != nullptr ? chosen : add_buffer_like(*branch.output(slot), branch));
      slots.push_back(slot);
    }
    for (const auto& block : branch.blocks()) put_results_in(buffers, *block, slots, 0);
    for (size_t index = slots.size(); index-- > 0;) {
      replace(*branch.output(slots[index]), buffers[index]);
      branch.erase_output(slots[index]);
    }
  }

  Var* add_buffer_like(const Var& like, Node& position) {
    return *temporaries_.insert(allocate(like, position)).first;
  }

  /// Copies some of a block's results to these buffers, as if all at once, and takes them off its results.
  void put_results_in(const Vars& buffers, Block& block, const std::vector<size_t>& slots, size_t first) {
    Vars results;
    for (const size_t slot : slots) results.push_back(block.results()[first + slot]);
    const Vars given = results;
    for (size_t index = 0; index < slots.size(); ++index) {
      const size_t under = std::ranges::find(buffers, place_of(given[index]).buffer) - buffers.begin();
      if (under >= buffers.size() || given[under] == buffers[under] || (under > index)) continue;
      copy_whole(results[index] = allocate(*buffers[index], block.end()), given[index], block.end());
    }
    for (size_t index = 0; index < slots.size(); ++index) {
      if (results[index] == buffers[index] || blank_.contains(results[index])) continue;
      if (!temporaries_.contains(buffers[index])) logger_.save_whole(buffers[index], block.end());
      copy_whole(buffers[index], results[index], block.end());
    }
    for (size_t index = slots.size(); index-- > 0;) block.end().erase_input(first + slots[index]);
  }

  void lower_commit(Node& node) {
    if (node.input(0) != node.input(1)) {
      logger_.keep_writes(node);
      copy_whole(node.input(0), node.input(1), node);
    }
    replace(node, node.input(0));
  }

  /// Turns an rl::auto_functionalized back into a call that writes in place. A written base is still cloned
  /// only if a later node or another argument reads its old contents.
  void lower_host_call(Node& node) {
    const std::vector<Parameter>& parameters = node.op->schema.parameters;
    const Shape numbers = node.attribute("bases").shape();
    Vars bases(node.inputs().begin() + std::ssize(parameters), node.inputs().end());
    std::vector<std::pair<Var*, size_t>> tensors;
    rebuild_arguments(node,
                      [&](Var* base, size_t argument) { return tensors.emplace_back(base, argument).first; });
    Values cloned;
    for (int64_t number = 0; number < std::ssize(bases); ++number) {
      Var*& base = bases[number];
      bool is_shared = false;
      for (size_t index = 0; index < tensors.size(); ++index)
        is_shared |= tensors[index].first == base && numbers[index] != number;
      const bool is_blank = blank_.contains(base);
      if (base->is_made_by(NodeKind::Cast) || (!is_shared && is_dead_temporary(base))) continue;
      Var* old = std::exchange(base, allocate(*base, node));
      temporaries_.insert(base);
      if (is_blank) continue;
      copy_whole(base, old, node);
      cloned.emplace_back(
          parameters[tensors[std::ranges::find(numbers, number) - numbers.begin()].second].name);
    }
    const int64_t* number = numbers.data();
    const Vars arguments = rebuild_arguments(node, [&](Var* base, size_t /*argument*/) {
      const int64_t written = *number++;
      return written < 0 ? base : bases[written];
    });
    Node& call = Builder(node, node.location).apply(*node.op, arguments, {});
    call.set_attribute("clones", make_list(std::move(cloned)));
    for (size_t index = 0; index < node.op->schema.results.size(); ++index) {
      temporaries_.insert(call.add_output(node.output(index)->type));
      replace(*node.output(index), call.output(index));
    }
    for (size_t index = 0; index < bases.size(); ++index)
      replace(*node.output(node.outputs().size() - bases.size() + index), bases[index]);
    node.erase();
  }

  void lower_own(Node& node) {
    Var* contents = node.input();
    Var* result = contents;
    // Only one tensor may claim a buffer, and nothing may overwrite it afterwards.
    if (contents->block() != node.owner() || temporaries_.erase(contents) == 0)
      copy_whole(result = allocate(*contents, node), contents, node);
    node.output()->replace_uses_with(result);
    last_reads_.erase(node.output());
    node.erase();
  }

  const Backend& backend_;
  BufferSurvey survey_;
  BufferSurvey::LastReads& last_reads_;
  size_t position_ = 0;
  size_t safe_from_ = 0;  // No node from this position on can fail.
  std::unordered_map<const Node*, Kernel> kernels_;
  WriteLogger logger_;
  std::unordered_set<Var*> temporaries_;  // Buffers that belong to the region alone.
  std::unordered_set<const Var*> blank_;  // Values whose contents do not matter.
};

}  // namespace

void lower_to_kernels(Graph& graph, const Backend& backend) { Lowering(graph, backend).lower(graph); }

}  // namespace rushlight::core
