#include "cuda/ptx/positions.h"

namespace rushlight::core::cuda::ptx {

Counter::Counter(Writer& out, const Kernel& kernel, Axes axes, int64_t lanes)
    : out_(out), axes_(std::move(axes)), lanes_(lanes) {
  for (const size_t axis : axes_) {
    extents_.push_back(divide_up(out.number(kernel.extents[axis]), axis == axes_.back() ? lanes : 1));
    steps_ = steps_ * extents_.back();
  }
  limit_ = out.size(steps_);
  out.reach(steps_ * lanes);
  if (lanes > 1 && !divides(lanes, kernel.extents[axes_.back()]))
    last_index_ = out.size(out.number(kernel.extents[axes_.back()]) - 1);
}

Position Counter::at(Position position, Reg step) const {
  for (size_t index = axes_.size(); index-- > 1;) {
    auto [rest, own] = out_.divide(step, extents_[index]);
    position[axes_[index]] = std::move(own);
    step = std::move(rest);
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

}  // namespace rushlight::core::cuda::ptx
