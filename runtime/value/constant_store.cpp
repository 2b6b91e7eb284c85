#include "runtime/value/constant_store.h"

#include <string_view>

namespace rushlight::core {
namespace {

std::string_view contents_of(const Storage& storage) {
  return {reinterpret_cast<const char*>(storage.data()), storage.size()};
}

}  // namespace

TensorRef ConstantStore::intern(Tensor& computed) {
  Storage& storage = computed.storage();
  storage.set_freeze({});
  if (!storage.weight()) return TensorRef(&computed);
  // Snapshots do the reading, so that the result does not hold its weight.
  const Ref<Storage> fresh = storage.snapshot();
  const size_t hash = std::hash<std::string_view>()(contents_of(*fresh));
  const std::lock_guard lock(mutex_);
  std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const std::shared_ptr<Weight> known = entry->second.lock();
    if (known && contents_of(*Weight::storage_of(known)) == contents_of(*fresh))
      return computed.over_copy(Weight::storage_of(known));
  }
  storage.weight()->charge_to(budget);
  by_hash_.emplace(hash, storage.weight());
  return computed.over_copy(storage.snapshot());
}

}  // namespace rushlight::core
