#include "operators/generated/pieces.h"

#include <algorithm>
#include <numeric>

#include "runtime/kernel/axes.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/support/processor.h"
#include "runtime/support/workers.h"

namespace rushlight::core {
namespace {

int64_t groups_in(int64_t count, int64_t group) { return (count + group - 1) / group; }

}  // namespace

Pieces::Pieces(const Kernel& kernel) : whole_(exact(kernel.kept_extents())), lengths_(whole_) {}

void Pieces::cut(const Shape& axes, int64_t room, int64_t grain) {
  for (const int64_t axis : axes) {
    const int64_t grains = groups_in(whole_[axis], grain);
    const int64_t parts = groups_in(grains, std::max<int64_t>(room / grain, 1));
    lengths_[axis] = std::min(groups_in(grains, parts) * grain, whole_[axis]);
    room = parts > 1 ? 1 : room / (grains * grain);
    grain = 1;
  }
}

Kernel Pieces::narrowed(Kernel kernel) const {
  std::ranges::copy(lengths_, kernel.extents.begin());
  return kernel;
}

bool Pieces::find_code(const Kernel& kernel, double saving, Context& context) {
  uint64_t open_axes = 0;
  for (size_t axis = 0; axis < whole_.size(); ++axis)
    open_axes |= uint64_t{whole_[axis] % lengths_[axis] != 0} << axis;
  code_ = context.kernels->find(kernel, open_axes, saving);
  if (!code_) return false;
  iterations_ = iterations_of(kernel);
  byte_steps_.assign(buffer_count(kernel), Shape(whole_.size()));
  for_each_access(kernel, [&](const Access& access) {
    for (size_t axis = 0; access.buffer != Access::no_buffer && axis < whole_.size(); ++axis)
      byte_steps_[access.buffer][axis] = access.strides[axis].exact() * element_size(access.dtype);
  });
  if (const std::optional<Tiling>& tiling = kernel.tiling)
    byte_steps_[kernel.inner.accesses[tiling->operand].buffer][tiling->axis] *= tiling->depth.exact();
  return true;
}

int64_t Pieces::count() const {
  int64_t count = 1;
  for (size_t axis = 0; axis < whole_.size(); ++axis) count *= groups_in(whole_[axis], lengths_[axis]);
  return count;
}

Pieces::Piece Pieces::piece(int64_t number) const {
  Piece piece{whole_, whole_};
  for (size_t axis = whole_.size(); axis-- > 0;) {
    const int64_t parts = groups_in(whole_[axis], lengths_[axis]);
    piece.first[axis] = number % parts * lengths_[axis];
    piece.extents[axis] = std::min(lengths_[axis], whole_[axis] - piece.first[axis]);
    number /= parts;
  }
  return piece;
}

int Pieces::threads(const Context& context) const { return count() > 1 ? context.kernels->threads() : 1; }

bool Pieces::run(std::span<const void* const> buffers, Context& context, Interruption* interruption,
                 const Prepare& prepare) const {
  ++context.counters.kernel_launches;
  std::atomic<bool> has_failed = false;
  KernelWatch watch(interruption);
  const auto run_piece = [&](int thread, int64_t number) {
    const KernelWatch::Scope watched(watch, thread == 0);
    if (has_failed || watched.should_stop(iterations_)) return;
    const Pool::Scope must_not_throw(nullptr);
    const Piece part = piece(number);
    auto parameters = code_->parameters;
    SmallVector<void*, 8> addresses;
    for (size_t buffer = 0; buffer < byte_steps_.size(); ++buffer) {
      const int64_t bytes =
          std::inner_product(part.first.begin(), part.first.end(), byte_steps_[buffer].begin(), int64_t{0});
      addresses.push_back(const_cast<std::byte*>(static_cast<const std::byte*>(buffers[buffer])) + bytes);
    }
    addresses.push_back(parameters.data());
    for (size_t axis = 0; axis < whole_.size(); ++axis) {
      if (const int position = code_->extent_positions[axis]; position >= 0)
        parameters[position] = part.extents[axis];
    }
    if (prepare) prepare(thread, part, addresses.data());
    synchronize_instructions();
    if (!code_->entry(addresses.data())) has_failed = true;
  };
  if (threads(context) == 1) {
    for (int64_t number = 0, end = count(); number < end; ++number) run_piece(0, number);
  } else {
    if (!context.workers || !context.workers->are_alive())
      context.workers = std::make_shared<Workers>(threads(context));
    const auto poll = [&] { KernelWatch::Scope(watch, true).should_stop(KernelWatch::interval); };
    context.workers->share(count(), std::cref(run_piece), std::cref(poll));
  }
  watch.rethrow();
  return !has_failed;
}

}  // namespace rushlight::core
