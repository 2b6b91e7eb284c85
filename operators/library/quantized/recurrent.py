# Dynamically quantized recurrent layers. The whole input shares one scale, and each step's state has its own.


@quantized
def make_quantized_cell_params_dynamic(
    w_ih: QuantizedWeights,
    w_hh: QuantizedWeights,
    bias_ih: Tensor,
    bias_hh: Tensor,
    reduce_range: bool = False,
) -> QuantizedCell:
    return QuantizedCell(w_ih, w_hh, reduce_range)


@quantized
def make_quantized_cell_params_fp16(w_ih: QuantizedWeights, w_hh: QuantizedWeights) -> QuantizedCell:
    return QuantizedCell(w_ih, w_hh, False)


# The tensors repeat the biases, which the weights have.
@internal
def restore_cell(
    kind: str, tensors: List[Tensor], floats: List[float], ints: List[int], weights: List[QuantizedWeights]
) -> QuantizedCell:
    if kind == "quantized":
        raise NotImplementedError("the cells of torch.jit.quantized are not supported; use quantize_dynamic")
    if kind not in ["quantized_dynamic", "quantized_fp16"] or len(weights) != 2:
        raise RuntimeError("it must be of a known kind, and have two weights")
    if weights[0].elements.size(0) != weights[1].elements.size(0):
        raise RuntimeError("its two weights must have as many rows")
    return QuantizedCell(weights[0], weights[1], len(ints) > 0 and ints[0] != 0)


@internal
def quantized_sweep(
    kind: str,
    input: Tensor,
    first_state: List[Tensor],
    cell: QuantizedCell,
    backwards: bool,
    is_active: Optional[Tensor],
) -> Tuple[Tensor, List[Tensor]]:
    # What lies past the end of a sequence must not widen the range.
    projected = dynamic_linear(
        input if is_active is None else only(is_active, input), cell.from_input, cell.reduce_range
    )
    steps = input.size(0)
    state = [part.detach() for part in first_state]
    output = allocate_contiguous([steps] + state[0].size(), input.dtype)
    for count in range(steps):
        step = steps - 1 - count if backwards else count
        hidden = state[0] if is_active is None else only(is_active.select(0, step), state[0])
        recalled = dynamic_linear(hidden, cell.from_state, cell.reduce_range)
        stepped = gated_state(kind, projected.select(0, step), recalled, state[-1])
        if is_active is not None:
            stepped = [
                where(is_active.select(0, step), stepped[part], state[part]) for part in range(len(state))
            ]
        state = stepped
        output.select(0, step).copy_(state[0])
    return output, state


def quantized_lstm(
    input: Tensor,
    hx: List[Tensor],
    params: List[QuantizedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    *,
    dtype: Optional[ScalarType] = None,
    use_dynamic: bool = False,
) -> Tuple[Tensor, Tensor, Tensor]:
    hidden, cell = hx
    output, h, c = recurrent_layers(
        "lstm",
        input,
        [hidden, cell],
        [],
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        batch_first,
        None,
        params,
    )
    return output, h, c


def quantized_lstm(
    data: Tensor,
    batch_sizes: Tensor,
    hx: List[Tensor],
    params: List[QuantizedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    *,
    dtype: Optional[ScalarType] = None,
    use_dynamic: bool = False,
) -> Tuple[Tensor, Tensor, Tensor]:
    hidden, cell = hx
    output, h, c = packed_layers(
        "lstm",
        data,
        batch_sizes,
        [hidden, cell],
        [],
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        params,
    )
    return output, h, c


def quantized_gru(
    input: Tensor,
    hx: Tensor,
    params: List[QuantizedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = recurrent_layers(
        "gru",
        input,
        [hx],
        [],
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        batch_first,
        None,
        params,
    )
    return output, h


def quantized_gru(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[QuantizedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = packed_layers(
        "gru", data, batch_sizes, [hx], [], has_biases, num_layers, dropout, train, bidirectional, params
    )
    return output, h


@internal
def quantized_step(
    kind: str, input: Tensor, state: List[Tensor], w_ih: QuantizedWeights, w_hh: QuantizedWeights
) -> List[Tensor]:
    return gated_state(
        kind, dynamic_linear(input, w_ih, True), dynamic_linear(state[0], w_hh, True), state[-1].detach()
    )


@quantized
def quantized_lstm_cell_dynamic(
    input: Tensor,
    hx: List[Tensor],
    w_ih: QuantizedWeights,
    w_hh: QuantizedWeights,
    bias_ih: Tensor,
    bias_hh: Tensor,
) -> Tuple[Tensor, Tensor]:
    hidden, cell = hx
    h, c = quantized_step("lstm", input, [hidden, cell], w_ih, w_hh)
    return h, c


@quantized
def quantized_gru_cell_dynamic(
    input: Tensor, hx: Tensor, w_ih: QuantizedWeights, w_hh: QuantizedWeights, b_ih: Tensor, b_hh: Tensor
) -> Tensor:
    return quantized_step("gru", input, [hx], w_ih, w_hh)[0]


@quantized
def quantized_rnn_tanh_cell_dynamic(
    input: Tensor, hx: Tensor, w_ih: QuantizedWeights, w_hh: QuantizedWeights, b_ih: Tensor, b_hh: Tensor
) -> Tensor:
    return quantized_step("tanh", input, [hx], w_ih, w_hh)[0]


@quantized
def quantized_rnn_relu_cell_dynamic(
    input: Tensor, hx: Tensor, w_ih: QuantizedWeights, w_hh: QuantizedWeights, b_ih: Tensor, b_hh: Tensor
) -> Tensor:
    return quantized_step("relu", input, [hx], w_ih, w_hh)[0]
