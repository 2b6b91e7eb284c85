# The script that the formulas of autograd/derivative_table.txt call.


@internal
def scaled(grad: Tensor, factor: Scalar) -> Tensor:
    # Test only ints. Testing a float's value would specialize the compiled code on it.
    return grad if exact_dtype(factor) == torch.int64 and is_exactly(factor, 1.0) else grad * factor


# The result counts as depending on the input, with a slope of zero. That is not the same as having no gradient.
@internal
def tied_to(result: Tensor, input: Tensor) -> Tensor:
    return with_zero_slope(result, input) if is_recorded(input) else result


@internal
def with_zero_slope(value: Tensor, input: Tensor) -> Tensor:
    return value.clone()


# A straight-through estimator: returns the value, but passes its gradient to the input unchanged.
@internal
def straight_through(value: Tensor, input: Tensor) -> Tensor:
    return value.clone()


# The same where the mask holds. The rest of the gradient is multiplied by 0.
@internal
def straight_through_where(mask: Tensor, value: Tensor, input: Tensor) -> Tensor:
    return straight_through(value, input * mask) if is_recorded(input) else value


@internal
def is_same_number(a: Tensor, b: Tensor) -> Tensor:
    return (a == b) | (a.isnan() & b.isnan())


# For a result that is one of the tensor's elements. All the elements that equal it share its gradient.
@internal
def found_in(self: Tensor, value: Tensor) -> Tensor:
    return value.clone()


@internal
def shared_among_equals(grad: Tensor, self: Tensor, value: Tensor) -> Tensor:
    is_equal = is_same_number(self, value)
    return only(is_equal, grad / is_equal.sum())


@internal
def only(mask: Tensor, values: Tensor) -> Tensor:
    return where(mask, values, 0)


@internal
def unless(mask: Tensor, values: Tensor) -> Tensor:
    return where(mask, 0, values)


@internal
def halved_where(mask: Tensor, values: Tensor) -> Tensor:
    return where(mask, values / 2, values)


@internal
def inverse_or_zero(x: Tensor) -> Tensor:
    return unless(x == 0, reciprocal(where(x == 0, 1, x)))


@internal
def normal_density(x: Tensor) -> Tensor:
    return exp(x * x * -0.5) * 0.3989422804014327


@internal
def silu_slope(x: Tensor) -> Tensor:
    gate = sigmoid(x)
    return gate * (x * (1 - gate) + 1)


@internal
def mish_slope(x: Tensor) -> Tensor:
    gate = tanh(softplus(x, 1, 40))
    return gate + x * sigmoid(x) * (1 - gate * gate)


@internal
def gelu_slope(x: Tensor) -> Tensor:
    return normal_below(x) + x * normal_density(x)


@internal
def gelu_tanh_slope(x: Tensor) -> Tensor:
    gate = tanh((x + cube(x) * 0.044715) * 0.7978845608028654)
    return (gate + 1 + x * (1 - gate * gate) * (x * x * 0.134145 + 1) * 0.7978845608028654) * 0.5


@internal
def with_trailing(x: Tensor, count: int) -> Tensor:
    return x.view(x.size() + [1] * count)


@internal
def shared_among_extremes(grad: Tensor, self: Tensor, result: Tensor, count: int) -> Tensor:
    is_extreme = self == with_trailing(result, count)
    return with_trailing(grad / reduce_sum(is_extreme.to(grad.dtype), count), count) * is_extreme


# Avoids division, so that it is right for inputs that are zero.
@internal
def product_of_others(self: Tensor, count: int) -> Tensor:
    if count == 0 or self.numel() == 0:
        return ones_like(self)
    rows = self.flatten(self.dim() - count)
    one = ones_like(rows[..., :1])
    before = running_product(cat([one, rows[..., :-1]], -1), -1)
    after = reversed_product(cat([rows[..., 1:], one], -1))
    return (before * after).view(self.size())


@internal
def reversed_product(rows: Tensor) -> Tensor:
    return running_product(rows.flip([-1]), -1).flip([-1])


# Whether a dimension of `size` elements is repeated to match `other`. If that varies, it may be repeated once.
@internal
def is_broadcast_to(size: int, other: int) -> bool:
    if always_equals(other, 1) or always_equals(size, other):
        return False
    return size == 1


