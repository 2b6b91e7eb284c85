// Loss functions. A reduction of 0 means none, 1 the mean and 2 the sum.

#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

constexpr std::string_view script = R"py(
@internal
def reduced_loss(losses: Tensor, reduction: int) -> Tensor:
    if reduction == 0:
        return losses
    return losses.mean() if reduction == 1 else losses.sum()

@internal
def weighted(losses: Tensor, weight: Optional[Tensor]) -> Tensor:
    return losses if weight is None else losses * weight

def mse_loss(self: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    error = self - target
    return reduced_loss(error * error, reduction)

def l1_loss(self: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    return reduced_loss((self - target).abs(), reduction)

def smooth_l1_loss(self: Tensor, target: Tensor, reduction: int = 1, beta: float = 1.0) -> Tensor:
    assert beta >= 0, "smooth_l1_loss: beta must not be negative, but is {}".format(beta)
    error = (self - target).abs()
    return reduced_loss(torch.where(error < beta, error * error * 0.5 / beta, error - 0.5 * beta), reduction)

def huber_loss(self: Tensor, target: Tensor, reduction: int = 1, delta: float = 1.0) -> Tensor:
    assert delta > 0, "huber_loss: delta must be positive, but is {}".format(delta)
    error = (self - target).abs()
    return reduced_loss(torch.where(error < delta, error * error * 0.5, (error - 0.5 * delta) * delta), reduction)

def binary_cross_entropy_with_logits(self: Tensor, target: Tensor, weight: Optional[Tensor] = None,
                                     pos_weight: Optional[Tensor] = None, reduction: int = 1) -> Tensor:
    log_sigmoid = self.clamp_max(0) - (-self.abs()).exp().log1p()
    if pos_weight is not None:
        log_sigmoid = log_sigmoid * ((pos_weight - 1) * target + 1)
    return reduced_loss(weighted((1 - target) * self - log_sigmoid, weight), reduction)

def nll_loss_nd(self: Tensor, target: Tensor, weight: Optional[Tensor] = None, reduction: int = 1,
                ignore_index: int = -100) -> Tensor:
    dim = min(self.dim() - 1, 1)
    if target.size() != self.size()[:dim] + self.size()[dim + 1:]:
        raise RuntimeError("the target {} does not fit the scores {}".format(describe(target), describe(self)))
    is_ignored = target == ignore_index
    classes = target.masked_fill(is_ignored, 0)
    shares = torch.ones_like(target, dtype=self.dtype) if weight is None else weight.take(classes)
    losses = (-self.gather(dim, classes.unsqueeze(dim)).squeeze(dim) * shares).masked_fill(is_ignored, 0)
    if reduction == 1:
        return losses.sum() / shares.masked_fill(is_ignored, 0).sum()
    return reduced_loss(losses, reduction)

def cross_entropy_loss(self: Tensor, target: Tensor, weight: Optional[Tensor] = None, reduction: int = 1,
                       ignore_index: int = -100, label_smoothing: float = 0.0) -> Tensor:
    if label_smoothing != 0.0 or target.is_floating_point():
        raise NotImplementedError("cross entropy with soft or smoothed labels is not supported")
    return torch.nll_loss_nd(self.log_softmax(min(self.dim() - 1, 1)), target, weight, reduction, ignore_index)
)py";

}  // namespace

void declare_losses(Declarations& declarations) { declarations.script("losses.py", script); }

}  // namespace rushlight::core
