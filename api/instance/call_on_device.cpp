// The parts of a call that only a module on a GPU needs: moving arguments to and from it, and placing
// results.

#include <algorithm>

#include "api/instance/call.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

Ref<Storage> borrowed_on(Accelerator& accelerator, uintptr_t address, size_t size, bool writable) {
  return Storage::on_device(writable ? Storage::Kind::Borrowed : Storage::Kind::BorrowedReadOnly,
                            accelerator.borrow(address), size);
}

}  // namespace

/// The host may write to its tensors between calls without our knowing, so even those that Rushlight
/// allocated are treated as borrowed.
Ref<Storage> Call::lend_to_device(Storage& memory) {
  Accelerator* accelerator = instance_.context_.accelerator.get();
  const std::optional<int> device = memory.device();
  if (device && (accelerator == nullptr || (*device != accelerator->device() && memory.size() > 0))) {
    fail(
        "an argument is on cuda:{0} but the module is on {1}; copy it there, or load the model with the "
        "device 'cuda:{0}'",
        *device, accelerator == nullptr ? "the CPU" : fmt::format("cuda:{}", accelerator->device()));
  }
  has_device_argument_ |= device.has_value();
  if (device && memory.is_borrowed())
    return borrowed_on(*accelerator, memory.home_address(), memory.size(), memory.is_plainly_writable());
  if (device || !(memory.is_borrowed() || memory.is_plainly_writable())) return Ref(&memory);
  memory.settle();
  return Storage::borrow(const_cast<std::byte*>(memory.data()), memory.size(), memory.is_plainly_writable(),
                         std::make_shared<Ref<Storage>>(&memory));
}

/// Puts overlapping arguments on one storage. Otherwise each would have its own mirror on the GPU, and a
/// write through one would not show through another.
void Call::join_overlapping_loans() {
  SmallVector<Tensor*, 4> lent;
  for (const Loan& loan : loans_) {
    if (loan.tensor->storage().is_borrowed() && loan.tensor->storage().size() > 0)
      lent.push_back(loan.tensor.get());
  }
  const auto start_of = [](const Tensor* tensor) {
    return std::pair(tensor->storage().device(), tensor->storage().home_address());
  };
  std::ranges::sort(lent, {}, start_of);
  for (auto first = lent.begin(), last = first; first != lent.end(); first = last) {
    const auto [device, start] = start_of(*first);
    uintptr_t end = start + 1;
    bool writable = false;
    auto parts = std::make_shared<std::vector<Ref<Storage>>>();
    for (; last != lent.end() && start_of(*last) < std::pair(device, end); ++last) {
      const Storage& part = *parts->emplace_back(&(*last)->storage());
      end = std::max(end, part.home_address() + part.size());
      writable |= part.is_plainly_writable();
    }
    if (parts->size() == 1) continue;
    const Ref<Storage> whole =
        device ? borrowed_on(*instance_.context_.accelerator, start, end - start, writable)
               : Storage::borrow(reinterpret_cast<void*>(start), end - start, writable, parts);
    std::for_each(first, last, [&](Tensor* tensor) { tensor->move_into(whole); });
  }
}

void Call::end_loans_on_device() {
  std::exception_ptr failure;
  for (const Loan& loan : loans_) {
    Storage& storage = loan.tensor->storage();
    try {
      storage.settle();
      if (storage.is_borrowed() && is_kept(storage)) take_over(storage);
    } catch (const DeviceError&) {
      if (storage.is_borrowed()) storage.forget_contents();
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Copies a result that is one of the module's own tensors. If the caller wrote to it directly, the write
/// would reach only one side of its mirror.
Value Call::deliver(const Value& leaf) {
  if (!leaf.is_tensor()) return leaf;
  Accelerator& accelerator = *instance_.context_.accelerator;
  Storage& storage = leaf.tensor().storage();
  if (storage.is_borrowed() && storage.device().has_value() == has_device_argument_) return leaf;
  if (!storage.is_borrowed() && storage.is_plainly_writable() && !is_kept(storage)) {
    has_device_argument_ ? storage.move_to(accelerator) : storage.move_to_host();
    return leaf;
  }
  for (const auto& [original, copy] : delivered_copies_) {
    if (original == &storage) return leaf.tensor().over_copy(copy);
  }
  delivered_copies_.emplace_back(
      &storage, has_device_argument_ ? storage.snapshot_on(accelerator) : storage.snapshot());
  return leaf.tensor().over_copy(delivered_copies_.back().second);
}

}  // namespace rushlight::core
