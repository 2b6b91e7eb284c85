#include "passes/lower/buffers/split_buffers.h"

#include <algorithm>
#include <set>

#include "passes/launches.h"
#include "passes/lower/buffers/access_sets.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

constexpr size_t most_groups = 64;
constexpr size_t most_accessors = 512;

/// Visits the launch's accesses to the buffer, in a kernel that has the launch's numbers for buffers.
template <class KernelType, class Visit>
void for_each_access_to(const Var& buffer, const Node& launch, KernelType& kernel, Visit visit) {
  for_each_access(kernel, [&](auto& access) {
    if (access.buffer != Access::no_buffer && launch.input(access.buffer) == &buffer) visit(access);
  });
}

class BufferSplit {
 public:
  /// Nothing unless the buffer, as rows of this width, falls apart or has columns that nothing uses.
  static std::optional<BufferSplit> of(Var& buffer, int64_t width) {
    const std::optional<Size> rows = exact_quotient(product_of_all(buffer.layout().sizes), width);
    if (!rows) return std::nullopt;
    BufferSplit split(buffer, *rows, width);
    for (Node* user : users_of(buffer)) {
      if (!split.add_user(*user)) return std::nullopt;
    }
    std::vector<Columns>& groups = split.groups_;
    if (groups.empty() || groups.size() > most_groups || groups[0].end - groups[0].first == width)
      return std::nullopt;
    return split;
  }

  void carry_out() const {
    Vars pieces;
    for (const Columns& group : groups_) {
      const auto layout =
          SymbolicLayout::contiguous(buffer_.layout().dtype, {rows_, group.end - group.first});
      pieces.push_back(Builder(*buffer_.node()).make(NodeKind::Allocate, {}, Type::tensor(layout)));
    }
    for (Node* fill : fills_) {
      for (Var* piece : pieces) fill_piece(*fill, piece);
      fill->erase();
    }
    for (Node* user : others_) redirect(*user, pieces);
    buffer_.node()->erase();
  }

 private:
  BufferSplit(Var& buffer, Size rows, int64_t width) : buffer_(buffer), rows_(rows), width_(width) {}

  bool fills_all(const Node& launch) const {
    const Kernel& kernel = kernel_in(launch);
    if (!is_fill(kernel) || kernel.kept != 1) return false;
    const Access& store = kernel.outer.accesses.back();
    return launch.input(store.buffer) == &buffer_ && launch.input(0) != &buffer_ &&
           store.dtype == buffer_.layout().dtype && store.offset.is(0) && store.strides[0].is(1) &&
           same(kernel.extents[0], rows_ * width_);
  }

  bool add_user(Node& launch) {
    if (fills_all(launch)) {
      fills_.push_back(&launch);
      return true;
    }
    others_.push_back(&launch);
    const Kernel& kernel = kernel_in(launch);
    bool fits = true;
    for_each_access_to(buffer_, launch, kernel, [&](const Access& access) {
      const std::optional<Columns> columns = columns_of({access, kernel.extents}, width_);
      fits = fits && columns && access.dtype == buffer_.layout().dtype;
      if (fits) add_columns(*columns);
    });
    return fits;
  }

  void add_columns(Columns columns) {
    std::erase_if(groups_, [&](const Columns& group) {
      if (group.end <= columns.first || columns.end <= group.first) return false;
      columns = {std::min(columns.first, group.first), std::max(columns.end, group.end)};
      return true;
    });
    groups_.push_back(columns);
  }

  static void fill_piece(Node& fill, Var* piece) {
    Kernel kernel = kernel_in(fill);
    Vars buffers = fill.inputs();
    buffers[kernel.outer.accesses.back().buffer] = piece;
    kernel.extents[0] = product_of_all(piece->layout().sizes);
    add_launch(std::move(kernel), buffers, fill.payload_as<Launch>().label, fill);
  }

  void redirect(Node& launch, const Vars& pieces) const {
    Kernel kernel = kernel_in(launch);
    Vars buffers = launch.inputs();
    buffers.insert(buffers.end(), pieces.begin(), pieces.end());
    for_each_access_to(buffer_, launch, kernel, [&](Access& access) {
      const Division start = divide(access.offset, width_);
      const int64_t column = start.remainder.exact();
      const auto group = std::ranges::find_if(
          groups_, [&](const Columns& each) { return each.first <= column && column < each.end; });
      const int64_t narrow = group->end - group->first;
      const auto close_up = [&](Size& stride) {
        if (const std::optional<Size> rows = exact_quotient(stride, width_)) stride = *rows * narrow;
      };
      access.buffer = static_cast<int>(std::ssize(launch.inputs()) + (group - groups_.begin()));
      access.offset = start.quotient * narrow + (column - group->first);
      std::ranges::for_each(access.strides, close_up);
      close_up(access.jump);
    });
    add_launch(std::move(kernel), buffers, launch.payload_as<Launch>().label, launch);
    launch.erase();
  }

  Var& buffer_;
  Size rows_;
  int64_t width_;
  std::vector<Columns> groups_;
  std::vector<Node*> fills_;
  std::vector<Node*> others_;
};

std::set<int64_t> likely_widths(const Var& buffer) {
  std::set<int64_t> widths;
  for (const Node* user : users_of(buffer)) {
    for_each_access_to(buffer, *user, kernel_in(*user), [&](const Access& access) {
      for (const int64_t step : constant_steps(access)) widths.insert(step);
    });
  }
  return widths;
}

}  // namespace

void split_buffers(Graph& graph, const Backend& backend, const Tuning& tuning) {
  if (backend.cost_model() == nullptr) return;
  Vars buffers;
  for (const Node* node : graph.all_nodes()) {
    if (node->is(NodeKind::Allocate)) buffers.push_back(node->output());
  }
  for (Var* buffer : buffers) {
    if (product_of_all(buffer->layout().sizes).sample() < tuning.forwarded_elements ||
        buffer->uses().size() > most_accessors || !is_local_temporary(*buffer) ||
        !is_proven_dense(buffer->layout()))
      continue;
    for (const int64_t width : likely_widths(*buffer)) {
      if (const std::optional<BufferSplit> split = BufferSplit::of(*buffer, width)) {
        split->carry_out();
        break;
      }
    }
  }
}

}  // namespace rushlight::core
