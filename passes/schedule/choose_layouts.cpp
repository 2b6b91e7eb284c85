#include "passes/schedule/choose_layouts.h"

#include <algorithm>

#include "passes/launches.h"
#include "passes/loops.h"
#include "passes/lower/buffers/access_sets.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

constexpr int64_t shortest_moved_dimension = 4;
constexpr int64_t fewest_elements = 64;
constexpr double usual_trips = 16;
/// Buffers with more users keep their layout. They collect many results, and would make this pass quadratic.
constexpr size_t most_users = 32;
/// Estimates that lie closer than this are a tie, which the present layout wins.
constexpr double least_gain = 0.005;

bool includes(const Sizes& sizes, Size size) {
  return std::ranges::any_of(sizes, [&](Size other) { return same(other, size); });
}

/// Turns [outer, moved, inner] into [outer, inner, moved].
class Move {
 public:
  Move(Size size, Size stride) : size_(size), inner_(stride), whole_(size * stride) {}

  /// The launch's kernel for the moved buffer, if its accesses stay strided.
  std::optional<Kernel> applied_to(const Node& launch, const Var& buffer) const {
    Kernel kernel = kernel_in(launch);
    if (kernel.tiling) return std::nullopt;  // Winograd's products come tiled.
    const auto each = [&](auto change) {
      for_each_access(kernel, [&](Access& access) {
        if (access.buffer != Access::no_buffer && launch.input(access.buffer) == &buffer) change(access);
      });
    };
    each([&](const Access& access) {
      separate_at(kernel, access, whole_);
      separate_at(kernel, access, inner_);
    });
    bool fits = true;
    each([&](Access& access) { fits = fits && rewrite(kernel, access); });
    if (!fits) return std::nullopt;
    simplify_axes(kernel);
    return kernel;
  }

 private:
  bool rewrite(const Kernel& kernel, Access& access) const {
    const Division outer = divide(access.offset, whole_);
    const Division first = divide(outer.remainder, inner_);
    Size last_moved = first.quotient;
    Size last_inner = first.remainder;
    const auto rewrite_axis = [&](Size& stride, Size extent) {
      if (divides(whole_, stride)) return true;
      if (!surely(stride >= 0)) return false;
      const std::optional<Size> moved = exact_quotient(stride, inner_);
      (moved ? last_moved : last_inner) += (extent - 1) * moved.value_or(stride);
      stride = moved ? *moved : stride * size_;
      return true;
    };
    access.offset = outer.quotient * whole_ + first.remainder * size_ + first.quotient;
    for (size_t axis = 0; axis < access.strides.size(); ++axis) {
      if (!rewrite_axis(access.strides[axis], kernel.extents[axis])) return false;
    }
    if (access.is_indexed() && !rewrite_axis(access.jump, access.limit)) return false;
    // No index may carry from one part into the next.
    return surely(last_moved < size_) && surely(last_inner < inner_) && surely(first.quotient >= 0) &&
           surely(first.remainder >= 0);
  }

  Size size_;
  Size inner_;
  Size whole_;
};

/// Splits the buffer's dimensions where its accesses step through them in parts, as after a reshape.
SymbolicLayout as_accessed(const Var& buffer) {
  SymbolicLayout layout = buffer.layout();
  const auto split_at = [&](int64_t step) {
    for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
      if (layout.strides[dim].sample() <= 0) continue;
      const std::optional<Size> inner = exact_quotient(step, layout.strides[dim]);
      const std::optional<Size> outer = inner ? exact_quotient(layout.sizes[dim], *inner) : std::nullopt;
      if (!outer || inner->is(1) || outer->is(1)) continue;
      layout.sizes[dim] = *inner;
      layout.sizes.insert(layout.sizes.nth(dim), *outer);
      layout.strides.insert(layout.strides.nth(dim), step);
      return;
    }
  };
  for (const Use& use : buffer.uses()) {
    for_each_access(kernel_in(*use.user), [&](const Access& access) {
      if (access.buffer != static_cast<int>(use.index) || access.dtype != layout.dtype) return;
      for (const int64_t step : constant_steps(access)) split_at(step);
    });
  }
  return layout;
}

/// Chooses layouts greedily, one temporary at a time. The estimates assume that each undecided temporary has
/// the layout that suits the kernel best.
class Chooser {
 public:
  explicit Chooser(const CostModel& costs) : costs_(costs) {}

