#include "passes/lower/buffers/forward_stores.h"

#include <algorithm>

#include "interpreter/machine.h"
#include "passes/launches.h"
#include "passes/lower/buffers/access_sets.h"
#include "passes/lower/buffers/light_maps.h"
#include "runtime/ir/hints.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/expr.h"

namespace rushlight::core {
namespace {

/// A buffer with more writes or uses is left alone, which keeps this pass linear.
constexpr size_t most_writes = 64;
constexpr size_t most_uses = 512;
/// The parts of neighbouring maps must lie within `fusion_distance` of each other.
constexpr size_t most_pieces = 24;
/// How many maps in a chain are split. Each part is compiled by itself.
constexpr int deepest_split = 4;
constexpr size_t longest_split_body = 16;
/// Narrower pieces would leave a part no dense axis.
constexpr int64_t fewest_columns = 8;

/// A product's operands must lie in memory.
bool must_stay_in_memory(const Var& buffer) {
  return buffer.uses().size() > most_uses || !is_temporary(buffer) ||
         std::ranges::any_of(buffer.uses(), [](const Use& use) {
           return kernel_in(*use.user).reduction == Reduction::Dot &&
                  !use.user->payload_as<Launch>().writes(use.index);
         });
}

/// A launch that is being rewritten.
struct Draft {
  Kernel kernel;
  Vars buffers;
  std::string label;
  int depth = 0;  // How many maps of the chain that ends here have been split.
};

bool only_adds(const Body& body) {
  return body.contains(ScalarOp::Add) && std::ranges::all_of(body.instructions, [](const Instruction& step) {
           return step.op == ScalarOp::Load || step.op == ScalarOp::Add || step.op == ScalarOp::Store;
         });
}

/// Whether it only adds, and all that it moves through may still get another layout.
bool adds_temporaries(const Draft& draft) {
  const Body& body = draft.kernel.outer;
  return only_adds(body) && std::ranges::all_of(body.accesses, [&](const Access& access) {
           return draft.buffers[access.buffer]->is_made_by(NodeKind::Allocate) ||
                  std::ranges::all_of(access.strides, [](Size stride) { return stride.is(0); });
         });
}

class Forwarder {
 public:
  explicit Forwarder(const Tuning& tuning) : tuning_(tuning) {}

  void run(const Block& block) {
    for (Node* node : block.nodes()) {
      for (const auto& inner : node->blocks()) Forwarder(tuning_).run(*inner);
      if (!is_candidate(*node)) {
        note_writes(*node);
        continue;
      }
      rewrite({kernel_in(*node), node->inputs(), node->payload_as<Launch>().label}, *node);
      node->erase();
    }
  }

 private:
  struct Write {
    const Node* node;
    const Access* access;  // Null unless the node is a launch.
    size_t time;
    int depth = 0;

    AccessSet set() const { return {*access, kernel_in(*node).extents}; }
  };

  bool is_candidate(const Node& node) const {
    if (!node.is(NodeKind::Launch) || is_switched_off(node, "fuse")) return false;
    const Kernel& kernel = kernel_in(node);
    const int64_t iterations = product_of_all(kernel.extents).sample();
    return kernel.reduction != Reduction::Dot && iterations > 0 && iterations >= tuning_.forwarded_elements;
  }

  void note_writes(const Node& node, int depth = 0) {
    ++time_;
    if (!node.is(NodeKind::Launch)) {
      return for_each_buffer(node, [&](const Var* buffer, bool writes) {
        if (writes) writes_[buffer].push_back({&node, nullptr, time_});
      });
    }
    for_each_move(kernel_in(node), [&](const Access& access, bool writes) {
      if (writes) writes_[node.input(access.buffer)].push_back({&node, &access, time_, depth});
    });
  }

  /// The latest write that may have changed any of these elements. One without an access stands for anything.
  std::optional<Write> last_write(const Var* buffer, AccessSet set) {
    const std::vector<Write>& writes = writes_[buffer];
    if (writes.size() > most_writes) return Write{writes.back().node, nullptr, writes.back().time};
    for (size_t index = writes.size(); index-- > 0;) {
      if (writes[index].access == nullptr || !are_disjoint(writes[index].set(), set)) return writes[index];
    }
    return std::nullopt;
  }

