# The operators of TorchScript's backward graphs, in which an undefined tensor is a gradient of zero.


@prim
def AutogradAdd(a: Tensor, b: Tensor) -> Tensor:
    if not ops.prim.AutogradAnyNonZero(a):
        return b
    return a + b if ops.prim.AutogradAnyNonZero(b) else a


@prim
def rangelist(n: int) -> List[int]:
    return [index for index in range(n)]


def _grad_sum_to_size(self: Tensor, size: Optional[List[int]]) -> Tensor:
    return self if size is None else self.sum_to_size(size)


def _size_if_not_equal(self_size: List[int], other_size: List[int]) -> Optional[List[int]]:
    if self_size == other_size:
        return None
    return self_size
