#include "passes/schedule/choose_layouts.h"

#include <algorithm>
#include <set>

#include "passes/launches.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

constexpr int64_t shortest_moved_dimension = 4;
constexpr int64_t fewest_elements = 64;
/// Buffers with more users keep their layout. They collect many results, and would make this pass quadratic.
constexpr size_t most_users = 32;
/// Estimates that lie closer than this are a tie, which the present layout wins.
constexpr double least_gain = 0.02;

/// Turns [outer, moved, inner] into [outer, inner, moved].
class Move {
 public:
  Move(int64_t size, int64_t stride, const StandIns& stand_ins)
      : size_(size), inner_(stride), whole_(size * stride), stand_ins_(stand_ins) {}

  /// The launch's kernel for the moved buffer, if its accesses stay strided.
  std::optional<Kernel> applied_to(const Node& launch, const Var& buffer) const {
    Kernel kernel = kernel_in(launch);
    bool fits = true;
    const auto each = [&](auto change) {
      for_each_access(kernel, [&](Access& access) {
        if (fits && access.buffer != Access::no_buffer && launch.input(access.buffer) == &buffer)
          fits = change(access);
      });
    };
    each([&](const Access& access) { return separate(kernel, access); });
    each([&](Access& access) { return rewrite(kernel, access); });
    if (!fits) return std::nullopt;
    simplify_axes(kernel);
    return kernel;
  }

 private:
  /// Splits the axes that run through more than one of the three parts.
  bool separate(Kernel& kernel, const Access& access) const {
    for (const int64_t boundary : {whole_, inner_}) {
      for (size_t axis = 0; axis < access.strides.size(); ++axis) {
        const int64_t stride = access.strides[axis];
        const int64_t extent = kernel.extents[axis];
        if (stride % boundary == 0) continue;
        if (stride < 0 || stand_ins_.varies(stride)) return false;
        if (!stand_ins_.varies(extent) && (extent - 1) * stride < boundary) continue;
        if (boundary % stride != 0 || extent % (boundary / stride) != 0 || scatters_in_order(kernel))
          return false;
        split_axis(kernel, axis, boundary / stride);
      }
    }
    return true;
  }

  bool rewrite(const Kernel& kernel, Access& access) const {
    int64_t last_moved = access.offset % whole_ / inner_;
    int64_t last_inner = access.offset % inner_;
    const auto rewrite_axis = [&](int64_t& stride, int64_t extent) {
      if (stride % whole_ == 0) return true;
      if (stride < 0 || stand_ins_.varies(stride) || stand_ins_.varies(extent)) return false;
      const bool is_moved = stride % inner_ == 0;
      (is_moved ? last_moved : last_inner) += (extent - 1) * (is_moved ? stride / inner_ : stride);
      stride = is_moved ? stride / inner_ : stride * size_;
      return true;
    };
    if (access.offset % whole_ != 0) {
      if (stand_ins_.varies(access.offset)) return false;
      access.offset = access.offset / whole_ * whole_ + last_inner * size_ + last_moved;
      if (stand_ins_.varies(access.offset)) return false;
    }
    for (size_t axis = 0; axis < access.strides.size(); ++axis) {
      if (!rewrite_axis(access.strides[axis], kernel.extents[axis])) return false;
    }
    if (access.is_indexed() && !rewrite_axis(access.jump, access.limit)) return false;
    // No index may carry from one part into the next.
    return last_moved < size_ && last_inner < inner_;
  }

  int64_t size_;
  int64_t inner_;
  int64_t whole_;
  const StandIns& stand_ins_;
};

/// Chooses layouts greedily, one temporary at a time. The estimates assume that each undecided temporary has
/// the layout that suits the kernel best.
class Chooser {
 public:
  Chooser(const Graph& graph, const CostModel& costs) : costs_(costs), stand_ins_(graph) {}

