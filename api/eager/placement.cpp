#include "api/eager/placement.h"

#include "api/instance/map_leaves.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {

void list_tensors(const Value& value, Tensors& tensors) {
  if (value.is_tensor()) tensors.emplace_back(&value.tensor());
  if (!is_container(value)) return;
  const Nesting nesting;
  for (const Value& item : children_of(value)) list_tensors(item, tensors);
}

std::optional<int> gpu_among(const Tensors& tensors) {
  std::optional<int> gpu;
  for (const TensorRef& tensor : tensors) {
    const std::optional<int> own = tensor->storage().device();
    if (gpu && own && gpu != own)
      fail("the tensors are on cuda:{} and cuda:{}; move one with to()", *gpu, *own);
    if (own) gpu = own;
  }
  return gpu;
}

void settle_all(const Tensors& tensors) {
  for (const TensorRef& tensor : tensors) tensor->storage().settle();
}

void move_home(Storage& storage, Accelerator* accelerator) {
  const uint64_t version = storage.version();
  if (accelerator == nullptr || storage.device().value_or(accelerator->device()) != accelerator->device())
    storage.move_to_host();
  if (accelerator != nullptr) storage.move_to(*accelerator);
  storage.rewind_to(version);
}

void place_results(const Value& result, Context& context, const std::function<bool(const Storage&)>& is_old) {
  Tensors results;
  list_tensors(result, results);
  for (const TensorRef& tensor : results) {
    Storage& storage = tensor->storage();
    if (storage.device() || storage.is_borrowed() || storage.freeze() || is_old(storage)) {
      storage.settle();
    } else {
      move_home(storage, context.accelerator.get());
    }
  }
}

}  // namespace rushlight::core
