"""Programs in the JSON of torch.export, written out here so that the tests need no PyTorch."""

import io
import json
import zipfile
from dataclasses import dataclass

INT8, INT64, FLOAT16, FLOAT32, BOOL = 2, 5, 6, 7, 12
ROWS = "Symbol('s0', positive=True, integer=True)"


def argument(value):
    """A text is the name of a tensor, or of an int if it starts with $."""
    if isinstance(value, dict):
        return value
    if value is None:
        return {"as_none": True}
    if isinstance(value, str):
        return {"as_sym_int": {"as_name": value[1:]}} if value[0] == "$" else {"as_tensor": {"name": value}}
    if not isinstance(value, list):
        return {f"as_{type(value).__name__}": value}
    if all(isinstance(item, str) for item in value):
        return {"as_tensors": [{"name": item} for item in value]}
    return {"as_ints": value}


def node(target, outputs, *positional, **named):
    inputs = [{"name": f"a{i}", "arg": argument(value), "kind": 1} for i, value in enumerate(positional)]
    inputs += [{"name": name, "arg": argument(value), "kind": 2} for name, value in named.items()]
    return {
        "target": target if target.startswith("_") else f"torch.ops.{target}",
        "inputs": inputs,
        "outputs": [argument(output) for output in outputs],
        "metadata": {"stack_trace": 'File "author.py", line 12, in forward\n    x = y'},
    }


def size(value):
    return {"as_int": value} if isinstance(value, int) else {"as_expr": {"expr_str": value}}


def meta(sizes=(2, 3), strides=(3, 1), offset=0, requires_grad=False, dtype=FLOAT32):
    return {
        "dtype": dtype,
        "sizes": [size(one) for one in sizes],
        "strides": [size(one) for one in strides],
        "storage_offset": size(offset),
        "requires_grad": requires_grad,
        "device": {"type": "cpu", "index": None},
    }


def graph(inputs, nodes, outputs, tensors=None):
    return {
        "inputs": [argument(value) for value in inputs],
        "nodes": nodes,
        "outputs": [argument(value) for value in outputs],
        "tensor_values": tensors or {},
    }


def body(inputs, nodes, outputs):
    return {"as_graph": {"name": "body", "graph": graph(inputs, nodes, outputs)}}


@dataclass
class Named:
    """A named tuple or a dataclass in a signature."""

    type: str
    context: str
    children: list


def tree(shape):
    """Anything but a Named, tuple, list or dict is a leaf."""
    if isinstance(shape, Named):
        return tree(shape.children) | {"type": shape.type, "context": shape.context}
    if not isinstance(shape, tuple | list | dict):
        return {"type": None, "context": None, "children_spec": []}
    is_dict = isinstance(shape, dict)
    return {
        "type": f"builtins.{type(shape).__name__}",
        "context": json.dumps(list(shape) if is_dict else None),
        "children_spec": [tree(child) for child in (shape.values() if is_dict else shape)],
    }


def program(
    inputs,
    nodes,
    outputs,
    *,
    state=None,
    mutations=None,
    tensors=None,
    takes=None,
    gives=None,
    guards=(),
    names=("x", "y", "z"),
):
    """`state` gives kinds by name, and `mutations` new values by the name of a buffer or input."""
    state, mutations = state or {}, mutations or {}
    values = [value for value in [*state, *inputs, *mutations.values()] if isinstance(value, str)]
    input_specs = [{kind: {f"{kind}_name": f"inner.{name}"}} for name, kind in state.items()]
    output_specs = [
        {"buffer_mutation": {"buffer_name": f"inner.{name}"}}
        if name in state
        else {"user_input_mutation": {"user_input_name": name}}
        for name in mutations
    ]
    call = {
        "in_spec": json.dumps([1, tree(takes or ((0,) * len(inputs), {}))]),
        "out_spec": json.dumps([1, tree((0,) * len(outputs) if gives is None else gives)]),
        "forward_arg_names": list(names),
    }
    return {
        "graph_module": {
            "graph": graph(
                [*state, *inputs],
                nodes,
                [*mutations.values(), *outputs],
                dict.fromkeys(values, meta()) | (tensors or {}),
            ),
            "signature": {
                "input_specs": input_specs + [{"user_input": {}}] * len(inputs),
                "output_specs": output_specs + [{"user_output": {}}] * len(outputs),
            },
            "module_call_graph": [{"fqn": "", "signature": call}],
            "treespec_namedtuple_fields": {"m.Pair": {"field_names": ["first", "second"]}},
        },
        "range_constraints": {"s0": {"min_val": 2, "max_val": 8}},
        "schema_version": {"major": 8, "minor": 20},
        "guards_code": list(guards),
    }


