# torchao's operators, in which each block of a tensor has a scale and a zero point.


# Splits each dimension into its blocks, and the elements of one.
@internal
def in_blocks_of(self: Tensor, block_size: List[int]) -> Tensor:
    sizes: List[int] = []
    for dim in range(self.dim()):
        if len(block_size) != self.dim() or block_size[dim] < 1 or self.size(dim) % block_size[dim] != 0:
            raise RuntimeError("{} cannot be cut into blocks of {}".format(describe(self), block_size))
        sizes += [self.size(dim) // block_size[dim], block_size[dim]]
    return self.detach().view(sizes)


@internal
def for_each_block(numbers: Tensor, blocks: Tensor) -> Tensor:
    return numbers.detach().view([1 if dim % 2 == 1 else blocks.size(dim) for dim in range(blocks.dim())])


@internal
def chosen_levels(
    dtype: ScalarType, quant_min: Optional[Scalar], quant_max: Optional[Scalar]
) -> Tuple[int, int]:
    first, last = integer_range(dtype)
    return first if quant_min is None else int(quant_min), last if quant_max is None else int(quant_max)


@torchao
def quantize_affine(
    input: Tensor,
    block_size: List[int],
    scale: Tensor,
    zero_point: Optional[Tensor],
    output_dtype: ScalarType,
    quant_min: Optional[Scalar] = None,
    quant_max: Optional[Scalar] = None,
) -> Tensor:
    blocks = in_blocks_of(input, block_size)
    levels = (blocks * for_each_block(scale, blocks).reciprocal()).round()
    if zero_point is not None:
        levels = levels + for_each_block(zero_point, blocks)
    first, last = chosen_levels(output_dtype, quant_min, quant_max)
    return levels.clamp(first, last).to(output_dtype).reshape(input.size())


@torchao
def dequantize_affine(
    input: Tensor,
    block_size: List[int],
    scale: Tensor,
    zero_point: Optional[Tensor],
    input_dtype: ScalarType,
    quant_min: Optional[Scalar] = None,
    quant_max: Optional[Scalar] = None,
    output_dtype: ScalarType = torch.float32,
) -> Tensor:
    steps = in_blocks_of(input, block_size).to(output_dtype)
    if zero_point is not None:
        steps = steps - for_each_block(zero_point, steps).to(output_dtype)
    return (steps * for_each_block(scale, steps)).to(output_dtype).reshape(input.size())


@torchao
def choose_qparams_affine(
    input: Tensor,
    mapping_type: str,
    block_size: List[int],
    target_dtype: ScalarType,
    quant_min: Optional[Scalar] = None,
    quant_max: Optional[Scalar] = None,
    eps: Optional[float] = None,
    scale_dtype: Optional[ScalarType] = None,
    zero_point_dtype: Optional[ScalarType] = None,
    keepdim: bool = False,
) -> Tuple[Tensor, Tensor]:
    blocks = in_blocks_of(input, block_size)
    inner = [2 * dim + 1 for dim in range(input.dim())]
    least, most = blocks.amin(inner).clamp_max(0), blocks.amax(inner).clamp_min(0)
    first, last = chosen_levels(target_dtype, quant_min, quant_max)
    floor = (2.0**-14 if input.dtype == torch.float16 else 2.0**-126) if eps is None else eps
    if mapping_type == "ASYMMETRIC":
        scale, zero_point = affine_parameters(least, most, first, last, floor)
        zero_point = zero_point.int()
    else:
        if mapping_type == "SYMMETRIC":
            scale = torch.maximum(-least, most) / ((last - first) / 2)
        elif mapping_type == "SYMMETRIC_NO_CLIPPING_ERR":
            scale = torch.maximum(least / float(first), most / float(last))
        else:
            raise RuntimeError("there is no mapping type '{}'".format(mapping_type))
        scale = scale.clamp_min(floor)
        zero_point = torch.full_like(scale, int((first + last + 1) / 2))
    sizes: List[int] = []
    for dim in range(input.dim()):
        if keepdim or block_size[dim] == 1 or block_size[dim] != input.size(dim):
            sizes.append(scale.size(dim))
    return scale.view(sizes).to(scale_dtype), zero_point.view(sizes).to(zero_point_dtype)


@internal
def by_group_and_row(numbers: Tensor, blocks: Tensor) -> Tensor:
    return for_each_block(numbers, blocks)[:, 0, :, 0].t().contiguous()


# What frontend/formats/exported/narrow_types.cpp makes of a linear layer whose weight is dequantized. Each group of a
# row is summed before it is scaled, so that compiled code reads the weight as integers. Those sums would take too much
# memory for many rows, and a narrower dtype would round each weight.
@internal
def exported_blockwise_linear(
    input: Tensor,
    integers: Tensor,
    block_size: List[int],
    scale: Tensor,
    zero_point: Optional[Tensor],
    dtype: ScalarType,
    bias: Optional[Tensor] = None,
) -> Tensor:
    if (
        integers.dim() != 2
        or integers.dtype != torch.int8
        or len(block_size) != 2
        or block_size[0] != 1
        or block_size[1] < 16
        or input.size()[-1:] != integers.size()[1:]
        or input.dtype != dtype
        or dtype != torch.float32
        or input.numel() > 4 * integers.size(1)
    ):
        weight = ops.torchao.dequantize_affine(
            integers, block_size, scale, zero_point, integers.dtype, None, None, dtype
        )
        return linear(input, weight, bias)
    steps = in_blocks_of(integers, block_size)
    groups = input.unflatten(-1, [steps.size(2), 1, steps.size(3)])
    sums = contract(groups, steps.float()[:, 0].transpose(0, 1), 1)
    if zero_point is not None:
        zeros = by_group_and_row(zero_point, steps)
        sums = where(zeros == 0, sums, sums - groups.sum([-1]) * zeros)
    total = (sums * by_group_and_row(scale, steps).float()).sum([-2])
    return total if bias is None else add_to_product(total, dtype, bias, 1, 1)
