# Running sums, products and extremes along one dimension.


def cumsum(self: Tensor, dim: int, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return running_sum(self.to(total_dtype(self, dtype)), dim)


def cumprod(self: Tensor, dim: int, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return running_product(self.to(total_dtype(self, dtype)), dim)


def logcumsumexp(self: Tensor, dim: int) -> Tensor:
    check_floating(self, "logcumsumexp")
    return running_log_sum(self, dim)


# Each running extreme with the last place where it was met.
@internal
def located_running(self: Tensor, dim: int, extremes: Tensor) -> Tuple[Tensor, Tensor]:
    if self.numel() == 0:
        return self.clone(), iota(0).view(self.size())
    places = along(iota(length_along(self, dim)), wrap_dim(self, dim), self.dim())
    latest = running_max(torch.where((self == extremes) | self.isnan(), places, 0), dim)
    return self.gather(dim, latest), latest


def cummax(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    return located_running(self, dim, running_max(self, dim))


def cummin(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    return located_running(self, dim, running_min(self, dim))
