// The `_copy` forms of views, which functionalized graphs hold.

#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

struct View {
  std::string_view name;
  std::string_view parameters;
  std::string_view arguments;
  std::string_view result = "Tensor";
};

constexpr View views[] = {
    {"alias", "", ""},
    {"as_strided", "size: List[int], stride: List[int], storage_offset: Optional[int] = None",
     "size, stride, storage_offset"},
    {"detach", "", ""},
    {"diagonal", "offset: int = 0, dim1: int = 0, dim2: int = 1", "offset, dim1, dim2"},
    {"expand", "size: List[int], *, implicit: bool = False", "size"},
    {"lift_fresh", "", ""},
    {"narrow", "dim: int, start: int, length: int", "dim, start, length"},
    {"permute", "dims: List[int]", "dims"},
    {"select", "dim: int, index: int", "dim, index"},
    {"slice", "dim: int = 0, start: Optional[int] = None, end: Optional[int] = None, step: int = 1",
     "dim, start, end, step"},
    {"split", "split_size: int, dim: int = 0", "split_size, dim", "List[Tensor]"},
    {"split_with_sizes", "split_sizes: List[int], dim: int = 0", "split_sizes, dim", "List[Tensor]"},
    {"squeeze", "", ""},
    {"squeeze", "dim: BroadcastingList1[int]", "dim"},
    {"t", "", ""},
    {"transpose", "dim0: int, dim1: int", "dim0, dim1"},
    {"unbind", "dim: int = 0", "dim", "List[Tensor]"},
    {"unfold", "dimension: int, size: int, step: int", "dimension, size, step"},
    {"unsqueeze", "dim: int", "dim"},
};

constexpr std::string_view script = R"py(
@internal
def packed_copy(view: Tensor) -> Tensor:
    return view.clone(memory_format=torch.contiguous_format)

@internal
def packed_copy(views: List[Tensor]) -> List[Tensor]:
    return [packed_copy(view) for view in views]

def view_copy(self: Tensor, size: List[int]) -> Tensor:
    return packed_copy(self).view(size)

def view_copy(self: Tensor, dtype: ScalarType) -> Tensor:
    return packed_copy(torch.view(self, dtype))

def _reshape_copy(self: Tensor, size: List[int]) -> Tensor:
    return packed_copy(self).view(size)
)py";

std::string script_with_copies() {
  std::string text(script);
  for (const View& view : views) {
    text += fmt::format("\ndef {0}_copy(self: Tensor, {1}) -> {3}:\n    return packed_copy(self.{0}({2}))\n",
                        view.name, view.parameters, view.arguments, view.result);
  }
  return text;
}

}  // namespace

void declare_view_copies(Declarations& declarations) {
  static const std::string text = script_with_copies();
  declarations.script("view_copies.py", text);
}

}  // namespace rushlight::core