  void run(const Graph& graph) {
    Vars temporaries;
    for (const Node* node : graph.all_nodes()) {
      if (node->is(NodeKind::Allocate) && open_up(*node->output())) temporaries.push_back(node->output());
    }
    for (Var* temporary : temporaries) settle(*temporary);
  }

 private:
  bool open_up(const Var& buffer) {
    if (!is_temporary(buffer) || buffer.uses().size() > most_users ||
        product_of_all(buffer.layout().sizes).sample() < fewest_elements || !is_proven_dense(buffer.layout()))
      return false;
    const SymbolicLayout layout = as_accessed(buffer);
    Sizes strides;
    for (int64_t dim = 0; dim < layout.rank(); ++dim) {
      if (layout.sizes[dim].sample() < shortest_moved_dimension || layout.strides[dim].sample() <= 1)
        continue;
      // The estimates count on these moves, and one user's dimension may be none to another.
      const Move move(layout.sizes[dim], layout.strides[dim]);
      const auto allows = [&](const Node* user) { return move.applied_to(*user, buffer).has_value(); };
      if (includes(buffer.layout().strides, layout.strides[dim]) ||
          std::ranges::all_of(users_of(buffer), allows))
        strides.push_back(layout.strides[dim]);
    }
    if (!strides.empty()) open_[&buffer] = strides;
    return !strides.empty();
  }

  Estimate estimate(const Node& launch, const Kernel& kernel) const {
    std::vector<Freedom> freedoms = freedoms_of(launch);
    for (size_t buffer = 0; buffer < freedoms.size(); ++buffer) {
      if (const auto found = open_.find(launch.input(buffer)); found != open_.end())
        freedoms[buffer].may_become_dense = found->second;
    }
    Estimate estimate = costs_.estimate(kernel, freedoms);
    estimate.cycles *= usual_runs_of(*launch.owner(), usual_trips);
    return estimate;
  }

  /// The strides of the dimensions along which the buffer's users would prefer to vectorize.
  Sizes wishes_for(const Var& buffer, const std::vector<Node*>& users) const {
    const Sizes& possible = open_.at(&buffer);
    Sizes wishes;
    for (const Node* user : users) {
      const std::optional<size_t> axis = estimate(*user, kernel_in(*user)).vector_axis;
      for_each_access(kernel_in(*user), [&](const Access& access) {
        if (axis && *axis < access.strides.size() && access.buffer != Access::no_buffer &&
            user->input(access.buffer) == &buffer && includes(possible, access.strides[*axis]))
          wishes.push_back(access.strides[*axis]);
      });
    }
    return wishes;
  }

  void settle(Var& buffer) {
    const std::vector<Node*> users = users_of(buffer);
    const Sizes wishes = wishes_for(buffer, users);
    open_.erase(&buffer);
    if (wishes.empty()) return;
    double lowest = 0;
    for (const Node* user : users) lowest += estimate(*user, kernel_in(*user)).cycles * (1 - least_gain);
    const SymbolicLayout layout = as_accessed(buffer);
    std::vector<Kernel> best;
    for (int64_t dim = 0; dim < layout.rank(); ++dim) {
      if (layout.sizes[dim].is(1) || !includes(wishes, layout.strides[dim])) continue;
      const Move move(layout.sizes[dim], layout.strides[dim]);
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

  static SymbolicLayout with_innermost(SymbolicLayout layout, int64_t dim) {
    const Size old = layout.strides[dim];
    for (int64_t other = 0; other < layout.rank(); ++other) {
      Size& stride = layout.strides[other];
      // Strides that differ may tie at the samples. That is harmless only where the size is 1.
      const bool is_inside = layout.sizes[other].is(1) ? stride.sample() < old.sample()
                                                       : divides(stride * layout.sizes[other], old);
      if (is_inside) stride *= layout.sizes[dim];
    }
    layout.strides[dim] = 1;
    return layout;
  }

  const CostModel& costs_;
  std::unordered_map<const Var*, Sizes> open_;
};

}  // namespace

void choose_layouts(Graph& graph, const Backend& backend) {
  if (const CostModel* costs = backend.cost_model()) Chooser(*costs).run(graph);
}

}  // namespace rushlight::core
