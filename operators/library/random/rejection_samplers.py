# The words are reserved last, so that a refused parameter leaves the generator where it was.


def poisson(self: Tensor, generator: None = None) -> Tensor:
    check_floating(self, "poisson")
    seed, offset = generator_state()
    counts = draw_poisson(self, seed, offset)
    reserve_words(4 * self.numel())
    return counts


@internal
def next_gamma(shapes: Tensor) -> Tensor:
    check_floating(shapes, "the gamma distribution")
    seed, offset = generator_state()
    values = draw_gamma(shapes.to(torch.float64), seed, offset)
    reserve_words(4 * shapes.numel())
    return values.clamp_min(2.2250738585072014e-308)


def _standard_gamma(self: Tensor, generator: None = None) -> Tensor:
    return store_finite(self, next_gamma(self), True)


def _sample_dirichlet(self: Tensor, generator: None = None) -> Tensor:
    values = next_gamma(self)
    # A running sum adds in one order, so every tier gives the same bits.
    totals = cumsum(values, -1)[..., -1:]
    below_one = 1 - 1 / largest_whole(self.dtype)
    return store_finite(self, (values / totals).clamp_max(below_one), True)
