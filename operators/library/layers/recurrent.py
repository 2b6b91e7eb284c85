@internal
def recurrent_step(
    kind: str, projected: Tensor, state: List[Tensor], w_hh: Tensor, b_hh: Optional[Tensor]
) -> List[Tensor]:
    return gated_state(kind, projected, linear(state[0], w_hh, b_hh), state[-1])


# The next state, from the products of the input and of the hidden state, and from the last part of the state.
@internal
def gated_state(kind: str, projected: Tensor, recalled: Tensor, last: Tensor) -> List[Tensor]:
    gate_count = 4 if kind == "lstm" else 3 if kind == "gru" else 1
    if (
        last.dim() != 2
        or recalled.size() != projected.size()
        or projected.size() != [last.size(0), gate_count * last.size(1)]
    ):
        raise RuntimeError(
            "the state {} does not suit the input and the weights, which give {}".format(
                last.size(), projected.size()
            )
        )
    if kind == "lstm":
        keep, forget, news, show = (projected + recalled).chunk(4, 1)
        cell = sigmoid(forget) * last + sigmoid(keep) * tanh(news)
        return [sigmoid(show) * tanh(cell), cell]
    if kind == "gru":
        given = projected.chunk(3, 1)
        held = recalled.chunk(3, 1)
        news = tanh(given[2] + sigmoid(given[0] + held[0]) * held[2])
        return [(last - news) * sigmoid(given[1] + held[1]) + news]
    return [tanh(projected + recalled) if kind == "tanh" else relu(projected + recalled)]


# With so few inputs, as audio has, projecting each step's costs less than storing and loading the projection.
@internal
def has_few_inputs(input: Tensor, w_ih: Tensor) -> bool:
    return (
        (input.dtype == torch.float32 or input.dtype == torch.float64)
        and w_ih.dtype == input.dtype
        and w_ih.dim() == 2
        and w_ih.size(1) == input.size(2)
        and 1 <= w_ih.size(1) <= 3
        and not is_recorded(input)
        and not is_recorded(w_ih)
    )


@internal
def projected_step(step: Tensor, columns: Tensor, b_ih: Optional[Tensor]) -> Tensor:
    total = step.narrow(1, 0, 1) * columns.select(0, 0)
    for feature in range(1, columns.size(0)):
        total = total + step.narrow(1, feature, 1) * columns.select(0, feature)
    return total if b_ih is None else total + b_ih


@internal
def recurrent_sweep(
    kind: str,
    input: Tensor,
    first_state: List[Tensor],
    weights: List[Tensor],
    has_biases: bool,
    backwards: bool,
    is_active: Optional[Tensor],
) -> Tuple[Tensor, List[Tensor]]:
    b_ih = weights[2] if has_biases else None
    is_narrow = has_few_inputs(input, weights[0]) and (
        b_ih is None or (b_ih.dtype == input.dtype and b_ih.size() == [weights[0].size(0)])
    )
    ahead = weights[0].t().contiguous() if is_narrow else linear(input, weights[0], b_ih)
    b_hh = weights[3] if has_biases else None
    projects = len(weights) % 2 == 1
    steps = input.size(0)
    state = first_state
    output = allocate_contiguous([steps] + state[0].size(), input.dtype)
    for count in range(steps):
        step = steps - 1 - count if backwards else count
        projected = projected_step(input.select(0, step), ahead, b_ih) if is_narrow else ahead.select(0, step)
        stepped = recurrent_step(kind, projected, state, weights[1], b_hh)
        if projects:
            stepped = [linear(stepped[0], weights[-1]), stepped[1]]
        if is_active is not None:
            stepped = [
                where(is_active.select(0, step), stepped[part], state[part]) for part in range(len(state))
            ]
        state = stepped
        output.select(0, step).copy_(state[0])
    return output, state


