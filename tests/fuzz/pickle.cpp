// The input serves as an archive's data.pkl, as a weight of an exported program, and as a source map.

#include <unistd.h>

#include <filesystem>

#include "frontend/formats/source_map.h"
#include "frontend/formats/torch_pickle.h"
#include "interpreter/interpret.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/state.h"
#include "tests/fuzz/exercise.h"

namespace rushlight::core {
namespace {

constexpr const char* code = R"(class M(Module):
  weight : Tensor
  anything : Any
  table : Dict[str, List[Optional[Tuple[int, float]]]]
  inner : Optional[__torch__.Inner]
class Inner(Module):
  pair : __torch__.Pair
  def __setstate__(self: __torch__.Inner, state: Tuple[int, Union[str, Tensor]]) -> NoneType:
    self.pair = __torch__.Pair((state)[0], __torch__.Side.LEFT)
    return None
class Pair(NamedTuple):
  count : int
  side : __torch__.Side
class Side(Enum):
  LEFT = "l"
)";

Input archive_of_storages() {
  const std::string path = std::filesystem::temp_directory_path() / fmt::format("fuzz-{}.zip", getpid());
  write_zip(path, {{"data/0", std::string(48, '\1')}, {"data/1", "abc"}, {"data/2", ""}}, false);
  Input opened = Input::open(path);
  std::filesystem::remove(path);
  return opened;
}

void load(std::string_view bytes, const RunMethod& run_method) {
  static const Input archive = archive_of_storages();
  static ZipReader zip(archive);
  static const auto source = std::make_shared<const Source>(Source{"code.py", code, {}});
  static Program program(
      [](std::string_view qualifier) { return qualifier == "__torch__" ? source : nullptr; }, 10);
  const Value root = read_torch_pickle(bytes, zip, "data/", program, run_method);
  const auto epoch = std::make_shared<Epoch>();
  freeze_state(root, epoch);
  describe(clone_state(root, *epoch, epoch));
  type_of(root);
}

}  // namespace
}  // namespace rushlight::core

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rushlight::core;
  within_limits([&](Context& context) {
    find_original_line(as_text(data, size), size % 32);
    load(as_text(data, size), [&](const Function& method, std::span<Value> arguments) {
      return interpret(method, arguments, context);
    });
  });
  within_limits([&](Context& /*context*/) { load(as_text(data, size), nullptr); });
  return 0;
}
