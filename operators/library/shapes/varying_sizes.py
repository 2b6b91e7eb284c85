# Questions about sizes that add no guard to compiled code, where a size may vary from call to call. For such a
# size, False means "not known", so the other branch must be right whatever the answer is.


@internal
def are_fixed(sizes: List[int]) -> bool:
    for size in sizes:
        if not is_fixed(size):
            return False
    return True


@internal
def always_equals(size: int, other: int) -> bool:
    return is_fixed(size - other) and size == other


@internal
def always_divides(divisor: int, size: int) -> bool:
    return always_equals(size % divisor, 0)


@internal
def is_always_below(size: int, limit: int) -> bool:
    return is_fixed(size) and size < limit
