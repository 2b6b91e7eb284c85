#include "cuda/ptx/positions.h"

#include <algorithm>

namespace rushlight::core::cuda::ptx {

Counter::Counter(Writer& out, const Kernel& kernel, Axes axes, int64_t lanes)
    : out_(out), axes_(std::move(axes)), lanes_(lanes) {
  for (const size_t axis : axes_) {
    const int64_t extent =
        axis == axes_.back() ? divide_up(kernel.extents[axis].exact(), lanes) : kernel.extents[axis].exact();
    steps_ *= extent;
    // An empty nest has no steps, but its code must not divide by zero.
    extents_.push_back(axis == axes_.front() ? Reg{} : out.size(std::max<int64_t>(extent, 1)));
  }
  limit_ = out.size(steps_);
  if (lanes > 1 && kernel.extents[axes_.back()].exact() % lanes != 0)
    last_index_ = out.size(kernel.extents[axes_.back()].exact() - 1);
}

Position Counter::at(Position position, Reg step) const {
  for (size_t index = axes_.size(); index-- > 1;) {
    const Reg rest = out_.make(out_.index_type(), out_.index_type() == DType::I32 ? "div.u32" : "div.u64",
                               {step, extents_[index]});
    position[axes_[index]] = out_.index("sub", {step, out_.index("mul.lo", {rest, extents_[index]})});
    step = rest;
  }
  if (!axes_.empty()) position[axes_[0]] = std::move(step);
  return position;
}

Lanes Counter::lanes_at(const Position& position, const Reg& step) const {
  Lanes lanes{std::vector(lanes_, at(position, step)), std::vector<Reg>(lanes_), std::nullopt};
  if (lanes_ == 1) return lanes;
  lanes.axis = axes_.back();
  const Reg first = out_.index("mul.lo", {lanes.positions[0][*lanes.axis], std::to_string(lanes_)});
  for (int64_t lane = 0; lane < lanes_; ++lane) {
    Reg& index = lanes.positions[lane][*lanes.axis] =
        lane == 0 ? first : out_.index("add", {first, std::to_string(lane)});
    if (lane == 0 || last_index_.empty()) continue;
    lanes.in_use[lane] = out_.compare("le", out_.index_type(), index, last_index_);
    index = out_.index("min", {index, last_index_});
  }
  return lanes;
}

DType index_type_for(const Kernel& kernel) {
  // Leaves room for the last block's spare threads, and for a step past the end.
  constexpr int64_t most = (int64_t{1} << 31) - (int64_t{1} << 21);
  const int64_t results = count_along(kernel, axes_between(0, kernel.kept));
  int64_t largest =
      std::max(kernel.reduction == Reduction::None ? results : std::min(results, most) * warp_threads,
               count_along(kernel, axes_between(kernel.kept, kernel.extents.size())));
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    for (const Access& access : body->accesses) {
      const SymbolicReach reach = access.reach(kernel.extents).value_or(SymbolicReach{0, INT64_MAX});
      largest = std::max({largest, reach.high.exact(), -reach.low.exact()});
    }
  }
  return largest <= most ? DType::I32 : DType::I64;
}

}  // namespace rushlight::core::cuda::ptx
