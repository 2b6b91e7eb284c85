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
    present: List[int] = []
    sizes: List[int] = []
    for label in order:
        if label in labels:
            present.append(labels.index(label))
        sizes.append(operand.size(present[-1]) if label in labels else 1)
    return operand.permute(present).view(sizes)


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


# The `wanted` labels that a product has, as a batch of matrices: shared ones, then each side's own.
@internal
def product_labels(wanted: List[int], left: List[int], right: List[int]) -> List[int]:
    rows = labels_among(labels_among(wanted, left, True), right, False)
    columns = labels_among(labels_among(wanted, right, True), left, False)
    batch = labels_among(labels_among(wanted, left, True), right, True)
    if len(rows) > 0 and len(columns) > 0 and wanted.index(columns[-1]) < wanted.index(rows[0]):
        return batch + columns + rows
    return batch + rows + columns


def einsum(equation: str, tensors: List[Tensor], *, path: Optional[List[int]] = None) -> Tensor:
    sides = equation.replace(" ", "").replace("...", ".").split("->")
    terms = sides[0].split(",")
    assert len(terms) == len(tensors), "einsum: '{}' does not fit {} operands".format(equation, len(tensors))
    operands = [labelled(tensors[place], terms[place]) for place in range(len(terms))]
    used: List[int] = []
    for operand in operands:
        used += operand[1]
    output = output_labels(sides, used)
    result, labels = operands[0]
    later = used[len(labels) :]
    for other, other_labels in operands[1:]:
        later = later[len(other_labels) :]
        kept = product_labels(output + later, labels, other_labels)
        summed = labels_among(labels + other_labels, kept, False)
        left = arranged(result, labels, kept + summed)
        right = arranged(other, other_labels, kept + summed)
        # What only one operand varies along is a plain sum, which widens integers.
        if left.size()[len(kept) :] != right.size()[len(kept) :]:
            left, right = left.to(total_dtype(left, None)), right.to(total_dtype(right, None))
        result = contract(left, right, len(summed)) if len(summed) > 0 else left * right
        labels = kept
    summed = labels_among(labels, output, False)
    result = arranged(result, labels, output + summed)
    return result.sum([len(output) + dim for dim in range(len(summed))]) if len(summed) > 0 else result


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