# Sums the product of `grad` and `other` over the dimensions along which an operand of this size was broadcast.
@internal
def contracted_for(size: List[int], grad: Tensor, other: Tensor) -> Tensor:
    aligned = other.view([1] * (grad.dim() - other.dim()) + other.size())
    padded = [1] * (grad.dim() - len(size)) + size
    dims = [
        dim
        for dim in range(grad.dim())
        if is_broadcast_to(padded[dim], grad.size(dim)) or is_broadcast_to(padded[dim], aligned.size(dim))
    ]
    if len(dims) == 0:
        return (grad * aligned).expand(padded).view(size)
    sums = contract(move_last(grad, dims), move_last(aligned, dims), len(dims))
    return with_dims(sums, dims, True).expand(padded).view(size)


@internal
def sums_from_end(x: Tensor, dim: int) -> Tensor:
    return running_sum(x.flip([dim]), dim).flip([dim])


# Along the last dimension, sums[k] = terms[k] + links[k] * sums[k + 1]. Each round doubles the span that is summed.
@internal
def linked_sums(terms: Tensor, links: Tensor) -> Tensor:
    sums = terms
    factors = links
    span = 1
    while span < terms.size(-1):
        sums = cat([sums[..., :-span] + factors * sums[..., span:], sums[..., -span:]], -1)
        factors = factors[..., :-span] * factors[..., span:]
        span *= 2
    return sums


# Along the last dimension. As in PyTorch, factors before the first zero are divided out of the products, and
# those after it get no gradient.
@internal
def divided_product_gradient(grad: Tensor, rows: Tensor, products: Tensor) -> Tensor:
    is_zero = rows == 0
    zeros_met = is_zero.cumsum(-1)
    is_before = zeros_met == 0
    divided = sums_from_end(only(is_before, grad * products), -1) / where(is_zero, 1, rows)
    onward = running_product(where((zeros_met == 1) & ~is_zero, rows, 1), -1) * only(zeros_met == 1, grad)
    at_zero = reduce_sum(onward, 1) * reduce_prod(where(is_before, rows, 1), 1)
    return where(is_before, divided, only(is_zero & (zeros_met == 1), at_zero.unsqueeze(-1)))


@internal
def running_product_gradient(grad: Tensor, self: Tensor, result: Tensor, dim: int) -> Tensor:
    if self.dim() == 0 or self.numel() == 0 or self.size(dim) == 1:
        return grad
    rows = self.transpose(dim, -1)
    gradient = divided_product_gradient(grad.transpose(dim, -1), rows, result.transpose(dim, -1))
    if is_recorded(self):
        # At a zero, only a formula without division has the right derivatives of its own.
        before = running_product(cat([ones_like(rows[..., :1]), rows[..., :-1]], -1), -1)
        exact = linked_sums(grad.transpose(dim, -1), rows[..., 1:]) * before
        gradient = where((rows == 0).any(), exact, gradient)
    return gradient.transpose(dim, -1)


@internal
def running_log_sum_gradient(grad: Tensor, self: Tensor, result: Tensor, dim: int) -> Tensor:
    if self.dim() == 0 or self.numel() == 0:
        return grad
    totals = result.transpose(dim, -1)
    links = unless(totals[..., 1:] == math.inf, path_share(totals[..., :-1], totals[..., 1:]))
    sums = linked_sums(grad.transpose(dim, -1), links)
    return sums.transpose(dim, -1) * exp(self - result)


# A scatter's source may be larger than its index, and the rest of it has no effect.
@internal
def gathered_for(size: List[int], grad: Tensor, dim: int, index: Tensor) -> Tensor:
    picked = gather_along(grad, dim, index)
    for axis in range(len(size)):
        picked = fitted_along(picked, axis, size)
    return picked


@internal
def share_of_ties(grad: Tensor, self: Tensor, dim: int, index: Tensor, src: Tensor, result: Tensor) -> Tensor:
    wins = src == gathered_for(src.size(), result, dim, index)
    return grad / scatter_sum((self == result).to(grad.dtype), dim, index, wins.to(grad.dtype))


