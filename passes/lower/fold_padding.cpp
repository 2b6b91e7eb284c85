#include "passes/lower/fold_padding.h"

#include <algorithm>

#include "passes/launches.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/expr.h"

namespace rushlight::core {
namespace {

bool fills_with_zeros(const Node& launch) {
  const Kernel& kernel = kernel_in(launch);
  if (!is_fill(kernel)) return false;
  const Instruction& source = kernel.outer.instructions[0];
  if (source.op == ScalarOp::Constant) return source.immediate == 0;
  const Value* constant = launch.input(kernel.outer.accesses[0].buffer)->constant();
  if (constant == nullptr || !constant->is_tensor() || constant->tensor().numel() != 1) return false;
  const Tensor& value = constant->tensor();
  return std::all_of(value.data(), value.data() + element_size(value.dtype()),
                     [](std::byte part) { return part == std::byte{0}; });
}

/// The elements that one store writes, as dimensions with descending strides.
struct Interior {
  struct Dimension {
    Size extent, stride;
  };

  DType dtype;
  Size offset;
  std::vector<Dimension> dimensions{};
};

/// The launch's only access to the buffer, if that is one plain store or load in this body.
const Access* only_access(const Node& launch, const Var& buffer, const Body& body, ScalarOp op) {
  const auto is_to_buffer = [&](const Access& access) {
    return access.buffer != Access::no_buffer && launch.input(access.buffer) == &buffer;
  };
  int moves = 0;
  for_each_move(kernel_in(launch),
                [&](const Access& access, bool) { moves += is_to_buffer(access) ? 1 : 0; });
  for (const Instruction& instruction : body.instructions) {
    if (moves == 1 && instruction.op == op && is_to_buffer(body.accesses[instruction.immediate]))
      return &body.accesses[instruction.immediate];
  }
  return nullptr;
}

std::optional<Interior> interior_written_by(const Node& launch, const Var& buffer) {
  const Kernel& kernel = kernel_in(launch);
  const Access* store = only_access(launch, buffer, kernel.outer, ScalarOp::Store);
  if (store == nullptr) return std::nullopt;
  Interior interior{store->dtype, store->offset};
  for (size_t axis = 0; axis < kernel.kept; ++axis) {
    if (!surely(store->strides[axis] > 0)) return std::nullopt;
    interior.dimensions.push_back({kernel.extents[axis], store->strides[axis]});
  }
  std::ranges::stable_sort(interior.dimensions, std::greater(),
                           [](const Interior::Dimension& dimension) { return dimension.stride.sample(); });
  return interior;
}

/// Positions of which one is negative exactly where the load misses the interior. Nothing if the load's axes
/// do not each follow one of its dimensions.
std::optional<std::vector<Access>> guards_for(const Kernel& kernel, const Access& load,
                                              const Interior& interior) {
  std::vector<Access> guards;
  Size margin = interior.offset - load.offset;
  Sizes strides = load.strides;
  std::optional<Size> outer_stride;
  for (const auto [extent, stride] : interior.dimensions) {
    const auto [before, rest] = divide(margin, stride);
    margin = rest;
    Access from_start{.offset = -before, .strides = Sizes(strides.size())};
    Access to_end{.offset = extent - 1 + before, .strides = Sizes(strides.size())};
    Size span = 1;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      const std::optional<Size> steps = exact_quotient(strides[axis], stride);
      if (!steps) continue;
      if (!surely(*steps >= 0)) return std::nullopt;
      from_start.strides[axis] = *steps;
      to_end.strides[axis] = -*steps;
      span += *steps * (kernel.extents[axis] - 1);
      strides[axis] = 0;
    }
    // A coordinate outside its dimension must not land on another element of the interior.
    const auto fits = [&, unit = stride](Size count) {
      return !outer_stride || surely(count * unit <= *outer_stride);
    };
    if (!surely(before >= 0) || !fits(span) || !fits(extent + before)) return std::nullopt;
    if (!before.is(0)) guards.push_back(from_start);
    if (!surely(span <= extent + before)) guards.push_back(to_end);
    outer_stride = stride;
  }
  if (!margin.is(0) || !std::ranges::all_of(strides, [](Size stride) { return stride.is(0); }))
    return std::nullopt;
  return guards;
}

Body with_guards(const Body& body, const Access& load, const std::vector<Access>& guards) {
  BodyBuilder builder;
  std::vector<Expr> values;
  for (const Instruction& instruction : body.instructions) {
    Expr& value = values.emplace_back(builder.copy(body, instruction, values));
    if (instruction.op != ScalarOp::Load || &body.accesses[instruction.immediate] != &load) continue;
    for (const Access& guard : guards) value = select(builder.index(guard) < 0.0, value.like(0), value);
  }
  return builder.finish();
}

/// The launches that use the buffer must be fills, then one that writes the interior, and then products.
void fold_into_readers(const Var& buffer, const std::unordered_map<const Node*, size_t>& positions) {
  std::vector<Node*> users = users_of(buffer);
  std::ranges::sort(users, {}, [&](const Node* user) { return positions.at(user); });
  const auto writer =
      std::ranges::find_if_not(users, [](const Node* user) { return fills_with_zeros(*user); });
  if (writer == users.begin() || writer == users.end()) return;
  const std::optional<Interior> interior = interior_written_by(**writer, buffer);
  if (!interior) return;
  std::vector<std::pair<Kernel*, Body>> changes;
  for (const Node* reader : std::span(writer + 1, users.end())) {
    Kernel& kernel = kernel_in(*reader);
    const Access* load = only_access(*reader, buffer, kernel.inner, ScalarOp::Load);
    if (kernel.reduction != Reduction::Dot || kernel.inner.accesses.size() != 2 || load == nullptr ||
        load->dtype != interior->dtype)
      return;
    const std::optional<std::vector<Access>> guards = guards_for(kernel, *load, *interior);
    if (!guards) return;
    changes.emplace_back(&kernel, with_guards(kernel.inner, *load, *guards));
  }
  for (auto& [kernel, body] : changes) kernel->inner = std::move(body);
  for (Node* fill : std::span(users.begin(), writer)) fill->erase();
}

}  // namespace

void fold_padding(Graph& graph, const Backend& backend) {
  if (!backend.is_for_accelerator()) return;
  std::unordered_map<const Node*, size_t> positions;
  Vars buffers;
  for (const Node* node : graph.all_nodes()) {
    positions.emplace(node, positions.size());
    if (node->is(NodeKind::Allocate) && is_local_temporary(*node->output()))
      buffers.push_back(node->output());
  }
  for (const Var* buffer : buffers) fold_into_readers(*buffer, positions);
}

}  // namespace rushlight::core
