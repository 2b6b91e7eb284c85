# Einstein summation and the products that are written with it.

# A label is a letter's code. The dimensions under an ellipsis get negative ones, counted from its end.
@internal
def labels_of(term: str, hidden: int) -> List[int]:
    labels: List[int] = []
    for letter in list(term):
        if letter == ".":
            labels += [dim - hidden for dim in range(hidden)]
        else:
            assert letter.isalpha(), "einsum: subscripts must be letters, but got '{}'".format(letter)
            labels.append(ord(letter))
    return labels


# Takes the diagonal wherever a label repeats.
@internal
def labelled(operand: Tensor, term: str) -> Tuple[Tensor, List[int]]:
    labels = labels_of(term, operand.dim() - len(term) + 1)
    if len(labels) != operand.dim() or term.count(".") > 1:
        raise RuntimeError("einsum: the subscripts '{}' do not fit {}".format(term, describe(operand)))
    result = operand
    unique: List[int] = []
    for label in labels:
        if label in unique:
            first = unique.index(label)
            if result.size(first) != result.size(len(unique)):
                raise RuntimeError(
                    "einsum: a repeated subscript in '{}' has two sizes in {}".format(term, describe(operand))
                )
            result = result.diagonal(0, first, len(unique)).movedim(-1, first)
        else:
            unique.append(label)
    return result, unique


# A view with one dimension for each label in `order`, of size 1 where the operand lacks it.
@internal
def arranged(operand: Tensor, labels: List[int], order: List[int]) -> Tensor:
    lacking = labels_among(order, labels, False)
    result = operand
    for label in lacking:
        result = result.unsqueeze(-1)
    named = labels + lacking
    return result.permute([named.index(label) for label in order])


@internal
def labels_among(labels: List[int], others: List[int], is_among: bool) -> List[int]:
    found: List[int] = []
    for label in labels:
        if (label in others) == is_among and label not in found:
            found.append(label)
    return found


@internal
def output_labels(sides: List[str], used: List[int]) -> List[int]:
    hidden = -min(used + [0])
    if len(sides) > 1:
        labels = labels_of(sides[1], hidden)
        if len(sides) > 2 or labels_among(labels, used, True) != labels:
            raise RuntimeError(
                "einsum: the output '{}' must name subscripts of the inputs once".format(sides[1])
            )
        return labels
    labels = labels_of(".", hidden)
    for label in sorted(used):
        if label > 0 and sides[0].count(chr(label)) == 1:
            labels.append(label)
    return labels


# The labels along which an operand varies. Its other dimensions only broadcast.
@internal
def varying_labels(operand: Tensor, labels: List[int]) -> List[int]:
    found: List[int] = []
    for dim in range(len(labels)):
        if operand.size(dim) != 1:
            found.append(labels[dim])
    return found


# The order in memory of a product's dimensions, as a batch of matrices: shared ones, then each side's own.
@internal
def product_labels(kept: List[int], left: List[int], right: List[int]) -> List[int]:
    batch = labels_among(labels_among(kept, left, True), right, True)
    rows = labels_among(labels_among(kept, left, True), right, False)
    columns = labels_among(kept, left, False)
    if len(rows) > 0 and len(columns) > 0 and kept.index(columns[-1]) < kept.index(rows[0]):
        return batch + columns + rows
    return batch + rows + columns


# Both have a dimension for each label in `order`. Those that are not `wanted` are summed, down to size 1.
@internal
def pair_product(left: Tensor, right: Tensor, order: List[int], wanted: List[int]) -> Tensor:
    of_left, of_right = varying_labels(left, order), varying_labels(right, order)
    unwanted = labels_among(order, wanted, False)
    summed = labels_among(labels_among(unwanted, of_left, True), of_right, True)
    # A label along which only one operand varies is summed by a plain `sum`, which widens integers.
    first = summed_over(left, order, labels_among(labels_among(unwanted, of_left, True), summed, False))
    second = summed_over(right, order, labels_among(labels_among(unwanted, of_right, True), summed, False))
    if len(summed) == 0:
        return first * second
    kept = product_labels(
        labels_among(order, summed, False), varying_labels(first, order), varying_labels(second, order)
    )
    product = contract(
        arranged(first, order, kept + summed), arranged(second, order, kept + summed), len(summed)
    )
    return arranged(product, kept, order)


