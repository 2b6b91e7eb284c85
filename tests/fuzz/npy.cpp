#include "frontend/formats/npy.h"

#include "runtime/ir/text/value_text.h"
#include "tests/fuzz/exercise.h"

using namespace rushlight::core;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  within_limits([&](Context& /*context*/) {
    const TensorRef tensor = read_npy(Input::over(as_text(data, size)));
    // Printing reads the elements.
    if (tensor->numel() > 0) to_text(tensor);
  });
  return 0;
}
