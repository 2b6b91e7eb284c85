# PyTorch's stateless draws. A key is a seed and an offset, which counts blocks of four words.


@internal
def key_rows(key: Tensor) -> Tensor:
    if key.dtype != torch.uint64 or key.dim() == 0 or key.size(-1) != 2:
        raise RuntimeError(
            "a key must be uint64 with a last dimension of 2, but it is {}".format(describe(key))
        )
    return key.to(torch.int64).reshape([key.numel() // 2, 2])


# Keys broadcast over the leading dimensions, and each draws all that lies under it.
@internal
def draw_with_keys(size: List[int], key: Tensor, kind: ScalarType) -> Tensor:
    rows = key_rows(key)
    if key.dim() == 1:
        return draw(size, kind, int(rows[0, 0]), int(rows[0, 1]), 0)
    if key.dim() != len(size) + 1:
        raise RuntimeError("a batch of keys needs one dimension more than the result {}".format(size))
    lead = len(size)
    while lead > 0 and key.size(lead - 1) == 1:
        lead -= 1
    rows = key_rows(key.reshape(key.size()[:lead] + [2]).expand(size[:lead] + [2]))
    result = allocate_contiguous([rows.size(0)] + size[lead:], kind)
    for row in range(rows.size(0)):
        result[row].copy_(draw(size[lead:], kind, int(rows[row, 0]), int(rows[row, 1]), 0))
    return result.view(size)


# The key that each of `count` blocks makes, from `distance` blocks after each given key's offset.
@internal
def derived_keys(key: Tensor, distance: int, count: int) -> Tensor:
    rows = key_rows(key)
    words = allocate_contiguous([count, rows.size(0), 2, 2], torch.int64)
    for row in range(rows.size(0)):
        words.select(1, row).copy_(
            draw([count, 2, 2], torch.int32, int(rows[row, 0]), offset_after(int(rows[row, 1]), distance), 0)
        )
    joined = (words.select(3, 0) & 0xFFFFFFFF) | (words.select(3, 1) << 32)
    return joined.view([count] + key.size()).to(torch.uint64)


def _philox_key_split(key: Tensor, num_splits: int) -> Tensor:
    if num_splits < 1:
        raise RuntimeError("num_splits must be positive, but it is {}".format(num_splits))
    return derived_keys(key, 0, num_splits)


def _philox_key_fold_in(key: Tensor, data: int) -> Tensor:
    return derived_keys(key, data, 1)[0]


def _philox_key_fold_in(key: Tensor, data: Tensor) -> Tensor:
    if data.dtype != torch.uint64 or data.numel() != 1:
        raise RuntimeError("data must be a single uint64, but it is {}".format(describe(data)))
    return derived_keys(key, int(data.to(torch.int64)), 1)[0]


def _philox_uniform(self: Tensor, key: Tensor, low: float = 0.0, high: float = 1.0) -> Tensor:
    return empty_like(self).copy_(
        stretched(
            unit_of(draw_with_keys(self.size(), key, bits_for(self.dtype)), self.dtype), low, high, self.dtype
        )
    )


def _philox_normal(self: Tensor, key: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    return empty_like(self).copy_(draw_with_keys(self.size(), key, working_float(self.dtype)) * std + mean)