# PyTorch divides the product by the target's element, which gives NaN if that is not finite.
@internal
def scattered_target_gradient(grad: Tensor, self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    factors = where(self == 0, 1, self.detach())
    return grad * scatter_prod(factors, dim, index, src) / factors


@internal
def scattered_factor_gradient(grad: Tensor, self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    is_zero = src == 0
    factors = where(is_zero, 1, src)
    # A single other zero stays in the product, where the next derivative needs it.
    others = [
        gathered_for(src.size(), scatter_sum(zeros_like(grad), dim, index, own), dim, index) - own
        for own in [is_zero.to(grad.dtype), only(is_zero, src)]
    ]
    rest = gathered_for(src.size(), grad * scatter_prod(self, dim, index, factors), dim, index)
    return rest / factors * where(others[0] == 0, 1, only(others[0] == 1, others[1]))


@internal
def overwritten_part(
    grad: Tensor, parent_stride: List[int], size: List[int], stride: List[int], offset: Optional[int]
) -> Tensor:
    whole = grad.new_zeros(grad.size())
    part = grad.clone(memory_format=torch.contiguous_format).as_strided(size, stride, offset)
    whole.as_strided(size, stride, offset).copy_(part)
    return whole.as_strided(grad.size(), parent_stride)


@internal
def embedding_gradient(
    grad: Tensor, size: List[int], indices: Tensor, padding_idx: int, by_frequency: bool
) -> Tensor:
    chosen = as_index(indices).flatten()
    rows = grad.reshape([chosen.numel(), size[1]])
    if padding_idx >= 0:
        rows = unless((chosen == padding_idx).unsqueeze(1), rows)
    if by_frequency:
        rows = rows / bin_totals(chosen, scalar_tensor(1, torch.int64), size[0]).index_select(
            0, chosen
        ).unsqueeze(1)
    return zeros(size, dtype=grad.dtype).index_add(0, chosen, rows)


@internal
def base_gradient(grad: Tensor, base: Tensor, exponent: Tensor) -> Tensor:
    return unless(exponent == 0, grad * (exponent * power(base, exponent - 1)))


@internal
def base_gradient(grad: Tensor, base: Tensor, exponent: Scalar) -> Tensor:
    if is_exactly(exponent, 0.0):
        return zeros_like(grad)
    return grad * ((base if is_exactly(exponent, 2.0) else base.pow(exponent - 1)) * exponent)


@internal
def exponent_gradient(grad: Tensor, base: Tensor, exponent: Tensor, result: Tensor) -> Tensor:
    is_positive = (
        (real_part(exponent) >= 0) & (imag_part(exponent) == 0) if exponent.is_complex() else exponent >= 0
    )
    return grad * unless((base == 0) & is_positive, result * base.to(grad.dtype).log())


@internal
def root_gradient(grad: Tensor, powers: Tensor, exponent: float, result: Tensor) -> Tensor:
    is_flat = (powers == 0) | (result == 0)
    return unless(is_flat, grad * exponent * result / where(is_flat, 1, powers))


@internal
def turning_gradient(grad: Tensor, self: Tensor, direction: Tensor) -> Tensor:
    if not self.is_complex():
        return zeros_like(grad)
    return (grad - direction * direction * grad.conj()) * (inverse_or_zero(self.abs()) * 0.5)


@internal
def angle_gradient(grad: Tensor, self: Tensor) -> Tensor:
    if not self.is_complex():
        return zeros_like(grad)
    return from_parts(-imag_part(self), real_part(self)) * (grad * inverse_or_zero(abs_squared(self)))


# The ratio of two numbers that are given as logarithms. 0 / 0 gives 0.
@internal
def path_share(path: Tensor, total: Tensor) -> Tensor:
    return exp(path - unless(total == float("-inf"), total))


@internal
def softmax_gradient(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    weights = widened(result)
    return (weights * (grad - (weights * grad).sum([dim], True))).to(grad.dtype)


@internal
def log_softmax_gradient(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    return (grad - widened(result).exp() * widened(grad).sum([dim], True)).to(grad.dtype)


# Cut, or padded with zeros, to have this size along one dimension.
@internal
def fitted_along(x: Tensor, dim: int, size: List[int]) -> Tensor:
    lacking = size[dim] - x.size(dim)
    if lacking <= 0:
        return x.narrow(dim, 0, size[dim])
    return constant_pad_nd(x.transpose(dim, -1), [0, lacking]).transpose(dim, -1)


# In a one-sided spectrum, each frequency also represents its mirror image, unless the two coincide.
@internal
def with_mirrors(half: Tensor, dim: int, length: int) -> Tensor:
    frequency = along(iota(half.size(dim)), wrap_dim(half, dim), half.dim())
    return where((frequency > 0) & (frequency * 2 < length), half * 2, half)