def archive_of(exported):
    """The file of a program that has no state."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/archive_format", "pt2")
        archive.writestr("model/models/model.json", json.dumps(exported))
    return file.getvalue()


ADD = {"as_operator": "torch.ops.exported.add_.default"}


def add_to_row(base, row, result):
    where = {"_total_size": [3], "_total_stride": [1], "_total_storage_offset": 3 * row}
    return node(
        "higher_order.auto_functionalized_v2",
        [None, result],
        ADD,
        x="row",
        _total_base_index=0,
        _all_bases=[base],
        **where,
    )


def doubling(name):
    return body(["a"], [node("aten.mul.Tensor", [name], "a", 2)], [name])


def integer_product(weight_zero_point, *before_product):
    nodes = []
    for name, *grid in [("x", 0.125, 3), ("y", 0.25, weight_zero_point)]:
        grid += [-128, 127, {"as_scalar_type": INT8}]
        nodes.append(node("quantized_decomposed.quantize_per_tensor.default", [f"q{name}"], name, *grid))
        nodes.append(
            node("quantized_decomposed.dequantize_per_tensor.default", [f"d{name}"], f"q{name}", *grid)
        )
    return program(
        ["x", "y"], [*nodes, *before_product, node("aten.linear.default", ["out"], "dx", "dy")], ["out"]
    )


def blockwise_product(*before_product):
    weight = node(
        "torchao.dequantize_affine.default",
        ["weight"],
        "q",
        [1, 32],
        "scale",
        "zero",
        {"as_scalar_type": INT8},
    )
    product = node("aten.linear.default", ["out"], "x", "weight")
    tensors = {
        "x": meta((3, 64), (64, 1)),
        "q": meta((5, 64), (64, 1), dtype=INT8),
        "scale": meta((5, 2), (2, 1)),
        "zero": meta((5, 2), (2, 1), dtype=INT8),
    }
    return program(list(tensors), [weight, *before_product, product], ["out"], tensors=tensors, names=tensors)


def in_float16(inner):
    inner["as_graph"]["graph"]["tensor_values"] = {"a": meta(), "b": meta(), "c": meta(dtype=FLOAT16)}
    settings = [{"as_string": "cpu"}, {"as_scalar_type": FLOAT16}, True, None]
    return node("higher_order.wrap_with_autocast", ["out"], *settings, inner, "x", "y")


FIRST_ROW = node("aten.select.int", ["row"], "x", 0, 0)

PROGRAMS = {
    "integer_product": integer_product(0),
    "blockwise_product": blockwise_product(),
    "autocast": program(
        ["x", "y"],
        [in_float16(body(["a", "b"], [node("aten.linear.default", ["c"], "a", "b")], ["c"]))],
        ["out"],
    ),
    "associative_scan": program(
        ["x"],
        [
            node(
                "higher_order.associative_scan",
                ["out"],
                body(["a", "b"], [node("aten.mul.Tensor", ["c"], "a", "b")], ["c"]),
                ["x"],
                [],
            )
        ],
        ["out"],
    ),
    "state": program(
        ["x"],
        [
            node("aten.addcmul.default", ["sum"], "total", "x", "weight", value=2),
            node("aten.neg.default", ["negated"], "x"),
            node("aten.add.Tensor", ["out"], "sum", "offset"),
        ],
        ["out"],
        state={"weight": "parameter", "total": "buffer", "offset": "tensor_constant"},
        mutations={"total": "sum", "x": "negated"},
    ),
    "nested": program(
        ["x", "a", "b", 3],
        [
            node("aten.split_with_sizes.default", [["left", "right"]], "a", [1, 2], 1),
            node("aten.max.dim", ["top", "place"], "b", 0),
        ],
        ["x", "right", None, "place", {"as_float": "-Infinity"}],
        takes=((0, {"one": 0, "many": [0]}), {"count": 0}),
        gives={"same": 0, "rest": ([0], 0, 0, 0)},
    ),
    "symbolic": program(
        ["x", "y"],
        [
            node("aten.sym_size.int", ["$rows"], "x", 0),
            node("_operator.mul", ["$count"], "$rows", 3),
            node("aten.view.default", ["flat"], "x", {"as_sym_ints": [{"as_name": "count"}]}),
            node("aten.mul.Tensor", ["out"], "flat", "$rows"),
        ],
        ["out"],
        tensors={"x": meta([ROWS, 3]), "y": meta([f"Mul(Integer(2), {ROWS})"], [1])},
        guards=["L['x'].size()[0] != 5", "math.trunc(0.5*torch.sym_float(L['flat_args'][1].size()[0])) >= 1"],
    ),
    "control": program(
        ["x"],
        [
            node("aten.any.default", ["some"], "x"),
            node("higher_order.cond", ["chosen"], "some", doubling("b"), body(["a"], [], ["a"]), ["x"]),
            node(
                "higher_order.while_loop",
                ["grown"],
                body(
                    ["a"],
                    [node("aten.sum.default", ["s"], "a"), node("aten.lt.Scalar", ["c"], "s", 99)],
                    ["c"],
                ),
                body(["a"], [node("aten.add.Tensor", ["b"], "a", 7)], ["b"]),
                ["x"],
                [],
            ),
            FIRST_ROW,
            node(
                "higher_order.scan",
                ["last", "stacked"],
                body(["c", "r"], [node("aten.add.Tensor", ["d"], "c", "r")], ["d", "c"]),
                ["row"],
                ["x"],
                [],
            ),
            node(
                "higher_order.hints_wrapper", ["hinted"], doubling("b"), ["x"], {"as_string_to_argument": {}}
            ),
        ],
        ["chosen", "grown", "last", "stacked", "hinted"],
    ),
    "in_place": program(
        ["x"],
        [
            FIRST_ROW,
            add_to_row("cache", 1, "once"),
            add_to_row("once", 0, "twice"),
            node("aten.neg.default", ["out"], "twice"),
        ],
        ["out"],
        state={"cache": "buffer"},
        mutations={"cache": "twice"},
        tensors={"once": meta()},
    ),
    "old_view": program(
        ["x"],
        [
            FIRST_ROW,
            node("aten.t.default", ["old"], "cache"),
            add_to_row("cache", 1, "new"),
            node("aten.neg.default", ["out"], "old"),
        ],
        ["out"],
        state={"cache": "buffer"},
        mutations={"cache": "new"},
    ),
    "first_form": program(
        ["x"],
        [node("higher_order.auto_functionalized", [None, "new"], ADD, total="x", x="x", scale=2.0)],
        ["new"],
    ),
}
