#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

// The layers that are random in training. A probability of 0 or 1 leaves nothing to chance, and draws
// nothing.
constexpr std::string_view script = R"py(
@internal
def drops_any(input: Tensor, p: float, train: bool) -> bool:
    check_probability(p, "the dropout probability")
    return train and p > 0.0 and input.numel() > 0

@internal
def keep_mask(input: Tensor, size: List[int], p: float) -> Tensor:
    check_floating(input, "dropout")
    return full([], False) if p == 1.0 else next_unit(size, torch.float32) > p

@internal
def feature_size(input: Tensor) -> List[int]:
    if input.dim() < 2:
        raise RuntimeError("feature dropout needs an input with at least 2 dimensions")
    return [input.size(dim) if dim < 2 else 1 for dim in range(input.dim())]

@internal
def apply_dropout(input: Tensor, mask: Tensor, p: float) -> Tensor:
    return input * mask * (0.0 if p == 1.0 else 1.0 / (1.0 - p))

# The mask comes from a known place in the stream, so the backward pass can draw it again.
@internal
def dropped(input: Tensor, size: List[int], p: float, seed: int, offset: int) -> Tensor:
    return apply_dropout(input, unit_of(draw(size, torch.int32, seed, 0, offset), torch.float32) > p, p)

@internal
def dropout_over(input: Tensor, size: List[int], p: float) -> Tensor:
    if p == 1.0 or not redraws_masks() or not input.is_floating_point():
        return apply_dropout(input, keep_mask(input, size, p), p)
    seed, offset = generator_state()
    result = dropped(input, size, p, seed, offset)
    reserve_words(words_for(size, torch.int32))
    return result

# A dropped element takes SELU's lowest value, and the mean and variance are then restored.
@internal
def alpha_dropout_over(input: Tensor, size: List[int], p: float) -> Tensor:
    mask = keep_mask(input, size, p)
    if p == 1.0:
        return input * 0.0
    depth = 1.7580993408473766
    scale = 1.0 / torch.sqrt((depth * depth * p + 1.0) * (1.0 - p))
    return input * mask * scale + where(mask, scalar_tensor(depth * scale * p, input.dtype), depth * scale * (p - 1.0))

def native_dropout(input: Tensor, p: float, train: Optional[bool]) -> Tuple[Tensor, Tensor]:
    mask = empty_like(input, dtype=torch.bool)
    if not drops_any(input, p, True if train is None else train):
        return input.clone(), mask.fill_(True)
    mask.copy_(keep_mask(input, input.size(), p))
    return apply_dropout(input, mask, p), mask

def native_dropout_backward(grad_output: Tensor, mask: Tensor, scale: float) -> Tensor:
    return grad_output * mask * scale

def rrelu_with_noise(self: Tensor, noise: Tensor, lower: Scalar = 0.125, upper: Scalar = 0.3333333333333333,
                     training: bool = False, generator: None = None) -> Tensor:
    if not float(lower) <= float(upper):
        raise RuntimeError("lower must not exceed upper, but they are {} and {}".format(lower, upper))
    if not training:
        return leaky_relu(self, (float(lower) + float(upper)) / 2)
    if noise.size() != self.size():
        raise RuntimeError("the noise {} must have the input's shape".format(describe(noise)))
    slopes = where(self <= 0, uniform(self, float(lower), float(upper)), 1.0)
    noise.copy_(slopes)
    return self * slopes

def rrelu(self: Tensor, lower: Scalar = 0.125, upper: Scalar = 0.3333333333333333, training: bool = False,
          generator: None = None) -> Tensor:
    return rrelu_with_noise(self, empty_like(self), lower, upper, training)
)py";

// Declared for each kind of dropout: the operator {0} applies {1} with a mask of the size {2}.
// The in-place form is spelled out because it must write nothing when it drops nothing.
constexpr std::string_view script_by_kind = R"py(
def {0}(input: Tensor, p: float, train: bool) -> Tensor:
    return {1}(input, {2}, p) if drops_any(input, p, train) else input

def {0}_(self: Tensor, p: float, train: bool) -> Tensor:
    return self.copy_({0}(self, p, train)) if drops_any(self, p, train) else self
)py";

}  // namespace

void declare_dropout(Declarations& declarations) {
  static const std::string all_kinds =
      fmt::format(script_by_kind, "dropout", "dropout_over", "input.size()") +
      fmt::format(script_by_kind, "feature_dropout", "dropout_over", "feature_size(input)") +
      fmt::format(script_by_kind, "alpha_dropout", "alpha_dropout_over", "input.size()") +
      fmt::format(script_by_kind, "feature_alpha_dropout", "alpha_dropout_over", "feature_size(input)");
  declarations.script("dropout.py", script);
  declarations.script("dropout_kinds.py", all_kinds);
}

}  // namespace rushlight::core
