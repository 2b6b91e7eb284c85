# Padding. The amounts come in pairs, the last dimension's first, and a negative one crops.


@internal
def check_amounts(self: Tensor, amounts: List[int]) -> None:
    if len(amounts) % 2 != 0 or len(amounts) > 2 * self.dim():
        raise RuntimeError(
            "the padding {} must hold pairs for dimensions of {}".format(amounts, describe(self))
        )


@internal
def cropped(self: Tensor, amounts: List[int]) -> Tensor:
    result = self
    for pair in range(len(amounts) // 2):
        before = max(-amounts[2 * pair], 0)
        after = max(-amounts[2 * pair + 1], 0)
        if before > 0 or after > 0:
            result = result.narrow(-1 - pair, before, result.size(-1 - pair) - before - after)
    return result


# Whether padding by nothing would succeed, and give the strides of a clone.
@internal
def pads_like_clone(kept: Tensor, memory_format: MemoryFormat, value: Scalar) -> bool:
    return is_exactly(value, 0.0) and strides_like(kept, None) == strides_for(kept.size(), memory_format)


def constant_pad_nd(self: Tensor, pad: List[int], value: Scalar = 0) -> Tensor:
    check_amounts(self, pad)
    kept = cropped(self, pad)
    varies = not are_fixed(pad)
    if not (varies and pads_like_clone(kept, suggested_format(self), value)) and max(pad + [0]) == 0:
        return kept.clone()
    check_fits(value, self.dtype)
    sizes = self.size()
    for pair in range(len(pad) // 2):
        sizes[-1 - pair] = sizes[-1 - pair] + pad[2 * pair] + pad[2 * pair + 1]
    result = allocate(sizes, strides_for(sizes, suggested_format(self)), self.dtype)
    # A border whose width varies may be empty, so a view of it would need a guard.
    inside = result.fill_(value) if varies else result
    for pair in range(len(pad) // 2):
        dim = -1 - pair
        before = max(pad[2 * pair], 0)
        after = max(pad[2 * pair + 1], 0)
        if not varies and before > 0:
            inside.narrow(dim, 0, before).fill_(value)
        if not varies and after > 0:
            inside.narrow(dim, -after, after).fill_(value)
        inside = inside.narrow(dim, before, kept.size(dim))
    inside.copy_(kept)
    return result


# A view of what goes before or after `self` along one dimension.
@internal
def border(self: Tensor, dim: int, length: int, is_after: bool, mode: str) -> Tensor:
    size = self.size(dim)
    if mode == "replicate":
        sizes = self.size()
        sizes[dim] = length
        return self.narrow(dim, size - 1 if is_after else 0, 1).expand(sizes)
    if length > (size - 1 if mode == "reflect" else size):
        raise RuntimeError(
            "{} padding of {} is too wide for dimension {} of {}".format(mode, length, dim, describe(self))
        )
    if mode == "reflect":
        return reversed(self.narrow(dim, size - 1 - length if is_after else 1, length), [dim])
    return self.narrow(dim, 0 if is_after else size - length, length)


@internal
def padded_from_itself(self: Tensor, amounts: List[int], count: int, mode: str) -> Tensor:
    if len(amounts) != 2 * count or self.dim() - count < 1 or self.dim() - count > 2:
        raise RuntimeError(
            "{} padding {} must cover all but the first one or two dimensions of {}".format(
                mode, amounts, describe(self)
            )
        )
    is_circular = mode == "circular"
    if not is_circular and 0 in self.size()[-count - 1 :]:
        raise RuntimeError("in {} padding, only the batch of {} may be empty".format(mode, describe(self)))
    memory_format = torch.contiguous_format if is_circular else suggested_format(self)
    # Circular padding wraps what is left after cropping; the other modes see the whole input.
    result = cropped(self, amounts) if is_circular else self
    for pair in range(count):
        dim = self.dim() - 1 - pair
        parts = [result]
        if amounts[2 * pair] > 0:
            parts.insert(0, border(result, dim, amounts[2 * pair], False, mode))
        if amounts[2 * pair + 1] > 0:
            parts.append(border(result, dim, amounts[2 * pair + 1], True, mode))
        result = joined(parts, dim, self.dtype, memory_format)
    if is_circular or min(amounts) >= 0:
        return result
    return cropped(result, amounts).clone(memory_format=memory_format)


def pad(self: Tensor, pad: List[int], mode: str = "constant", value: Optional[float] = None) -> Tensor:
    fill = 0.0 if value is None else value
    if mode == "constant":
        return torch.constant_pad_nd(self, pad, fill)
    assert mode in ["reflect", "replicate", "circular"], "pad: there is no mode '{}'".format(mode)
    assert fill == 0.0, "pad: the mode '{}' takes no value".format(mode)
    return padded_from_itself(self, pad, max(len(pad) // 2, 1), mode)


def _pad_circular(self: Tensor, pad: List[int]) -> Tensor:
    return torch.pad(self, pad, "circular")


def _pad_enum(self: Tensor, pad: List[int], mode: int, value: Optional[float] = None) -> Tensor:
    return torch.pad(self, pad, ["reflect", "replicate", "circular", "constant"][mode], value)


def reflection_pad1d(self: Tensor, padding: BroadcastingList2[int]) -> Tensor:
    return padded_from_itself(self, padding, 1, "reflect")


def reflection_pad2d(self: Tensor, padding: List[int]) -> Tensor:
    return padded_from_itself(self, padding, 2, "reflect")


def reflection_pad3d(self: Tensor, padding: List[int]) -> Tensor:
    return padded_from_itself(self, padding, 3, "reflect")


def replication_pad1d(self: Tensor, padding: BroadcastingList2[int]) -> Tensor:
    return padded_from_itself(self, padding, 1, "replicate")


def replication_pad2d(self: Tensor, padding: List[int]) -> Tensor:
    return padded_from_itself(self, padding, 2, "replicate")


def replication_pad3d(self: Tensor, padding: List[int]) -> Tensor:
    return padded_from_itself(self, padding, 3, "replicate")