  void rewrite(Draft draft, Node& position) {
    while (inline_a_producer(draft)) {
    }
    std::vector<Kernel> parts = split_into_pieces(draft);
    for (Kernel& part : parts) {
      simplify_axes(part);
      rewrite({std::move(part), draft.buffers, draft.label, draft.depth}, position);
    }
    if (parts.empty())
      note_writes(add_launch(std::move(draft.kernel), draft.buffers, draft.label, position), draft.depth);
  }

  bool inline_a_producer(Draft& draft) {
    if (draft.buffers.size() + most_repeated_accesses > most_launch_operands / 2) return false;
    for (Body Kernel::*part : {&Kernel::inner, &Kernel::outer}) {
      const Body& body = draft.kernel.*part;
      for (size_t index = 0; index < body.instructions.size(); ++index) {
        if (body.instructions[index].op == ScalarOp::Load && inline_producer(draft, part, index)) return true;
      }
    }
    return false;
  }

  bool inline_producer(Draft& draft, Body Kernel::*part, size_t load) {
    const uint64_t number = (draft.kernel.*part).instructions[load].immediate;
    const Access& given = (draft.kernel.*part).accesses[number];
    const Var* const buffer = draft.buffers[given.buffer];
    const std::optional<Write> write = last_write(buffer, {given, draft.kernel.extents});
    if (!write || write->access == nullptr || is_switched_off(*write->node, "fuse")) return false;
    const Kernel& producer = kernel_in(*write->node);
    if (only_store_of(producer) != write->access || !is_light(producer, *write->access) ||
        (!is_fill(producer) && must_stay_in_memory(*buffer)))
      return false;

    Draft next = draft;
    Body& body = next.kernel.*part;
    for (const Size stride : write->access->strides) separate_at(next.kernel, body.accesses[number], stride);
    const auto map = IterationMap::between({body.accesses[number], next.kernel.extents}, write->set());
    if (!map || !suits_reader(producer, next.kernel, body.accesses[number])) return false;
    Body source = producer.outer;
    for (size_t index = 0; index + 1 < source.accesses.size(); ++index) {
      Access& access = source.accesses[index];
      Var* const origin = write->node->input(access.buffer);
      access = map->translated(access);
      access.buffer = static_cast<int>(std::ranges::find(next.buffers, origin) - next.buffers.begin());
      if (access.buffer == std::ssize(next.buffers)) next.buffers.push_back(origin);
      if (!is_unchanged(next, access, write->time)) return false;
    }
    body = with_load_replaced(body, load, source);
    next.label = write->node->payload_as<Launch>().label + " " + next.label;
    draft = std::move(next);
    return true;
  }

  /// Whether nothing writes the elements from that time until the draft has ended.
  bool is_unchanged(const Draft& draft, const Access& access, size_t since) {
    const AccessSet set{access, draft.kernel.extents};
    const std::optional<Write> write = last_write(draft.buffers[access.buffer], set);
    bool is_safe = !write || write->time < since;
    for_each_move(draft.kernel, [&](const Access& other, bool writes) {
      if (writes && draft.buffers[other.buffer] == draft.buffers[access.buffer])
        is_safe = is_safe && are_disjoint({other, draft.kernel.extents}, set);
    });
    return is_safe;
  }

  /// `source` ends with the store of the value.
  static Body with_load_replaced(const Body& body, size_t load, const Body& source) {
    BodyBuilder builder;
    std::vector<Expr> of_source;
    for (size_t index = 0; index + 1 < source.instructions.size(); ++index)
      of_source.push_back(builder.copy(source, source.instructions[index], of_source));
    std::vector<Expr> values;
    for (const Instruction& instruction : body.instructions) {
      values.push_back(values.size() == load ? of_source[source.instructions.back().operands[0]]
                                             : builder.copy(body, instruction, values));
    }
    return builder.finish();
  }