@internal
def summed_over(operand: Tensor, order: List[int], labels: List[int]) -> Tensor:
    return operand.sum([order.index(label) for label in labels], True) if len(labels) > 0 else operand


# `path` names the operands to multiply next, in pairs. Their product then goes to the end of the list.
def einsum(equation: str, tensors: List[Tensor], *, path: Optional[List[int]] = None) -> Tensor:
    sides = equation.replace(" ", "").replace("...", ".").split("->")
    terms = sides[0].split(",")
    assert len(terms) == len(tensors), "einsum: '{}' does not fit {} operands".format(equation, len(tensors))
    if path is not None:
        assert len(path) == max(2 * len(terms) - 2, 1), (
            "einsum: the path {} does not fit the operands".format(path)
        )
    given = [labelled(tensors[place], terms[place]) for place in range(len(terms))]
    used: List[int] = []
    for operand in given:
        used += operand[1]
    output = output_labels(sides, used)
    order = output + labels_among(sorted(used), output, False)
    operands = [arranged(tensor, labels, order) for tensor, labels in given]
    for step in range(len(terms) - 1):
        pair = [0, 1] if path is None else sorted(path[2 * step : 2 * step + 2])
        assert 0 <= pair[0] < pair[1], "einsum: the path cannot multiply the operands {}".format(pair)
        right = operands.pop(pair[1])
        left = operands.pop(pair[0])
        wanted = output.copy()
        for later in operands:
            wanted += varying_labels(later, order)
        operands.insert(0 if path is None else len(operands), pair_product(left, right, order, wanted))
    result = operands[0]
    if len(terms) > 1:
        return result.view(result.size()[: len(output)])
    return result.sum([dim for dim in range(len(output), len(order))]) if len(order) > len(output) else result


def tensordot(self: Tensor, other: Tensor, dims_self: List[int], dims_other: List[int]) -> Tensor:
    count = len(dims_self)
    assert count == len(dims_other), "tensordot: {} and {} differ in length".format(dims_self, dims_other)
    left = move_last(self, [wrap_dim(self, dim) for dim in dims_self])
    right = move_last(other, [wrap_dim(other, dim) for dim in dims_other])
    for dim in range(other.dim() - count):
        left = left.unsqueeze(-1 - count)
    return contract(left, right, count)


def inner(self: Tensor, other: Tensor) -> Tensor:
    if self.dim() == 0 or other.dim() == 0:
        return self * other
    if self.size(-1) != other.size(-1):
        raise RuntimeError(
            "inner: {} and {} differ in their last size".format(describe(self), describe(other))
        )
    return torch.tensordot(self, other, [-1], [-1])


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Optional[Tensor] = None) -> Tensor:
    result = torch.einsum("...i,oij,...j->...o", [input1, weight, input2])
    return result if bias is None else result + bias


def linalg_cross(self: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    if self.dim() != other.dim() or self.size(dim) != 3 or other.size(dim) != 3 or self.dtype != other.dtype:
        raise RuntimeError(
            "cross: {} and {} need one dtype, one rank and size 3 in dimension {}".format(
                describe(self), describe(other), dim
            )
        )
    a = self.unbind(dim)
    b = other.unbind(dim)
    parts = [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    return torch.stack(parts, dim).contiguous()


def cross(self: Tensor, other: Tensor, dim: Optional[int] = None) -> Tensor:
    return torch.linalg_cross(self, other, dim=self.size().index(3) if dim is None else dim)


def kron(self: Tensor, other: Tensor) -> Tensor:
    rank = max(self.dim(), other.dim())
    outer = [1] * (rank - self.dim()) + self.size()
    inner = [1] * (rank - other.dim()) + other.size()
    left: List[int] = []
    right: List[int] = []
    for dim in range(rank):
        left += [outer[dim], 1]
        right += [1, inner[dim]]
    return (self.view(left) * other.view(right)).reshape([outer[dim] * inner[dim] for dim in range(rank)])