# Quantized layers have `cells` in place of `params`.
@internal
def recurrent_layers(
    kind: str,
    input: Tensor,
    states: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    rate: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    is_active: Optional[Tensor] = None,
    cells: Optional[List[QuantizedCell]] = None,
) -> List[Tensor]:
    directions = 2 if bidirectional else 1
    sweeps = num_layers * directions
    sequence = input.transpose(0, 1) if batch_first else input
    if (
        input.dim() != 3
        or sequence.size(0) == 0
        or sweeps < 1
        or states[0].size(0) != sweeps
        or len(params) % sweeps != 0
        or (cells is not None and len(cells) != sweeps)
    ):
        raise RuntimeError(
            "it needs an input of 3 dimensions with at least one step, and a state and weights for each layer and direction"
        )
    share = len(params) // sweeps
    finals: List[List[Tensor]] = []
    for layer in range(num_layers):
        outputs: List[Tensor] = []
        for direction in range(directions):
            sweep = layer * directions + direction
            first = [state.select(0, sweep) for state in states]
            if cells is None:
                weights = params[sweep * share : (sweep + 1) * share]
                output, final = recurrent_sweep(
                    kind, sequence, first, weights, has_biases, direction == 1, is_active
                )
            else:
                output, final = quantized_sweep(
                    kind, sequence, first, cells[sweep], direction == 1, is_active
                )
            outputs.append(output)
            finals.append(final)
        sequence = cat(outputs, 2) if bidirectional else outputs[0]
        if layer + 1 < num_layers:
            sequence = dropout(sequence, rate, train)
    results = [sequence.transpose(0, 1) if batch_first else sequence]
    for part in range(len(states)):
        results.append(stack([final[part] for final in finals]))
    return results


# Packed sequences are run padded, and each one's state is held fixed outside its own steps. That way no shape
# depends on data.
@internal
def packed_layers(
    kind: str,
    data: Tensor,
    batch_sizes: Tensor,
    states: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    rate: float,
    train: bool,
    bidirectional: bool,
    cells: Optional[List[QuantizedCell]] = None,
) -> List[Tensor]:
    padded, is_active = unpacked(data, batch_sizes, states[0].size(1), 0)
    results = recurrent_layers(
        kind,
        padded,
        states,
        params,
        has_biases,
        num_layers,
        rate,
        train,
        bidirectional,
        False,
        is_active.unsqueeze(2),
        cells,
    )
    return [repacked(results[0], batch_sizes, data.size(0))] + results[1:]


def lstm(
    input: Tensor,
    hx: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor, Tensor]:
    hidden, cell = hx
    output, h, c = recurrent_layers(
        "lstm",
        input,
        [hidden, cell],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        batch_first,
    )
    return output, h, c


def lstm(
    data: Tensor,
    batch_sizes: Tensor,
    hx: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor, Tensor]:
    hidden, cell = hx
    output, h, c = packed_layers(
        "lstm",
        data,
        batch_sizes,
        [hidden, cell],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
    )
    return output, h, c


def lstm_cell(
    input: Tensor,
    hx: List[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor] = None,
    b_hh: Optional[Tensor] = None,
) -> Tuple[Tensor, Tensor]:
    hidden, cell = hx
    h, c = recurrent_step("lstm", linear(input, w_ih, b_ih), [hidden, cell], w_hh, b_hh)
    return h, c


def gru(
    input: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = recurrent_layers(
        "gru", input, [hx], params, has_biases, num_layers, dropout, train, bidirectional, batch_first
    )
    return output, h


def gru(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = packed_layers(
        "gru", data, batch_sizes, [hx], params, has_biases, num_layers, dropout, train, bidirectional
    )
    return output, h


def gru_cell(
    input: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor] = None,
    b_hh: Optional[Tensor] = None,
) -> Tensor:
    return recurrent_step("gru", linear(input, w_ih, b_ih), [hx], w_hh, b_hh)[0]


def rnn_tanh(
    input: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = recurrent_layers(
        "tanh", input, [hx], params, has_biases, num_layers, dropout, train, bidirectional, batch_first
    )
    return output, h


def rnn_tanh(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = packed_layers(
        "tanh", data, batch_sizes, [hx], params, has_biases, num_layers, dropout, train, bidirectional
    )
    return output, h


def rnn_tanh_cell(
    input: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor] = None,
    b_hh: Optional[Tensor] = None,
) -> Tensor:
    return recurrent_step("tanh", linear(input, w_ih, b_ih), [hx], w_hh, b_hh)[0]


def rnn_relu(
    input: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = recurrent_layers(
        "relu", input, [hx], params, has_biases, num_layers, dropout, train, bidirectional, batch_first
    )
    return output, h


def rnn_relu(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, h = packed_layers(
        "relu", data, batch_sizes, [hx], params, has_biases, num_layers, dropout, train, bidirectional
    )
    return output, h


def rnn_relu_cell(
    input: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor] = None,
    b_hh: Optional[Tensor] = None,
) -> Tensor:
    return recurrent_step("relu", linear(input, w_ih, b_ih), [hx], w_hh, b_hh)[0]
