# What optimize_for_mobile and to_mkldnn leave in a model. Their packed layers hold ordinary weights, and an MKLDNN
# tensor is an ordinary one here.


@internal
def clamped_layer(
    weight: Tensor,
    bias: Optional[Tensor],
    rank: int,
    channels: int,
    least: Optional[Scalar],
    most: Optional[Scalar],
) -> ClampedLayer:
    if weight.dtype != torch.float32 or weight.dim() != rank:
        raise RuntimeError(
            "the weight must be a float32 tensor of {} dimensions, but it is {}".format(
                rank, describe(weight)
            )
        )
    low = None if least is None else float(least)
    high = None if most is None else float(most)
    if low is not None and high is not None and not low <= high:
        raise RuntimeError("the lower bound {} must not exceed the upper bound {}".format(low, high))
    return ClampedLayer(weight.detach(), checked_bias(bias, channels), low, high)


@internal
def within_bounds(result: Tensor, layer: ClampedLayer) -> Tensor:
    return result if layer.least is None and layer.most is None else result.clamp(layer.least, layer.most)


@internal
def clamped_convolution(input: Tensor, packed: ClampedConvolution) -> Tensor:
    layer = packed.layer
    stride, padding, dilation, extra, groups, transposed = packed.geometry
    result = torch.convolution(
        input.detach(), layer.weight, layer.bias, stride, padding, dilation, transposed, extra, groups
    )
    return in_format_of(within_bounds(result, layer), input)


@prepacked
def linear_clamp_prepack(
    W: Tensor,
    B: Optional[Tensor] = None,
    output_min: Optional[Scalar] = None,
    output_max: Optional[Scalar] = None,
) -> ClampedLayer:
    return clamped_layer(W, B, 2, W.size(0), output_min, output_max)


@prepacked
def linear_clamp_run(X: Tensor, W_prepack: ClampedLayer) -> Tensor:
    return within_bounds(torch.linear(X.detach(), W_prepack.weight, W_prepack.bias), W_prepack)


@prepacked
def conv2d_clamp_prepack(
    W: Tensor,
    B: Optional[Tensor],
    stride: BroadcastingList2[int],
    padding: BroadcastingList2[int],
    dilation: BroadcastingList2[int],
    groups: int,
    output_min: Optional[Scalar] = None,
    output_max: Optional[Scalar] = None,
) -> ClampedConvolution:
    geometry = checked_geometry(W, stride, padding, dilation, groups, None)
    return ClampedConvolution(clamped_layer(W, B, 4, W.size(0), output_min, output_max), geometry)


@prepacked
def conv2d_clamp_run(X: Tensor, W_prepack: ClampedConvolution) -> Tensor:
    return clamped_convolution(X, W_prepack)


@prepacked
def conv2d_transpose_clamp_prepack(
    W: Tensor,
    B: Optional[Tensor],
    stride: BroadcastingList2[int],
    padding: BroadcastingList2[int],
    output_padding: BroadcastingList2[int],
    dilation: BroadcastingList2[int],
    groups: int,
    output_min: Optional[Scalar] = None,
    output_max: Optional[Scalar] = None,
) -> ClampedConvolution:
    geometry = checked_geometry(W, stride, padding, dilation, groups, output_padding)
    return ClampedConvolution(clamped_layer(W, B, 4, W.size(1) * groups, output_min, output_max), geometry)


@prepacked
def conv2d_transpose_clamp_run(X: Tensor, W_prepack: ClampedConvolution) -> Tensor:
    return clamped_convolution(X, W_prepack)


def _add_relu(self: Tensor, other: Tensor, *, alpha: Scalar = 1) -> Tensor:
    return torch.add(self, other, alpha=alpha).relu()


def _add_relu(self: Tensor, other: Scalar, alpha: Scalar = 1) -> Tensor:
    return torch.add(self, other, alpha).relu()


@mkldnn_prepacked
def conv2d_prepack(
    W: Tensor,
    B: Optional[Tensor],
    stride: BroadcastingList2[int],
    padding: BroadcastingList2[int],
    dilation: BroadcastingList2[int],
    groups: int,
    input_size: List[int],
    attr: str,
) -> ClampedConvolution:
    if attr != "none" and attr != "relu":
        raise RuntimeError("its activation must be 'none' or 'relu'")
    return ops.prepacked.conv2d_clamp_prepack(
        W, B, stride, padding, dilation, groups, 0.0 if attr == "relu" else None
    )


@mkldnn_prepacked
def conv2d_run(X: Tensor, W_prepack: ClampedConvolution) -> Tensor:
    return clamped_convolution(X, W_prepack)


def to_mkldnn(self: Tensor, dtype: Optional[ScalarType] = None) -> Tensor:
    return converted(self, dtype, True, torch.contiguous_format)


def mkldnn_linear(self: Tensor, weight: Tensor, bias: Optional[Tensor] = None) -> Tensor:
    return torch.linear(self, weight, bias)


def mkldnn_convolution(
    self: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    padding: List[int],
    stride: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    return convolve_in(weight.dim() - 2, self, weight, bias, stride, padding, dilation, groups)


@prim
def mkldnn_convolution(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    return convolve_in(weight.dim() - 2, input, weight, bias, stride, padding, dilation, groups)


def mkldnn_reorder_conv2d_weight(
    self: Tensor,
    padding: BroadcastingList2[int] = [0, 0],
    stride: BroadcastingList2[int] = [1, 1],
    dilation: BroadcastingList2[int] = [1, 1],
    groups: int = 1,
    input_size: Optional[List[int]] = None,
) -> Tensor:
    return self.clone()


def mkldnn_reorder_conv3d_weight(
    self: Tensor,
    padding: BroadcastingList3[int] = [0, 0, 0],
    stride: BroadcastingList3[int] = [1, 1, 1],
    dilation: BroadcastingList3[int] = [1, 1, 1],
    groups: int = 1,
    input_size: Optional[List[int]] = None,
) -> Tensor:
    return self.clone()
