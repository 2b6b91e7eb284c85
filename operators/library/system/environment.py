# Queries about PyTorch's run-time environment (tracing, autocast, profilers, pinned memory), and assertions.


def is_scripting() -> bool:
    return True


def _get_tracing_state() -> bool:
    return False


def _get_cpu_capability() -> str:
    return "DEFAULT"


def get_autocast_dtype(device_type: str) -> ScalarType:
    return torch.bfloat16 if device_type == "cpu" else torch.float16


def _autocast_to_full_precision(self: Tensor, cuda_enabled: bool, cpu_enabled: bool) -> Tensor:
    return widened(self) if cpu_enabled else self


def _autocast_to_reduced_precision(
    self: Tensor, cuda_enabled: bool, cpu_enabled: bool, cuda_dtype: ScalarType, cpu_dtype: ScalarType
) -> Tensor:
    return self.to(cpu_dtype) if cpu_enabled and self.dtype == torch.float32 else self


def is_pinned(self: Tensor, device: Optional[Device] = None) -> bool:
    return False


def pin_memory(self: Tensor, device: Optional[Device] = None) -> Tensor:
    return self.clone()


def is_inference(self: Tensor) -> bool:
    return False


@internal
def check_all(holds: Tensor, message: str) -> None:
    if not bool(torch.all(holds)):
        raise RuntimeError(message)


def _assert_async(self: Tensor, assert_msg: str = "an assertion failed") -> None:
    assert bool(self), assert_msg


def _is_all_true(self: Tensor) -> Tensor:
    return torch.all(self)


def _is_any_true(self: Tensor) -> Tensor:
    return torch.any(self)


def _local_scalar_dense(self: Tensor) -> Scalar:
    return self.item()


def data(self: Tensor) -> Tensor:
    return self.data


def Size(sizes: List[int]) -> List[int]:
    return sizes


def broadcast_shapes(a: List[int], b: List[int]) -> List[int]:
    return torch._infer_size(a, b)
