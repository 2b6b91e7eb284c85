// Reading images at the points of a grid.

#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

constexpr std::string_view script = R"py(
# Turns coordinates between -1 and 1 into positions along a dimension of `size`.
# The padding modes are 0 for zeros, 1 for the border and 2 for reflection.
@internal
def grid_positions(coordinates: Tensor, size: int, padding_mode: int, align_corners: bool) -> Tensor:
    margin = 0.0 if align_corners else 0.5
    span = size - 1 + 2 * margin
    positions = (coordinates + 1) * (span / 2) - margin
    if padding_mode == 2 and span > 0:
        positions = span - ((positions + margin).remainder(2 * span) - span).abs() - margin
    return positions if padding_mode == 0 else positions.clamp(0, size - 1)

# The input's pixels at whole positions, one tensor of them for each spatial dimension. Zero outside.
@internal
def pixels_at(input: Tensor, positions: List[Tensor]) -> Tensor:
    numbers = scalar_tensor(0, torch.int64)
    is_inside = scalar_tensor(1, torch.bool)
    for axis in range(len(positions)):
        size = input.size(axis + 2)
        is_inside = is_inside & (positions[axis] >= 0) & (positions[axis] < size)
        numbers = numbers * size + positions[axis].to(torch.int64).clamp(0, size - 1)
    return torch.where(is_inside, input.flatten(2).gather(2, numbers.expand([-1, input.size(1), -1])), 0)

def grid_sampler(input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int,
                 align_corners: bool) -> Tensor:
    count = input.dim() - 2
    if count not in [2, 3] or [grid.dim(), grid.size(0), grid.size(-1)] != [input.dim(), input.size(0), count]:
        raise RuntimeError("the grid {} does not suit the input {}".format(describe(grid), describe(input)))
    if interpolation_mode > 1:
        raise NotImplementedError("bicubic grid sampling is not supported")
    sizes = input.size()[:2] + grid.size()[1:-1]
    # The grid names the last dimension first.
    points = widened(grid).flatten(1, -2).unsqueeze(1).unbind(-1)
    positions = [grid_positions(points[count - 1 - axis], input.size(axis + 2), padding_mode, align_corners)
                 for axis in range(count)]
    if interpolation_mode == 1:
        return pixels_at(input, [position.round() for position in positions]).contiguous().view(sizes)
    result = scalar_tensor(0, points[0].dtype)
    for corner in range(1 << count):
        corners = [positions[axis].floor() + (corner >> axis & 1) for axis in range(count)]
        share = pixels_at(input, corners)
        for axis in range(count):
            share = share * (1 - (positions[axis] - corners[axis]).abs())
        result = result + share
    return result.to(input.dtype).contiguous().view(sizes)
)py";

}  // namespace

void declare_grid_sampling(Declarations& declarations) { declarations.script("grid_sampling.py", script); }

}  // namespace rushlight::core
