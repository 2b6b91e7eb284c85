# Reading and writing by index, over one gather and a few scatters.


@internal
def as_index(index: Tensor) -> Tensor:
    if index.dtype != torch.int64 and index.dtype != torch.int32 and index.numel() > 0:
        raise IndexError("indices must be int64 or int32, but got {}".format(describe(index)))
    return index.to(torch.int64)


def gather(self: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if index.numel() == 0:
        return tied_to(self.new_empty(index.size()), self)
    return gather_along(torch.atleast_1d(self), dim, torch.atleast_1d(as_index(index))).view(index.size())


# A vector of indices into one dimension, repeated over the other dimensions of `self`.
@internal
def spread_over(self: Tensor, dim: int, index: Tensor) -> Tensor:
    assert index.dim() <= 1, "the index must be a vector, but is {}".format(describe(index))
    if self.dim() == 0:
        return index.view([])
    sizes = self.size()
    sizes[dim] = index.numel()
    return spread(along(as_index(index), dim, self.dim()), sizes)


def index_select(self: Tensor, dim: int, index: Tensor) -> Tensor:
    return self.gather(dim, spread_over(self, wrap_dim(self, dim), index))


def take(self: Tensor, index: Tensor) -> Tensor:
    return (
        self.flatten()
        .index_select(0, wrap_indices(as_index(index), self.numel()).flatten())
        .view(index.size())
    )


def put(self: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    assert index.numel() == source.numel(), "put: {} and {} differ in length".format(
        describe(index), describe(source)
    )
    places = wrap_indices(as_index(index), self.numel()).flatten()
    result = scattered(self.flatten(), 0, places, source.flatten(), "sum" if accumulate else "copy")
    return laid_out_like(result.view(self.size()), self)


def take_along_dim(self: Tensor, indices: Tensor, dim: Optional[int] = None) -> Tensor:
    if dim is None:
        return self.flatten().gather(0, indices.flatten())
    sizes = self.size()
    sizes[dim] = indices.size(dim)
    sizes = torch._infer_size(sizes, indices.size())
    index = wrap_indices(as_index(indices), self.size(dim)).expand(sizes)
    sizes[dim] = self.size(dim)
    return self.expand(sizes).gather(dim, index)


def one_hot(self: Tensor, num_classes: int = -1) -> Tensor:
    assert self.dtype == torch.int64, "one_hot needs int64 classes, but got {}".format(describe(self))
    count = int(self.max()) + 1 if num_classes == -1 else num_classes
    return self.new_zeros(self.size() + [count]).scatter(-1, self.unsqueeze(-1), 1)


# rl::scatter_into has no derivative, and leaves some dtypes to the scatters that make a new tensor. An unknown
# reduction raises an error here.
@internal
def scatters_in_place(self: Tensor, src: Tensor, how: str) -> bool:
    return can_scatter_into(self, how) and not is_recorded(self) and not is_recorded(src)


@internal
def scattered(self: Tensor, dim: int, index: Tensor, src: Tensor, how: str) -> Tensor:
    if index.numel() == 0:
        return tied_to(self.clone(memory_format=torch.contiguous_format), src)
    base = torch.atleast_1d(self)
    places = torch.atleast_1d(as_index(index))
    values = torch.atleast_1d(src)
    # The compiler drops this clone if nothing needs the old elements.
    if scatters_in_place(base, values, how):
        result = scatter_into(base.clone(memory_format=torch.contiguous_format), values, places, dim, how)
    elif how == "copy":
        result = scatter_copy(base, dim, places, values)
    elif how == "sum" or how == "add":
        result = scatter_sum(base, dim, places, values)
    elif how == "prod" or how == "multiply":
        result = scatter_prod(base, dim, places, values)
    elif how == "amax" or how == "max":
        result = scatter_max(base, dim, places, values)
    else:
        result = scatter_min(base, dim, places, values)
    return result.view(self.size())


def scatter(self: Tensor, dim: int, index: Tensor, src: Tensor, *, reduce: str = "copy") -> Tensor:
    return scattered(self, dim, index, src, reduce)


def scatter(self: Tensor, dim: int, index: Tensor, value: Scalar, *, reduce: str = "copy") -> Tensor:
    return scattered(self, dim, index, value_for_each(index, value, self.dtype), reduce)


@internal
def value_for_each(index: Tensor, value: Scalar, dtype: ScalarType) -> Tensor:
    if index.numel() > 0:
        check_fits(value, dtype)
    return scalar_tensor(value, dtype).expand(index.size())


def scatter_add(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scattered(self, dim, index, src, "sum")


def scatter_reduce(
    self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    base = self
    if not include_self:
        # Any one of an element's own values is as good as the identity of a maximum or minimum.
        if reduce == "sum" or reduce == "mean" or reduce == "prod":
            base = self.scatter(dim, index, int(reduce == "prod"))
        elif is_recorded(src):
            # But that value would take a share of the gradient. In PyTorch, an excluded element takes one
            # only if it happens to equal the result.
            base = self.scatter(
                dim, index, float("-inf") if reduce == "amax" or reduce == "max" else float("inf")
            )
            extremes = scattered(base.detach(), dim, index, src.detach(), reduce)
            base = where((self == extremes) & (self != base), extremes, base)
        else:
            base = self.scatter(dim, index, src)
    if reduce != "mean":
        return scattered(base, dim, index, src, reduce)
    total = scattered(base, dim, index, src, "sum")
    start = torch.full_like(self, int(include_self), dtype=torch.int64)
    count = start.scatter(dim, index, 1, reduce="sum").clamp_min(1)
    return total / count if self.is_floating_point() else torch.floor_divide(total, count).to(self.dtype)


# The places in `self` of the elements of `source`, whose slices a vector of indices assigns.
@internal
def places_for(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    places = spread_over(torch.atleast_1d(self), wrap_dim(self, dim), index)
    if torch.atleast_1d(source).size() != places.size():
        raise RuntimeError(
            "{} indices into dimension {} of {} need a source of shape {}, but got {}".format(
                index.numel(), dim, describe(self), places.size(), describe(source)
            )
        )
    return places


@internal
def scaled_terms(source: Tensor, alpha: Scalar) -> Tensor:
    check_fits(alpha, source.dtype)
    return source if alpha == 1 else source * scalar_tensor(alpha, source.dtype)


def index_add(self: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1) -> Tensor:
    terms = scaled_terms(source, alpha)
    return scattered(self, dim, places_for(self, dim, index, source), terms, "sum")


def index_copy(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return scattered(self, dim, places_for(self, dim, index, source), source, "copy")


def index_reduce(
    self: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    places = places_for(self, dim, index, source)
    return self.scatter_reduce(dim, places, source, reduce, include_self=include_self)


@internal
def places_to_fill(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    assert value.dim() == 0, "index_fill needs a single value, but got {}".format(describe(value))
    check_element_fits(value, self.dtype)
    base = torch.atleast_1d(self)
    return spread_over(base, wrap_dim(self, dim), wrap_indices(as_index(index), base.size(dim)))


def index_fill(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    places = places_to_fill(self, dim, index, value)
    # An index that repeats must count once in the value's gradient.
    if is_recorded(value):
        is_filled = torch.zeros_like(self, dtype=torch.bool).scatter(dim, places, True)
        return laid_out_like(replace_where(self, is_filled, value), self)
    return laid_out_like(self.scatter(dim, places, value.to(self.dtype).expand(places.size())), self)


def index_fill(self: Tensor, dim: int, index: Tensor, value: Scalar) -> Tensor:
    check_fits(value, self.dtype)
    return self.index_fill(dim, index, scalar_tensor(value, self.dtype))


def masked_select(self: Tensor, mask: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "masked_select needs a bool mask, but got {}".format(describe(mask))
    pair = torch.broadcast_tensors([self, mask])
    return torch.index(pair[0].flatten(), [pair[1].flatten()])


def masked_scatter(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "masked_scatter needs a bool mask, but got {}".format(describe(mask))
    pair = torch.broadcast_tensors([self, mask])
    places = pair[1].flatten().nonzero().squeeze(1)
    return pair[0].flatten().scatter(0, places, source.flatten()).view(pair[0].size())


# Each dimension's coordinates lie together, as in PyTorch.
def nonzero(self: Tensor) -> Tensor:
    mask = self.to(torch.bool)
    return true_positions(mask, int(count_true(mask))).t()


def argwhere(self: Tensor) -> Tensor:
    return self.nonzero()


def nonzero_static(self: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    assert size >= 0, "nonzero_static: the size must not be negative, but is {}".format(size)
    # The count of nonzero elements reaches k + 1 where the k-th of them lies.
    places = torch.searchsorted(self.flatten().to(torch.bool).cumsum(0), iota(size), right=True).unsqueeze(1)
    result = places.new_empty([size, self.dim()])
    rest = places
    for dim in range(self.dim() - 1, -1, -1):
        result.narrow(1, dim, 1).copy_(
            torch.where(places < self.numel(), rest % max(self.size(dim), 1), fill_value)
        )
        rest = rest // max(self.size(dim), 1)
    return result


def nonzero_numpy(self: Tensor) -> List[Tensor]:
    return torch.atleast_1d(self).nonzero().unbind(1)


def where(condition: Tensor) -> List[Tensor]:
    return torch.nonzero_numpy(condition)


def repeat_interleave(
    self: Tensor, repeats: int, dim: Optional[int] = None, *, output_size: Optional[int] = None
) -> Tensor:
    source = self.flatten() if dim is None else self
    at = 0 if dim is None else wrap_dim(self, dim)
    sizes = source.size()
    sizes.insert(at + 1, repeats)
    return self.new_empty(sizes).copy_(source.unsqueeze(at + 1)).flatten(at, at + 1)


def repeat_interleave(repeats: Tensor, *, output_size: Optional[int] = None) -> Tensor:
    if repeats.dim() != 1 or bool(torch.any(repeats < 0)):
        raise RuntimeError("the repeats must be a vector without negative counts, but got {}".format(repeats))
    ends = as_index(repeats).cumsum(0)
    total = int(repeats.sum())
    # Each end that has been passed moves the result on by one.
    return ends.new_zeros([total + 1]).scatter(0, ends, 1, reduce="sum")[:total].cumsum(0).to(repeats.dtype)


def repeat_interleave(
    self: Tensor, repeats: Tensor, dim: Optional[int] = None, *, output_size: Optional[int] = None
) -> Tensor:
    source = self.flatten() if dim is None else self
    at = 0 if dim is None else dim
    return source.index_select(at, torch.repeat_interleave(repeats.expand([source.size(at)])))
