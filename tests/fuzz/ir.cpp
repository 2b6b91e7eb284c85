#include "tests/fuzz/exercise.h"

using namespace rushlight::core;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  within_limits([&](Context& context) {
    const Model model = model_from_ir(
        std::make_shared<const Source>(Source{"graph.ir", std::string(as_text(data, size)), {}}));
    exercise_methods(model.root.object().type(), context);
  });
  return 0;
}
