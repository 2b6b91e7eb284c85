# Sequences of unequal lengths. Packed data is ordered by time step, with the longest sequence first in each,
# and `batch_sizes` counts the sequences that reach each step.

# The sequences as [step, sequence, ...], and which of those cells they reach.
@internal
def unpacked(data: Tensor, batch_sizes: Tensor, count: int, padding: Scalar) -> Tuple[Tensor, Tensor]:
    if batch_sizes.dim() != 1 or batch_sizes.dtype != torch.int64 or batch_sizes.numel() == 0:
        raise RuntimeError(
            "the batch sizes must be an int64 vector that is not empty, but are {}".format(
                describe(batch_sizes)
            )
        )
    is_active = iota(count) < batch_sizes.unsqueeze(1)
    rows = torch.where(is_active, (batch_sizes.cumsum(0) - batch_sizes).unsqueeze(1) + iota(count), 0)
    padded = data.index_select(0, rows.flatten()).unflatten(0, rows.size())
    return padded.masked_fill(
        is_active.logical_not().view(rows.size() + [1] * (data.dim() - 1)), padding
    ), is_active


@internal
def repacked(padded: Tensor, batch_sizes: Tensor, total: int) -> Tensor:
    steps, sequences = cells_by_row(torch.zeros_like(batch_sizes), batch_sizes, total, None).unbind(0)
    return torch.index(padded, [steps, sequences]).contiguous()


def _pack_padded_sequence(input: Tensor, lengths: Tensor, batch_first: bool) -> Tuple[Tensor, Tensor]:
    padded = input.transpose(0, 1) if batch_first else input
    if lengths.size() != [padded.size(1)] or lengths.dtype != torch.int64 or input.numel() == 0:
        raise RuntimeError(
            "{} needs an int64 length for each sequence, but got {}".format(
                describe(input), describe(lengths)
            )
        )
    check_all(
        (lengths > 0) & (lengths <= padded.size(0)), "each length must lie between 1 and the number of steps"
    )
    check_all(
        lengths.diff() <= 0,
        "the lengths must be sorted in decreasing order; pass enforce_sorted=False to have that done",
    )
    batch_sizes = (iota(int(lengths[0])).unsqueeze(1) < lengths).sum([1])
    return repacked(padded, batch_sizes, int(lengths.sum())), batch_sizes


def _pad_packed_sequence(
    data: Tensor, batch_sizes: Tensor, batch_first: bool, padding_value: Scalar, total_length: int
) -> Tuple[Tensor, Tensor]:
    extra = total_length - batch_sizes.numel() if total_length > 0 else 0
    assert extra >= 0, "total_length is {}, but the longest sequence has {} steps".format(
        total_length, batch_sizes.numel()
    )
    padded, is_active = unpacked(
        data, torch.constant_pad_nd(batch_sizes, [0, extra]), int(batch_sizes[0]), padding_value
    )
    return padded.transpose(0, 1) if batch_first else padded, is_active.sum([0])


def _pack_sequence(
    output: Tensor, batch_sizes: Tensor, sorted_indices: Optional[Tensor], unsorted_indices: Optional[Tensor]
) -> Tuple[Tensor, Tensor, Optional[Tensor], Optional[Tensor]]:
    return output, batch_sizes, sorted_indices, unsorted_indices


def pad_sequence(
    sequences: List[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    assert len(sequences) > 0, "pad_sequence needs at least one sequence"
    assert padding_side in ["left", "right"], "the padding side is 'left' or 'right', not '{}'".format(
        padding_side
    )
    longest = max([sequence.size(0) for sequence in sequences])
    leading = [len(sequences), longest] if batch_first else [longest, len(sequences)]
    result = sequences[0].new_full(leading + sequences[0].size()[1:], padding_value)
    for place, sequence in enumerate(sequences):
        start = longest - sequence.size(0) if padding_side == "left" else 0
        result.select(0 if batch_first else 1, place).narrow(0, start, sequence.size(0)).copy_(sequence)
    return result
