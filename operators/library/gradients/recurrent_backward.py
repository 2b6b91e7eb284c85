# One layer and direction of an LSTM, and its gradient, which are what make_fx records of nn.LSTM on a CPU.


@internal
def check_traced_lstm(mode: int, batch_sizes: List[int]) -> None:
    if mode != 2 or len(batch_sizes) > 0:
        raise NotImplementedError("only an LSTM over sequences of one length is supported in a traced graph")


# The sequence comes first whatever `batch_first` says. The last result is oneDNN's workspace, which is left empty.
def mkldnn_rnn_layer(
    input: Tensor,
    weight0: Tensor,
    weight1: Tensor,
    weight2: Tensor,
    weight3: Tensor,
    hx_: Tensor,
    cx_: Tensor,
    reverse: bool,
    batch_sizes: List[int],
    mode: int,
    hidden_size: int,
    num_layers: int,
    has_biases: bool,
    bidirectional: bool,
    batch_first: bool,
    train: bool,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    check_traced_lstm(mode, batch_sizes)
    first = [state.reshape([input.size(1), hidden_size]) for state in [hx_, cx_]]
    output, last = recurrent_sweep(
        "lstm", input, first, [weight0, weight1, weight2, weight3], has_biases, reverse, None
    )
    return (
        output,
        last[0].reshape(hx_.size()),
        last[1].reshape(cx_.size()),
        input.new_empty([0], dtype=torch.uint8),
    )


# The gates are computed again, for all steps at once, from the outputs.
def mkldnn_rnn_layer_backward(
    input: Tensor,
    weight1: Tensor,
    weight2: Tensor,
    weight3: Tensor,
    weight4: Tensor,
    hx_: Tensor,
    cx_tmp: Tensor,
    output: Tensor,
    hy_: Tensor,
    cy_: Tensor,
    grad_output: Optional[Tensor],
    grad_hy: Optional[Tensor],
    grad_cy: Optional[Tensor],
    reverse: bool,
    mode: int,
    hidden_size: int,
    num_layers: int,
    has_biases: bool,
    train: bool,
    bidirectional: bool,
    batch_sizes: List[int],
    batch_first: bool,
    workspace: Tensor,
) -> Tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    check_traced_lstm(mode, batch_sizes)
    steps, sizes = input.size(0), [input.size(1), hidden_size]
    given = [input, output, torch.zeros_like(output) if grad_output is None else grad_output]
    inputs, outputs, of_outputs = [tensor.flip([0]) if reverse else tensor for tensor in given]
    earlier = torch.cat([hx_.reshape([1] + sizes), outputs[:-1]])
    gates = linear(inputs, weight1) + linear(earlier, weight2, weight3 + weight4 if has_biases else None)
    parts = gates.chunk(4, 2)
    keep, forget, news, show = parts[0].sigmoid(), parts[1].sigmoid(), parts[2].tanh(), parts[3].sigmoid()
    cells = gates.new_zeros([steps + 1] + sizes)
    cell = cx_tmp.reshape(sizes)
    cells[0].copy_(cell)
    for step in range(steps):
        cell = forget[step] * cell + keep[step] * news[step]
        cells[step + 1].copy_(cell)
    shown = cells[1:].tanh()
    # Each gate's slope, by the cell's gradient for the first three, and by the output's for the last.
    slopes = torch.cat(
        [
            news * keep * (1 - keep),
            cells[:-1] * forget * (1 - forget),
            keep * (1 - news * news),
            shown * show * (1 - show),
        ],
        2,
    )
    into_cell = show * (1 - shown * shown)
    of_hidden = gates.new_zeros(sizes) if grad_hy is None else grad_hy.reshape(sizes)
    of_cell = gates.new_zeros(sizes) if grad_cy is None else grad_cy.reshape(sizes)
    of_gates = torch.zeros_like(gates)
    for count in range(steps):
        step = steps - 1 - count
        of_hidden = of_hidden + of_outputs[step]
        of_cell = of_cell + of_hidden * into_cell[step]
        of_step = slopes[step] * torch.cat([of_cell, of_cell, of_cell, of_hidden], 1)
        of_gates[step].copy_(of_step)
        of_hidden, of_cell = of_step @ weight2, of_cell * forget[step]
    of_input, flat = of_gates @ weight1, of_gates.flatten(0, 1)
    return (
        of_input.flip([0]) if reverse else of_input,
        flat.t() @ inputs.flatten(0, 1),
        flat.t() @ earlier.flatten(0, 1),
        flat.sum([0]),
        flat.sum([0]),
        of_hidden.reshape(hx_.size()),
        of_cell.reshape(cx_tmp.size()),
    )
