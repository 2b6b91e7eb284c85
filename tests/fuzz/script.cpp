// Script as a user types it, or as an archive holds it if it defines the module M.

#include "frontend/formats/load.h"
#include "tests/fuzz/exercise.h"

using namespace rushlight::core;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = as_text(data, size);
  within_limits([&](Context& context) {
    if (text.find("class M(Module)") == std::string_view::npos) {
      const Model model = load_model(Input::over(text), {});
      return exercise_methods(model.root.object().type(), context);
    }
    const auto source = std::make_shared<const Source>(Source{"code.py", std::string(text), {}});
    const int version = size % 2 == 0 ? 10 : 1;
    Program program([&](std::string_view qualifier) { return qualifier == "__torch__" ? source : nullptr; },
                    version);
    program.set_constants({1});
    if (const TypePtr type = program.find_class("__torch__.M")) exercise_methods(type, context);
  });
  return 0;
}
