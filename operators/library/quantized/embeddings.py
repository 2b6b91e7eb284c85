# Quantized embeddings, whose rows each have a scale and a zero point. Only the rows that are read become floats.


@quantized
def embedding_bag_prepack(weight: Tensor) -> QuantizedTable:
    if (
        weight.dim() != 2
        or not is_per_channel(weight)
        or weight.dtype != torch.quint8
        or weight.q_per_channel_axis() != 0
    ):
        raise RuntimeError("the table must be a quint8 or quint4x2 matrix with a scale for each row")
    return QuantizedTable(integers_of(weight), part_of(weight, 0).float(), part_of(weight, 1).float())


@quantized
def embedding_bag_unpack(W_prepack: QuantizedTable) -> Tensor:
    return as_quantized_per_channel(W_prepack.elements.clone(), W_prepack.scales, W_prepack.zero_points, 0)


@internal
def restore_table(
    version: int, tensors: List[Tensor], floats: List[float], ints: List[int]
) -> QuantizedTable:
    if version != 1 or len(tensors) != 1:
        raise RuntimeError("it needs version 1 and one table")
    return ops.quantized.embedding_bag_prepack(tensors[0])


# `dtype` is that in which PyTorch holds each row's scale and offset.
@internal
def table_rows(table: QuantizedTable, indices: Tensor, dtype: ScalarType, is_pruned: bool) -> Tensor:
    if is_pruned:
        raise NotImplementedError("pruned embeddings are not supported")
    scales = torch.embedding(table.scales.unsqueeze(1), indices)
    offsets = -torch.embedding(table.zero_points.unsqueeze(1), indices) * scales
    return (
        torch.embedding(table.elements, indices).float() * scales.to(dtype).float()
        + offsets.to(dtype).float()
    )


# As in PyTorch, a quantized bag is a sum in any mode.
@internal
def summed_rows(
    rows: Tensor, offsets: Optional[Tensor], weights: Optional[Tensor], include_last_offset: bool
) -> Tensor:
    terms = rows if weights is None else rows * weights.detach().unsqueeze(-1)
    if rows.dim() == 3 and offsets is None:
        return terms.sum([1])
    if rows.dim() != 2 or offsets is None:
        raise RuntimeError("it needs a vector of indices with offsets, or a matrix without")
    return torch.embedding_bag(
        terms, iota(rows.size(0)), offsets, False, 0, False, None, include_last_offset
    )[0]


@quantized
def embedding_byte(weight: QuantizedTable, indices: Tensor, pruned_weights: bool = False) -> Tensor:
    return table_rows(weight, indices, torch.float32, pruned_weights)


@quantized
def embedding_bag_byte(
    weight: QuantizedTable,
    indices: Tensor,
    offsets: Optional[Tensor] = None,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    pruned_weights: bool = False,
    per_sample_weights: Optional[Tensor] = None,
    compressed_indices_mapping: Optional[Tensor] = None,
    include_last_offset: bool = False,
) -> Tensor:
    rows = table_rows(weight, indices, torch.float32, pruned_weights)
    return summed_rows(rows, offsets, per_sample_weights, include_last_offset)


@quantized
def embedding_4bit(weight: QuantizedTable, indices: Tensor, pruned_weights: bool = False) -> Tensor:
    return table_rows(weight, indices, torch.float16, pruned_weights)


@quantized
def embedding_bag_4bit(
    weight: QuantizedTable,
    indices: Tensor,
    offsets: Optional[Tensor] = None,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    pruned_weights: bool = False,
    per_sample_weights: Optional[Tensor] = None,
    compressed_indices_mapping: Optional[Tensor] = None,
    include_last_offset: bool = False,
) -> Tensor:
    rows = table_rows(weight, indices, torch.float16, pruned_weights)
    return summed_rows(rows, offsets, per_sample_weights, include_last_offset)


# Each row of bytes ends in its scale and its offset, as float32.
@quantized
def embedding_bag_byte_rowwise_offsets(
    weight: Tensor,
    indices: Tensor,
    offsets: Optional[Tensor] = None,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    pruned_weights: bool = False,
    per_sample_weights: Optional[Tensor] = None,
    compressed_indices_mapping: Optional[Tensor] = None,
    include_last_offset: bool = False,
) -> Tensor:
    if pruned_weights:
        raise NotImplementedError("pruned embeddings are not supported")
    if weight.dtype != torch.uint8 or weight.dim() != 2 or weight.size(1) < 8:
        raise RuntimeError(
            "the table must be a uint8 matrix of 8 or more columns, not {}".format(describe(weight))
        )
    numbers = torch.embedding(weight[:, -8:], indices).view(torch.float32)
    rows = torch.embedding(weight[:, :-8], indices).float() * numbers[..., :1] + numbers[..., 1:]
    return summed_rows(rows, offsets, per_sample_weights, include_last_offset)
