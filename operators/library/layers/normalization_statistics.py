# The forms of the normalization layers that also give their statistics, as decomposed graphs hold them.

# The mean and the inverse of the standard deviation, with `dims` kept, in the parameters' dtype.
@internal
def saved_statistics(
    input: Tensor, weight: Optional[Tensor], dims: List[int], eps: float
) -> Tuple[Tensor, Tensor]:
    variance, mean = moments(input, dims, 0.0)
    dtype = input.dtype if weight is None else weight.dtype
    if count_over(input, dims) == 0:
        mean = torch.zeros_like(mean)
    return mean.to(dtype), (variance + eps).rsqrt().to(dtype)


def native_layer_norm(
    input: Tensor, normalized_shape: List[int], weight: Optional[Tensor], bias: Optional[Tensor], eps: float
) -> Tuple[Tensor, Tensor, Tensor]:
    mean, scale = saved_statistics(input, weight, trailing_dims(input, normalized_shape), eps)
    return torch.layer_norm(input, normalized_shape, weight, bias, eps), mean.detach(), scale.detach()


def native_group_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    N: int,
    C: int,
    HxW: int,
    group: int,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    result = torch.group_norm(input, group, weight, bias, eps)
    mean, scale = saved_statistics(input.reshape([N, group, C // group * HxW]), weight, [2], eps)
    return result, mean.squeeze(2), scale.squeeze(2)


def native_batch_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    result = torch.batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, False)
    if not training:
        return result, input.new_empty([0]), input.new_empty([0])
    mean, scale = saved_statistics(input, weight, [0] + [dim for dim in range(2, input.dim())], eps)
    return result, mean.detach().flatten(), scale.detach().flatten()


def _native_batch_norm_legit(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    return torch.native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)


def _native_batch_norm_legit(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    return torch.native_batch_norm(input, weight, bias, None, None, training, momentum, eps)


def _native_batch_norm_legit_no_training(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    return torch.native_batch_norm(input, weight, bias, running_mean, running_var, False, momentum, eps)


def _native_batch_norm_legit_functional(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    new_mean = running_mean.clone()
    new_var = running_var.clone()
    result, mean, scale = torch.native_batch_norm(
        input, weight, bias, new_mean, new_var, training, momentum, eps
    )
    return result, mean, scale, new_mean, new_var


# The last result of these two is cuDNN's scratch space.
def _batch_norm_with_update(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    result, mean, scale = torch.native_batch_norm(
        input, weight, bias, running_mean, running_var, True, momentum, eps
    )
    return result, mean, scale, torch.empty([0], dtype=torch.uint8)


def _batch_norm_no_update(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    result, mean, scale = torch.native_batch_norm(
        input, weight, bias, running_mean, running_var, False, momentum, eps
    )
    return result, mean, scale, torch.empty([0], dtype=torch.uint8)


def _weight_norm_interface(v: Tensor, g: Tensor, dim: int = 0) -> Tuple[Tensor, Tensor]:
    return torch._weight_norm(v, g, dim), torch.norm_except_dim(widened(v.detach()), 2, dim).view(g.size())
