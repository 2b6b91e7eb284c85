# Between images and their windows: unfolding, folding back and unpooling.


def im2col(
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    dilation: BroadcastingList2[int],
    padding: BroadcastingList2[int],
    stride: BroadcastingList2[int],
) -> Tensor:
    check_images(self, 2, 3)
    padded = torch.constant_pad_nd(self, [padding[1], padding[1], padding[0], padding[0]])
    windows = windows_of(padded, per_axis(kernel_size, 2, 1, "kernel_size"), stride, [0], dilation, False, 0)
    return windows.movedim([-2, -1], [-4, -3]).contiguous().flatten(-2).flatten(-4, -2)


def col2im(
    self: Tensor,
    output_size: BroadcastingList2[int],
    kernel_size: BroadcastingList2[int],
    dilation: BroadcastingList2[int],
    padding: BroadcastingList2[int],
    stride: BroadcastingList2[int],
) -> Tensor:
    sizes = per_axis(output_size, 2, 1, "output_size")
    # Pixels are numbered from 1, so that 0 collects what falls on the padding.
    numbers = torch.im2col(
        (iota(product_of(sizes)) + 1).view([1] + sizes), kernel_size, dilation, padding, stride
    )
    check_images(self, 1, 2)
    if self.size(-2) % numbers.size(0) != 0 or self.size(-1) != numbers.size(1):
        raise RuntimeError(
            "an image of {} has {} windows of {} pixels, which does not suit {}".format(
                sizes, numbers.size(1), numbers.size(0), describe(self)
            )
        )
    planes = self.size()[:-2] + [self.size(-2) // numbers.size(0)]
    totals = self.new_zeros(planes + [product_of(sizes) + 1]).index_add(
        -1, numbers.flatten(), self.reshape(planes + [numbers.numel()])
    )
    return totals.slice(-1, 1).contiguous().view(planes + sizes)


@internal
def unpooled(self: Tensor, indices: Tensor, sizes: List[int], how: str) -> Tensor:
    check_real(self, "max_unpool")
    count = len(sizes)
    check_images(self, count, max(self.dim() - 1, count))
    assert indices.size() == self.size(), "the indices {} do not fit {}".format(
        describe(indices), describe(self)
    )
    planes = self.size()[:-count]
    result = scattered(
        self.new_zeros(planes + [product_of(sizes)]), -1, indices.flatten(-count), self.flatten(-count), how
    )
    return result.view(planes + sizes)


def max_unpool2d(self: Tensor, indices: Tensor, output_size: BroadcastingList2[int]) -> Tensor:
    return in_format_of(unpooled(self, indices, per_axis(output_size, 2, 0, "output_size"), "copy"), self)


def max_unpool3d(
    self: Tensor,
    indices: Tensor,
    output_size: BroadcastingList3[int],
    stride: BroadcastingList3[int],
    padding: BroadcastingList3[int],
) -> Tensor:
    return unpooled(self, indices, per_axis(output_size, 3, 0, "output_size"), "copy")
