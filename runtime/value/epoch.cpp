#include "runtime/value/epoch.h"

#include <map>
#include <tuple>

namespace rushlight::core {
namespace {

uint64_t unique_number() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

}  // namespace

/// Maps an epoch and a thaw to the epoch that follows. All the clones made since the last `advance` share it.
struct Epoch::Lineage {
  struct Successor {
    uint64_t number = unique_number();
    std::weak_ptr<const void> token;
  };

  std::mutex mutex;
  std::map<std::tuple<uint64_t, uint64_t, size_t>, Successor> successors;
};

Epoch::Epoch(const Epoch& parent) {
  const std::lock_guard lock(parent.mutex_);
  number_ = parent.number();
  token_ = parent.token_;
  lineage_ = parent.lineage_;
}

void Epoch::advance() {
  const std::lock_guard lock(mutex_);
  number_ = unique_number();
  token_ = std::make_shared<char>();
  lineage_ = std::make_shared<Lineage>();
}

void Epoch::thaw(uint64_t identity, size_t slot) {
  const std::lock_guard lock(mutex_);
  const std::lock_guard lineage_lock(lineage_->mutex);
  Lineage::Successor& next = lineage_->successors[{number(), identity, slot}];
  number_ = next.number;
  token_ = next.token.lock();
  if (!token_) next.token = token_ = std::make_shared<char>();
}

std::weak_ptr<const void> Epoch::lifetime() const {
  const std::lock_guard lock(mutex_);
  return token_;
}

Freeze Freeze::in(std::shared_ptr<Epoch> epoch) {
  epoch->advance();
  return {std::move(epoch), unique_number()};
}

}  // namespace rushlight::core
