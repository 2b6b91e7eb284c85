#include "runtime/value/epoch.h"

namespace rushlight::core {
namespace {

uint64_t unique_number() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

}  // namespace

Epoch::Epoch(const Epoch& parent) {
  const std::lock_guard lock(parent.mutex_);
  number_ = parent.number();
  token_ = parent.token_;
}

void Epoch::advance() {
  const std::lock_guard lock(mutex_);
  number_ = unique_number();
  token_ = std::make_shared<char>();
}

std::weak_ptr<const void> Epoch::lifetime() const {
  const std::lock_guard lock(mutex_);
  return token_;
}

Freeze Freeze::in(std::shared_ptr<Epoch> epoch) { return {std::move(epoch), unique_number()}; }

}  // namespace rushlight::core
