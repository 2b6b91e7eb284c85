# torchvision's deformable convolution: each tap reads the image at a shifted place, between pixels.


@torchvision
def deform_conv2d(
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    offset_groups: int,
    use_mask: bool,
) -> Tensor:
    if (
        input.dim() != 4
        or weight.dim() != 4
        or min([stride_h, stride_w, dilation_h, dilation_w, groups, offset_groups, pad_h + 1, pad_w + 1]) < 1
    ):
        raise RuntimeError(
            "it needs an input and a weight of 4 dimensions, and positive strides, dilations and groups"
        )
    batch, channels, height, width = input.size()
    filters, _, tall, wide = weight.size()
    down = (height + 2 * pad_h - dilation_h * (tall - 1) - 1) // stride_h + 1
    across = (width + 2 * pad_w - dilation_w * (wide - 1) - 1) // stride_w + 1
    taps = offset_groups * tall * wide
    if (
        weight.size(1) * groups != channels
        or filters % groups != 0
        or channels % offset_groups != 0
        or offset.size() != [batch, 2 * taps, down, across]
        or (use_mask and mask.size() != [batch, taps, down, across])
    ):
        raise RuntimeError(
            "the input {}, weight {}, offsets {} and mask do not suit each other".format(
                input.size(), weight.size(), offset.size()
            )
        )
    # Each group of channels that shares its offsets is an image of its own.
    images = widened(input).reshape([batch * offset_groups, channels // offset_groups, height, width])
    shifts = widened(offset).reshape([images.size(0), 1, tall, wide, 2, down, across])
    rows = shifts.select(4, 0) + (
        along(iota(tall), 0, 4) * dilation_h + along(iota(down), 2, 4) * stride_h - pad_h
    )
    columns = shifts.select(4, 1) + (along(iota(wide), 1, 4) * dilation_w + iota(across) * stride_w - pad_w)
    top, left = rows.detach().floor().flatten(2), columns.detach().floor().flatten(2)
    lower, further = rows.flatten(2) - top, columns.flatten(2) - left
    samples = (
        pixels_at(images, [top, left]) * ((1 - lower) * (1 - further))
        + pixels_at(images, [top, left + 1]) * ((1 - lower) * further)
        + pixels_at(images, [top + 1, left]) * (lower * (1 - further))
        + pixels_at(images, [top + 1, left + 1]) * (lower * further)
    )
    if use_mask:
        samples = samples * mask.reshape(top.size())
    terms = weight.size(1) * tall * wide
    patches = samples.to(input.dtype).reshape([batch, groups, terms, down * across])
    sums = torch.matmul(weight.reshape([groups, filters // groups, terms]), patches)
    return sums.view([batch, filters, down, across]) + with_trailing(bias, 2)