  void run(const Graph& graph) {
    Vars temporaries;
    for (const Node* node : graph.nodes()) {
      if (node->is(NodeKind::Allocate) && open_up(*node->output())) temporaries.push_back(node->output());
    }
    for (Var* temporary : temporaries) settle(*temporary);
  }

 private:
  bool open_up(const Var& buffer) {
    const Layout& layout = buffer.layout();
    if (!is_temporary(buffer) || buffer.uses().size() > most_users || layout.numel() < fewest_elements ||
        !layout.is_dense())
      return false;
    Shape strides;
    for (int64_t dim = 0; dim < layout.rank(); ++dim) {
      if (layout.sizes[dim] >= shortest_moved_dimension && layout.strides[dim] > 1 &&
          !stand_ins_.varies(layout.sizes[dim] * layout.strides[dim]))
        strides.push_back(layout.strides[dim]);
    }
    if (!strides.empty()) open_[&buffer] = strides;
    return !strides.empty();
  }

  Estimate estimate(const Node& launch, const Kernel& kernel) const {
    std::vector<Freedom> freedoms = freedoms_of(launch, stand_ins_);
    for (size_t buffer = 0; buffer < freedoms.size(); ++buffer) {
      if (const auto found = open_.find(launch.input(buffer)); found != open_.end())
        freedoms[buffer].may_become_dense = found->second;
    }
    return costs_.estimate(kernel, freedoms);
  }

  /// The strides of the dimensions along which the buffer's users would prefer to vectorize.
  std::set<int64_t> wishes_for(const Var& buffer, const std::vector<Node*>& users) const {
    const Shape& possible = open_.at(&buffer);
    std::set<int64_t> wishes;
    for (const Node* user : users) {
      const std::optional<size_t> axis = estimate(*user, kernel_in(*user)).vector_axis;
      for_each_access(kernel_in(*user), [&](const Access& access) {
        if (axis && *axis < access.strides.size() && access.buffer != Access::no_buffer &&
            user->input(access.buffer) == &buffer && std::ranges::count(possible, access.strides[*axis]) > 0)
          wishes.insert(access.strides[*axis]);
      });
    }
    return wishes;
  }

  void settle(Var& buffer) {
    const std::vector<Node*> users = users_of(buffer);
    const std::set<int64_t> wishes = wishes_for(buffer, users);
    open_.erase(&buffer);
    if (wishes.empty()) return;
    double lowest = 0;
    for (const Node* user : users) lowest += estimate(*user, kernel_in(*user)).cycles * (1 - least_gain);
    const Layout layout = buffer.layout();
    std::vector<Kernel> best;
    for (int64_t dim = 0; dim < layout.rank(); ++dim) {
      if (layout.sizes[dim] == 1 || !wishes.contains(layout.strides[dim])) continue;
      const Move move(layout.sizes[dim], layout.strides[dim], stand_ins_);
      std::vector<Kernel> kernels;
      double cycles = 0;
      for (const Node* user : users) {
        std::optional<Kernel> kernel = move.applied_to(*user, buffer);
        if (kernel) cycles += estimate(*user, kernels.emplace_back(std::move(*kernel))).cycles;
      }
      if (kernels.size() < users.size() || cycles >= lowest) continue;
      lowest = cycles;
      best = std::move(kernels);
      buffer.type = Type::tensor(with_innermost(layout, dim));
    }
    for (size_t index = 0; index < best.size(); ++index) kernel_in(*users[index]) = std::move(best[index]);
  }

  static Layout with_innermost(Layout layout, int64_t dim) {
    const int64_t old = std::exchange(layout.strides[dim], 0);
    for (int64_t& stride : layout.strides) stride *= stride < old ? layout.sizes[dim] : 1;
    layout.strides[dim] = 1;
    return layout;
  }

  const CostModel& costs_;
  StandIns stand_ins_;
  std::unordered_map<const Var*, Shape> open_;
};

}  // namespace

void choose_layouts(Graph& graph, const Backend& backend) {
  if (const CostModel* costs = backend.cost_model()) Chooser(graph, *costs).run(graph);
}

}  // namespace rushlight::core
