// Every way of reading or writing by index, over one gather and a few scatters.

#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

constexpr std::string_view script = R"py(
@internal
def as_index(index: Tensor) -> Tensor:
    if index.dtype != torch.int64 and index.dtype != torch.int32 and index.numel() > 0:
        raise IndexError("indices must be int64 or int32, but got {}".format(describe(index)))
    return index.to(torch.int64)

def gather(self: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if index.numel() == 0:
        return self.new_empty(index.size())
    return gather_along(torch.atleast_1d(self), dim, torch.atleast_1d(as_index(index))).view(index.size())

# A vector of indices into one dimension, repeated over the other dimensions of `self`.
@internal
def spread_over(self: Tensor, dim: int, index: Tensor) -> Tensor:
    assert index.dim() <= 1, "the index must be a vector, but is {}".format(describe(index))
    if self.dim() == 0:
        return index.view([])
    sizes = self.size()
    sizes[dim] = index.numel()
    return along(as_index(index), dim, self.dim()).expand(sizes)

def index_select(self: Tensor, dim: int, index: Tensor) -> Tensor:
    return self.gather(dim, spread_over(self, wrap_dim(self, dim), index))

def embedding(weight: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False,
              sparse: bool = False) -> Tensor:
    assert weight.dim() == 2, "an embedding's weight must be a matrix, but is {}".format(describe(weight))
    return weight.index_select(0, indices.flatten()).view(indices.size() + [weight.size(1)])

def take(self: Tensor, index: Tensor) -> Tensor:
    return self.flatten().index_select(0, wrap_indices(as_index(index), self.numel()).flatten()).view(index.size())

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

@internal
def scattered(self: Tensor, dim: int, index: Tensor, src: Tensor, how: str) -> Tensor:
    if index.numel() == 0:
        return self.clone(memory_format=torch.contiguous_format)
    base = torch.atleast_1d(self)
    places = torch.atleast_1d(as_index(index))
    values = torch.atleast_1d(src)
    if how == "copy":
        result = scatter_copy(base, dim, places, values)
    elif how == "sum" or how == "add":
        result = scatter_sum(base, dim, places, values)
    elif how == "prod" or how == "multiply":
        result = scatter_prod(base, dim, places, values)
    elif how == "amax" or how == "max":
        result = scatter_max(base, dim, places, values)
    elif how == "amin" or how == "min":
        result = scatter_min(base, dim, places, values)
    else:
        raise ValueError("there is no reduction '{}'; use sum, prod, mean, amax or amin".format(how))
    return result.view(self.size())

def scatter(self: Tensor, dim: int, index: Tensor, src: Tensor, *, reduce: str = "copy") -> Tensor:
    return scattered(self, dim, index, src, reduce)

def scatter(self: Tensor, dim: int, index: Tensor, value: Scalar, *, reduce: str = "copy") -> Tensor:
    return scattered(self, dim, index, scalar_tensor(value, self.dtype).expand(index.size()), reduce)

def scatter_add(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scattered(self, dim, index, src, "sum")

def scatter_reduce(self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *,
                   include_self: bool = True) -> Tensor:
    base = self
    if not include_self:
        # Any one of an element's own values is as good as the identity of a maximum or minimum.
        if reduce == "sum" or reduce == "mean" or reduce == "prod":
            base = self.scatter(dim, index, int(reduce == "prod"))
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
        raise RuntimeError("{} indices into dimension {} of {} need a source of shape {}, but got {}".format(
            index.numel(), dim, describe(self), places.size(), describe(source)))
    return places

def index_add(self: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1) -> Tensor:
    terms = source if alpha == 1 else source * scalar_tensor(alpha, source.dtype)
    return scattered(self, dim, places_for(self, dim, index, source), terms, "sum")

def index_copy(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return scattered(self, dim, places_for(self, dim, index, source), source, "copy")

def index_reduce(self: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *,
                 include_self: bool = True) -> Tensor:
    places = places_for(self, dim, index, source)
    return self.scatter_reduce(dim, places, source, reduce, include_self=include_self)

def index_fill(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    assert value.dim() == 0, "index_fill needs a single value, but got {}".format(describe(value))
    base = torch.atleast_1d(self)
    places = spread_over(base, wrap_dim(self, dim), wrap_indices(as_index(index), base.size(dim)))
    return laid_out_like(self.scatter(dim, places, value.to(self.dtype).expand(places.size())), self)

def index_fill(self: Tensor, dim: int, index: Tensor, value: Scalar) -> Tensor:
    return self.index_fill(dim, index, scalar_tensor(value, self.dtype))

@internal
def is_mask(index: Tensor) -> bool:
    return index.dtype == torch.bool or index.dtype == torch.uint8

@internal
def check_mask(self: Tensor, dim: int, mask: Tensor) -> None:
    if mask.dim() == 0:
        raise NotImplementedError("indexing with a mask that has no dimensions is not supported")
    if self.size()[dim:dim + mask.dim()] != mask.size():
        raise IndexError("the mask {} does not fit {} at dimension {}".format(describe(mask), describe(self), dim))

# The indexed dimensions, and row-major positions within those, in the indices' broadcast shape.
@internal
def flat_positions(self: Tensor, indices: List[Optional[Tensor]]) -> Tuple[List[int], Tensor]:
    dims: List[int] = []
    positions: List[Tensor] = []
    dim = 0
    for index in indices:
        assert dim < self.dim(), "too many indices for {}".format(describe(self))
        covered = 1
        if index is not None:
            if is_mask(index):
                check_mask(self, dim, index)
                covered = index.dim()
                found = index.flatten().nonzero().squeeze(1)
            else:
                found = wrap_indices(as_index(index), self.size(dim))
            if len(positions) > 0:
                found = positions[-1] * product_of(self.size()[dim:dim + covered]) + found
            positions.append(found)
            dims += [dim + step for step in range(covered)]
        dim += covered
    assert len(positions) > 0, "at least one index must be a tensor"
    return dims, positions[-1]

# Indexed dimensions stay where they are if they are neighbours, and otherwise go to the front.
@internal
def side_by_side(self: Tensor, dims: List[int]) -> Tuple[Tensor, int]:
    if dims[-1] - dims[0] == len(dims) - 1:
        return self, dims[0]
    return self.movedim(dims, [place for place in range(len(dims))]), 0

def index(self: Tensor, indices: List[Optional[Tensor]]) -> Tensor:
    dims, positions = flat_positions(self, indices)
    source, at = side_by_side(self, dims)
    picked = source.flatten(at, at + len(dims) - 1).index_select(at, positions.flatten())
    result = picked.view(picked.size()[:at] + positions.size() + picked.size()[at + 1:])
    if self.is_contiguous() or result.numel() == 0:
        return result
    # The dimensions that were not indexed keep their order in memory.
    for dim in dims:
        source = source.select(at, 0)
    for dim in range(positions.dim()):
        source = source.unsqueeze(at)
    return laid_out_like(result, source.expand(result.size()))

@internal
def put_at_positions(self: Tensor, indices: List[Optional[Tensor]], values: Tensor, how: str) -> Tensor:
    dims, positions = flat_positions(self, indices)
    target, at = side_by_side(self, dims)
    flat = target.flatten(at, at + len(dims) - 1)
    places = spread_over(flat, at, positions.flatten())
    sizes = flat.size()[:at] + positions.size() + flat.size()[at + 1:]
    source = values
    for extra in range(values.dim() - len(sizes)):
        source = source.squeeze(0)
    target.copy_(scattered(flat, at, places, source.expand(sizes).reshape(places.size()), how).view(target.size()))
    return self

def index_put_(self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool = False) -> Tensor:
    # One value under one mask needs no positions, whose number would depend on the data.
    if len(indices) == 1 and values.numel() == 1 and not accumulate:
        mask = indices[0]
        if mask is not None:
            if is_mask(mask):
                check_mask(self, 0, mask)
                chosen = mask.to(torch.bool).view(mask.size() + [1] * (self.dim() - mask.dim()))
                return self.copy_(torch.where(chosen, values.view([]).to(self.dtype), self))
    return put_at_positions(self, indices, values, "sum" if accumulate else "copy")

def index_put(self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool = False) -> Tensor:
    return self.clone().index_put_(indices, values, accumulate)

# Older files give their indices as a plain list of tensors.
@internal
def as_optionals(tensors: List[Tensor]) -> List[Optional[Tensor]]:
    optionals: List[Optional[Tensor]] = []
    for tensor in tensors:
        optionals.append(tensor)
    return optionals

def index(self: Tensor, indices: List[Tensor]) -> Tensor:
    return torch.index(self, as_optionals(indices))

def index_put_(self: Tensor, indices: List[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return self.index_put_(as_optionals(indices), values, accumulate)

def index_put(self: Tensor, indices: List[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return self.index_put(as_optionals(indices), values, accumulate)

def masked_select(self: Tensor, mask: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "masked_select needs a bool mask, but got {}".format(describe(mask))
    pair = torch.broadcast_tensors([self, mask])
    return torch.index(pair[0].flatten(), [pair[1].flatten()])

def masked_scatter(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "masked_scatter needs a bool mask, but got {}".format(describe(mask))
    pair = torch.broadcast_tensors([self, mask])
    places = pair[1].flatten().nonzero().squeeze(1)
    return pair[0].flatten().scatter(0, places, source.flatten()).view(pair[0].size())

def argwhere(self: Tensor) -> Tensor:
    return self.nonzero()

def nonzero_numpy(self: Tensor) -> List[Tensor]:
    return torch.atleast_1d(self).nonzero().unbind(1)

def where(condition: Tensor) -> List[Tensor]:
    return torch.nonzero_numpy(condition)

def repeat_interleave(self: Tensor, repeats: int, dim: Optional[int] = None, *,
                      output_size: Optional[int] = None) -> Tensor:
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

def repeat_interleave(self: Tensor, repeats: Tensor, dim: Optional[int] = None, *,
                      output_size: Optional[int] = None) -> Tensor:
    source = self.flatten() if dim is None else self
    at = 0 if dim is None else dim
    return source.index_select(at, torch.repeat_interleave(repeats.expand([source.size(at)])))
)py";

}  // namespace

void declare_indexing(Declarations& declarations) { declarations.script("indexing.py", script); }

}  // namespace rushlight::core
