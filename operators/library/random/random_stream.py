# Draws from the random stream. docs/random.md defines how they turn its words into numbers.

# Moves the generator past `count` words, and says where they start.
@internal
def reserve_words(count: int) -> Tuple[int, int]:
    seed, offset = generator_state()
    if count > 0:
        set_generator_state(seed, offset_after(offset, rounded_words(count)))
    return seed, offset


@internal
def rounded_words(count: int) -> int:
    return (count + 3) // 4 * 4


@internal
def words_for(size: List[int], dtype: ScalarType) -> int:
    count = 2 if dtype == torch.float64 or dtype == torch.int64 else 1
    for extent in size:
        if extent < 0:
            raise RuntimeError("a tensor cannot have the negative size in {}".format(size))
        count *= extent
    return count


@internal
def working_float(dtype: ScalarType) -> ScalarType:
    if (
        dtype != torch.float32
        and dtype != torch.float64
        and dtype != torch.float16
        and dtype != torch.bfloat16
    ):
        raise RuntimeError("this distribution needs a floating-point dtype")
    return torch.float64 if dtype == torch.float64 else torch.float32


@internal
def bits_for(dtype: ScalarType) -> ScalarType:
    return torch.int64 if working_float(dtype) == torch.float64 else torch.int32


# A multiple of 2^-digits in [0, 1), for the digits of `dtype`, in float32 or float64.
@internal
def unit_of(bits: Tensor, dtype: ScalarType) -> Tensor:
    digits = (
        53
        if dtype == torch.float64
        else 24
        if dtype == torch.float32
        else 11
        if dtype == torch.float16
        else 8
    )
    return (bits & ((1 << digits) - 1)).to(working_float(dtype)) * (1 / (1 << digits))


# The middle of one of 2^23 or 2^52 equal parts of (0, 1), so never 0 or 1.
@internal
def open_unit_of(bits: Tensor) -> Tensor:
    digits = 52 if bits.dtype == torch.int64 else 23
    return ((bits & ((1 << digits) - 1)).to(torch.float64 if digits == 52 else torch.float32) + 0.5) * (
        1 / (1 << digits)
    )


@internal
def next_draw(size: List[int], kind: ScalarType) -> Tensor:
    seed, offset = generator_state()
    # Drawn first, so that the generator stays where it is if there is no memory for the result.
    elements = draw(size, kind, seed, 0, offset)
    reserve_words(words_for(size, kind))
    return elements


@internal
def next_unit(size: List[int], dtype: ScalarType) -> Tensor:
    return unit_of(next_draw(size, bits_for(dtype)), dtype)


@internal
def next_open_unit(size: List[int], dtype: ScalarType) -> Tensor:
    return open_unit_of(next_draw(size, bits_for(dtype)))


@internal
def next_normal(size: List[int], dtype: ScalarType) -> Tensor:
    return next_draw(size, working_float(dtype))


def get_rng_state() -> Tensor:
    seed, offset = generator_state()
    return stack([scalar_tensor(seed, torch.int64), scalar_tensor(offset, torch.int64)])


def set_rng_state(state: Tensor) -> None:
    if state.size() != [2] or (state.dtype != torch.int64 and state.dtype != torch.uint64):
        raise RuntimeError(
            "the state must be the seed and the offset as int64[2], but it is {}".format(describe(state))
        )
    numbers = state.to(torch.int64)
    set_generator_state(int(numbers[0]), int(numbers[1]))


def manual_seed(seed: int) -> None:
    set_generator_state(seed, 0)


def philox_rand(
    size: List[int],
    seed: int,
    offset: int,
    stride: Optional[List[int]] = None,
    device: Optional[Device] = None,
    dtype: Optional[ScalarType] = None,
) -> Tuple[Tensor, Tensor]:
    if stride is not None:
        raise RuntimeError("stride must be None; philox_rand_like follows a tensor's strides")
    chosen = torch.float32 if dtype is None else dtype
    values = unit_of(draw(size, bits_for(chosen), seed, 0, offset), chosen).to(chosen)
    return values, scalar_tensor(rounded_words(words_for(size, chosen)), torch.int64)


def philox_rand(
    size: List[int],
    seed: Tensor,
    offset: Tensor,
    stride: Optional[List[int]] = None,
    device: Optional[Device] = None,
    dtype: Optional[ScalarType] = None,
) -> Tuple[Tensor, Tensor]:
    return philox_rand(size, int(seed.to(torch.int64)), int(offset.to(torch.int64)), stride, device, dtype)


def philox_rand_like(self: Tensor, seed: int, offset: int) -> Tensor:
    return empty_like(self).copy_(philox_rand(self.size(), seed, offset, None, None, self.dtype)[0])


def philox_rand_like(self: Tensor, seed: Tensor, offset: int) -> Tensor:
    return philox_rand_like(self, int(seed.to(torch.int64)), offset)


def philox_rand_like(self: Tensor, seed: Tensor, offset: Tensor) -> Tensor:
    return philox_rand_like(self, seed, int(offset.to(torch.int64)))


def philox_seed_like(self: Tensor) -> Tensor:
    return next_draw([], torch.int64)