  /// Empty unless the draft is a map that reads across the border of a piece.
  std::vector<Kernel> split_into_pieces(Draft& draft) {
    const Kernel& whole = draft.kernel;
    if (whole.reduction != Reduction::None || whole.can_fail() || scatters_in_order(whole) ||
        whole.outer.contains(ScalarOp::Random) || whole.outer.instructions.size() > longest_split_body)
      return {};
    for (const Instruction& instruction : whole.outer.instructions) {
      if (!reads_memory(instruction.op)) continue;
      const Access& read = whole.outer.accesses[instruction.immediate];
      const Var* const buffer = draft.buffers[read.buffer];
      const std::optional<Write> write = last_write(buffer, {read, whole.extents});
      const bool repeats = !read.is_indexed() && !same(extents_read_by(whole, read), whole.extents);
      if (!write || write->access == nullptr || repeats || must_stay_in_memory(*buffer)) continue;
      // A gradient adds up one padded tensor for each slice.
      const int depth = write->depth + (only_adds(whole.outer) ? 0 : 1);
      if (depth > deepest_split || writes_[buffer].size() > most_pieces) continue;
      for (const int64_t width : constant_steps(*write->access)) {
        std::vector<Kernel> parts = split_at(draft, instruction.immediate, *write, width);
        if (parts.empty()) continue;
        draft.depth = std::max(draft.depth, depth);
        return parts;
      }
    }
    return {};
  }

  /// Splits where access `number` enters and leaves the columns of the write.
  std::vector<Kernel> split_at(const Draft& draft, size_t number, const Write& write, int64_t width) {
    Kernel kernel = draft.kernel;
    const Access& read = kernel.outer.accesses[number];
    separate_at(kernel, read, width);
    const std::optional<Columns> written = columns_of(write.set(), width);
    const std::optional<Columns> wanted = columns_of({read, kernel.extents}, width);
    if (!written || !wanted || (written->end - written->first < fewest_columns && !adds_temporaries(draft)))
      return {};
    std::optional<size_t> axis;
    for (size_t next = 0; next < kernel.kept; ++next) {
      if (divides(width, read.strides[next]) || kernel.extents[next].is(1)) continue;
      if (!axis || read.strides[next].exact() > read.strides[*axis].exact()) axis = next;
    }
    if (!axis || read.strides[*axis].exact() < 0 || has_whole_producer(kernel, draft.buffers, *axis))
      return {};
    const int64_t step = read.strides[*axis].exact();
    Shape borders{0};
    for (const int64_t border : {written->first, written->end}) {
      const int64_t distance = border - wanted->first;
      if (distance > 0 && distance % step == 0 && distance / step < kernel.extents[*axis].exact())
        borders.push_back(distance / step);
    }
    if (borders.size() == 1) return {};
    borders.push_back(kernel.extents[*axis].exact());
    std::vector<Kernel> parts;
    for (size_t index = 0; index + 1 < borders.size(); ++index)
      parts.push_back(part_along(kernel, *axis, borders[index], borders[index + 1]));
    return parts;
  }

  /// Whether one launch makes all of an operand that moves along the axis. The parts could not fuse with it.
  bool has_whole_producer(const Kernel& kernel, const Vars& buffers, size_t axis) {
    bool found = false;
    for_each_move(kernel, [&](const Access& access, bool writes) {
      if (writes || access.strides[axis].is(0) || !same(extents_read_by(kernel, access), kernel.extents))
        return;
      const std::optional<Write> write = last_write(buffers[access.buffer], {access, kernel.extents});
      found = found ||
              (write && write->access != nullptr &&
               same(product_of_all(kernel_in(*write->node).kept_extents()), product_of_all(kernel.extents)));
    });
    return found;
  }

  const Tuning& tuning_;
  std::unordered_map<const Var*, std::vector<Write>> writes_;  // In this block, so far.
  size_t time_ = 0;
};

}  // namespace

void forward_stores(Graph& graph, const Backend& backend, const Tuning& tuning) {
  if (backend.cost_model() != nullptr) Forwarder(tuning).run(graph);
}

}  // namespace rushlight::core
