# The gradients of views and writes, and the tape's other helpers. A patch is sizes, strides and an offset in
# a dense parent.


@internal
def over_repeats(grad: Tensor, size: List[int], stride: List[int]) -> Tensor:
    repeated = [dim for dim in range(len(size)) if stride[dim] == 0 and not is_always_below(size[dim], 2)]
    return grad.sum(repeated, True) if len(repeated) > 0 else grad


@internal
def reshaped_gradient(grad: Tensor, parent_size: List[int]) -> Tensor:
    return grad.reshape(parent_size)


# The parent's gradient, from that of a view which shows all of it.
@internal
def unview(
    grad: Tensor, parent_size: List[int], parent_stride: List[int], size: List[int], stride: List[int]
) -> Tensor:
    order = outermost_first(parent_stride)
    in_memory_order = over_repeats(grad, size, stride).permute(outermost_first(stride))
    return in_memory_order.reshape([parent_size[dim] for dim in order]).permute(
        [order.index(dim) for dim in range(len(order))]
    )


# All patches of one parent share `total`, so that cutting a tensor into rows costs no more than the tensor.
@internal
def add_to_part(
    grad: Tensor,
    total: Tensor,
    parent_size: List[int],
    parent_stride: List[int],
    size: List[int],
    stride: List[int],
    offset: int,
) -> Tensor:
    whole = total
    if not ops.prim.AutogradAnyNonZero(total) or total.stride() != parent_stride:
        whole = allocate(parent_size, parent_stride, grad.dtype).zero_()
        if ops.prim.AutogradAnyNonZero(total):
            whole.copy_(total)
    once = over_repeats(grad, size, stride)
    if once.numel() == 0:
        return tied_to(whole, once)
    part = patch(whole, once.size(), stride, offset)
    across = overlap_breaker(once.size(), stride)
    if across is None or (across >= 0 and not is_fixed(once.size(across))):
        places = patch(iota(whole.numel()), once.size(), stride, offset).flatten()
        flat = patch(whole, [whole.numel()], [1], 0)
        flat.copy_(scatter_sum(flat, 0, places, once.flatten()))
    elif across < 0:
        part.add_(once)
    else:
        for index in range(once.size(across)):
            part.select(across, index).add_(once.select(across, index))
    return whole


# The gradient of the value that was written into a patch.
@internal
def gradient_inside(
    grad: Tensor, parent_stride: List[int], size: List[int], stride: List[int], offset: int
) -> Tensor:
    return patch(laid_out_gradient(grad, parent_stride), size, stride, offset)


# The gradient of the tensor as it was before a patch was overwritten.
@internal
def gradient_outside(
    grad: Tensor, parent_stride: List[int], size: List[int], stride: List[int], offset: int
) -> Tensor:
    rest = allocate(grad.size(), parent_stride, grad.dtype).copy_(grad)
    patch(rest, size, stride, offset).zero_()
    return rest


@internal
def toggled_gradient(grad: Tensor, conjugates: bool, negates: bool) -> Tensor:
    mirrored = grad.conj_physical() if conjugates else grad
    return -mirrored if negates else mirrored


@internal
def zero_gradient(grad: Tensor, size: List[int]) -> Tensor:
    return zeros([], dtype=grad.dtype).expand(size)


@internal
def unit_gradient(output: Tensor) -> Tensor:
    return ones_like(output)


@internal
def gradient_as(grad: Tensor, dtype: ScalarType) -> Tensor:
    return (real_part(grad) if grad.is_complex() and part_dtype(dtype) == dtype else grad).to(dtype)


@internal
def dense_gradient(grad: Tensor) -> Tensor:
    return grad.contiguous().resolve_conj() if ops.prim.AutogradAnyNonZero(grad) else grad


@internal
def copied_gradient(grad: Tensor) -> Tensor:
    return grad.clone(memory_format=torch.contiguous_format) if ops.prim.AutogradAnyNonZero(grad) else grad


@internal
def first_gradient(leaf: Tensor, grad: Tensor) -> Tensor:
    return empty_like(leaf).copy_(grad)


@internal
def accumulated_gradient(total: Tensor, grad: Tensor) -> Tensor:
    return total + grad if is_grad_enabled() else total.add_(grad)


@internal
def preserved(saved: Tensor) -> Tensor:
    return saved.clone()


# Has a gradient apart from that of any other argument, even if that is the same tensor.
@internal
def separate_input(saved: Tensor) -> Tensor:
    return saved.clone() if saved.requires_grad else saved.detach().requires_grad_()


@internal
def gradient_of_input(
    outputs: List[Tensor], gradients: List[Tensor], input: Tensor, is_recorded: bool
) -> Tensor:
    reached: List[Tensor] = []
    seeds: List[Optional[Tensor]] = []
    for index in range(len(outputs)):
        if outputs[index].requires_grad and ops.prim.AutogradAnyNonZero(gradients[index]):
            reached.append(outputs[index])
            seeds.append(gradients[index])
    found = torch.autograd.grad(reached, [input], seeds, None, is_recorded, True)[0]
    return zeros_like(input) if found is None else found


@internal
def mark(tensor: Tensor) -> Tensor:
    return tensor.requires_grad_()
