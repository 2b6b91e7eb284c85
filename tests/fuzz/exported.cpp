// The input serves as a torch.export archive's model.json.

#include <algorithm>

#include "autograd/host_operator.h"
#include "frontend/formats/exported/program.h"
#include "tests/fuzz/exercise.h"

using namespace rushlight::core;

namespace {

TensorRef ones(const std::string& /*name*/) {
  TensorRef tensor = Tensor::empty(DType::F32, {2, 3});
  std::fill_n(tensor->edit<float>(), tensor->numel(), 1.0F);
  return tensor;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  register_host_operator("exported::add_(Tensor(a!) total, Tensor x, float scale=1.) -> ()",
                         [](const Schema&, std::span<const Value>) { return Value(); }, {});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  within_limits([&](Context& context) {
    const Model model = exported::model_from_program(exported::Json::parse(as_text(data, size)), ones);
    exercise_methods(model.root.object().type(), context);
  });
  return 0;
}
