# Cutting a tensor into views, by NumPy's rules.


def tensor_split(self: Tensor, sections: int, dim: int = 0) -> List[Tensor]:
    assert sections > 0, "tensor_split: the number of sections must be positive, but is {}".format(sections)
    if not is_fixed(self.size(dim)):
        return self.split(
            [(self.size(dim) + sections - 1 - part) // sections for part in range(sections)], dim
        )
    longer = self.size(dim) % sections
    length = self.size(dim) // sections
    return self.split([length + 1] * longer + [length] * (sections - longer), dim)


def tensor_split(self: Tensor, indices: List[int], dim: int = 0) -> List[Tensor]:
    bounds = [0] + indices + [self.size(dim)]
    return [self.slice(dim, bounds[part], bounds[part + 1]) for part in range(len(indices) + 1)]


def tensor_split(self: Tensor, tensor_indices_or_sections: Tensor, dim: int = 0) -> List[Tensor]:
    cuts = tensor_indices_or_sections
    assert cuts.dtype == torch.int64, "tensor_split needs int64 cuts, but got {}".format(describe(cuts))
    if cuts.dim() == 0:
        return self.tensor_split(int(cuts), dim)
    return self.tensor_split([int(cut) for cut in cuts.unbind(0)], dim)


@internal
def equal_sections(self: Tensor, sections: int, dim: int) -> List[Tensor]:
    if sections <= 0 or self.size(dim) % sections != 0:
        raise RuntimeError(
            "dimension {} of {} does not split into {} equal sections".format(dim, describe(self), sections)
        )
    return self.tensor_split(sections, dim)


def hsplit(self: Tensor, sections: int) -> List[Tensor]:
    return equal_sections(self, sections, 0 if self.dim() == 1 else 1)


def hsplit(self: Tensor, indices: List[int]) -> List[Tensor]:
    return self.tensor_split(indices, 0 if self.dim() == 1 else 1)


@internal
def with_rows(self: Tensor) -> Tensor:
    assert self.dim() >= 2, "vsplit needs two dimensions, but got {}".format(describe(self))
    return self


def vsplit(self: Tensor, sections: int) -> List[Tensor]:
    return equal_sections(with_rows(self), sections, 0)


def vsplit(self: Tensor, indices: List[int]) -> List[Tensor]:
    return with_rows(self).tensor_split(indices, 0)


def dsplit(self: Tensor, sections: int) -> List[Tensor]:
    return equal_sections(self, sections, 2)


def dsplit(self: Tensor, indices: List[int]) -> List[Tensor]:
    return self.tensor_split(indices, 2)


def unsafe_split_with_sizes(self: Tensor, split_sizes: List[int], dim: int = 0) -> List[Tensor]:
    return self.split_with_sizes(split_sizes, dim)
