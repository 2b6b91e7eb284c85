# The in-place forms of indexing.py. Derived ones would copy the whole tensor twice.


# Whether scatter_in_place touches only the elements that it writes.
@internal
def writes_sparsely(self: Tensor, src: Tensor, how: str) -> bool:
    return scatters_in_place(self, src, how) or (
        src.dtype == self.dtype and scatters_in_place(self, src, "copy")
    )


@internal
def scatter_in_place(self: Tensor, dim: int, index: Tensor, src: Tensor, how: str) -> Tensor:
    if index.numel() == 0 and not is_recorded(self) and not is_recorded(src):
        return self
    if index.numel() == 0 or not writes_sparsely(self, src, how):
        return self.copy_(scattered(self, dim, index, src, how))
    base = torch.atleast_1d(self)
    places = torch.atleast_1d(as_index(index))
    values = torch.atleast_1d(src)
    if scatters_in_place(self, src, how):
        scatter_into(base, values, places, dim, how)
        return self
    # Narrow dtypes are combined in a wider one, and rounded once. Only the totals that are read get written.
    totals = base.new_empty(base.size(), dtype=torch.float32 if base.is_floating_point() else torch.int64)
    scatter_into(totals, base.gather(dim, places).to(totals.dtype), places, dim, "copy")
    scatter_into(totals, values.to(totals.dtype), places, dim, how)
    scatter_into(base, totals.gather(dim, places).to(base.dtype), places, dim, "copy")
    return self


def scatter_(self: Tensor, dim: int, index: Tensor, src: Tensor, *, reduce: str = "copy") -> Tensor:
    return scatter_in_place(self, dim, index, src, reduce)


def scatter_(self: Tensor, dim: int, index: Tensor, value: Scalar, *, reduce: str = "copy") -> Tensor:
    return scatter_in_place(self, dim, index, value_for_each(index, value, self.dtype), reduce)


def scatter_add_(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_in_place(self, dim, index, src, "sum")


def scatter_reduce_(
    self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    how = "sum" if reduce == "mean" else reduce
    if index.numel() == 0 or not writes_sparsely(self, src, how):
        return assign(self, self.scatter_reduce(dim, index, src, reduce, include_self=include_self))
    terms = src
    if not include_self:
        # `src` may be a view of `self`. Writing it first also raises any error before something has changed.
        terms = src.clone()
        self.scatter_(dim, index, terms)
        if how == "sum" or how == "prod":
            self.scatter_(dim, index, int(how == "prod"))
    scatter_in_place(self, dim, index, terms, how)
    if reduce != "mean":
        return self
    # Only the counts that are read get written.
    counts = self.new_empty(self.size(), dtype=torch.int64).scatter_(dim, index, int(include_self))
    count = counts.scatter_(dim, index, 1, reduce="sum").gather(dim, index)
    total = self.gather(dim, index)
    mean = total / count if self.is_floating_point() else torch.floor_divide(total, count)
    return self.scatter_(dim, index, mean.to(self.dtype))


def index_add_(self: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1) -> Tensor:
    terms = scaled_terms(source, alpha)
    return scatter_in_place(self, dim, places_for(self, dim, index, source), terms, "sum")


def index_copy_(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return scatter_in_place(self, dim, places_for(self, dim, index, source), source, "copy")


def index_reduce_(
    self: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    places = places_for(self, dim, index, source)
    return self.scatter_reduce_(dim, places, source, reduce, include_self=include_self)


def index_fill_(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    if is_recorded(value):
        return assign(self, self.index_fill(dim, index, value))
    places = places_to_fill(self, dim, index, value)
    return self.scatter_(dim, places, value.to(self.dtype).expand(places.size()))


def index_fill_(self: Tensor, dim: int, index: Tensor, value: Scalar) -> Tensor:
    check_fits(value, self.dtype)
    return self.index_fill_(dim, index, scalar_tensor(value, self.dtype))
