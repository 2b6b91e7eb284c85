#include "cuda/memory.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/support/error.h"

namespace rushlight::core::cuda {
namespace {

/// With more idle memory than this, a request that no idle block fits frees them all: the sizes in use have
/// probably changed.
constexpr size_t most_idle_bytes = size_t{1} << 30;

/// Sizes fall into classes an eighth apart, so that a block serves similar requests.
size_t block_size(size_t bytes) {
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 8, 512);
  return (std::max<size_t>(bytes, 1) + step - 1) / step * step;
}

/// An asynchronous copy reads page-locked memory only when the stream reaches it, but other memory at once.
bool is_page_locked(const std::byte* memory) {
  unsigned type = 0;
  return driver().get_pointer_attribute.unchecked(&type, PointerAttribute::MemoryType,
                                                  reinterpret_cast<uintptr_t>(memory)) == Result::Success;
}

}  // namespace

class StreamMemory::Buffer final : public DeviceBuffer {
 public:
  enum class Fate : uint8_t {
    Recycled,
    Freed,  ///< Other streams may be using it, and the driver waits for them.
    LeftAlone,
  };

  Buffer(std::shared_ptr<StreamMemory> home, Address address, size_t size, Fate fate)
      : DeviceBuffer(home->gpu_.index(), address), home_(std::move(home)), size_(size), fate_(fate) {}

  ~Buffer() override {
    if (fate_ == Fate::Freed) clean_up(home_->gpu_, [&] { driver().free(address()); });
    if (fate_ != Fate::Recycled) return;
    const std::lock_guard lock(home_->mutex_);
    home_->idle_.emplace(size_, address());
    home_->idle_bytes_ += size_;
  }

  void upload(const std::byte* from, size_t bytes) override {
    if (bytes == 0) return;
    const Current current(home_->gpu_);
    driver().upload(address(), from, bytes, home_->stream());
    if (is_page_locked(from)) driver().synchronize(home_->stream());
  }

  void download(std::byte* to, size_t offset, size_t bytes) const override {
    if (bytes == 0) return;
    const Current current(home_->gpu_);
    driver().download(to, address() + offset, bytes, home_->stream());
    driver().synchronize(home_->stream());
  }

  std::shared_ptr<DeviceBuffer> duplicate(size_t bytes) const override {
    std::shared_ptr<DeviceBuffer> copy = home_->allocate(bytes);
    const Current current(home_->gpu_);
    if (bytes > 0) driver().copy(copy->address(), address(), bytes, home_->stream());
    return copy;
  }

  void hand_over(uintptr_t stream) override {
    if (as_stream(stream) == home_->stream()) return;
    home_->precede(as_stream(stream));
    if (fate_ == Fate::Recycled) fate_ = Fate::Freed;
  }

 private:
  std::shared_ptr<StreamMemory> home_;
  size_t size_;
  std::atomic<Fate> fate_;
};

StreamMemory::~StreamMemory() {
  clean_up(gpu_, [&] { release_idle(); });
}

void StreamMemory::precede(Stream other) const {
  const Current current(gpu_);
  Event event = nullptr;
  driver().create_event(&event, event_without_timing);
  Result result = driver().record_event.unchecked(event, stream());
  if (result == Result::Success) result = driver().wait_for_event.unchecked(other, event, 0);
  driver().destroy_event(event);
  check(result, driver().wait_for_event.symbol);
}

void StreamMemory::set_stream(Stream stream) {
  if (stream != stream_) precede(stream);
  stream_ = stream;
}

void StreamMemory::synchronize() const {
  const Current current(gpu_);
  driver().synchronize(stream());
}

void StreamMemory::release_idle() {
  const std::lock_guard lock(mutex_);
  idle_bytes_ = 0;
  for (const auto& [size, address] : std::exchange(idle_, {})) driver().free(address);
}

Address StreamMemory::take_from_driver(size_t bytes) {
  const Current current(gpu_);
  Address address = 0;
  Result result = driver().allocate.unchecked(&address, bytes);
  if (result == Result::OutOfMemory) {
    release_idle();
    result = driver().allocate.unchecked(&address, bytes);
  }
  if (result == Result::OutOfMemory) {
    throw DeviceError(
        fmt::format("out of GPU memory: cuda:{} has no room for {} more bytes", gpu_.index(), bytes));
  }
  check(result, driver().allocate.symbol);
  ++driver_allocations_;
  return address;
}

std::shared_ptr<DeviceBuffer> StreamMemory::allocate(size_t bytes) {
  const size_t size = block_size(bytes);
  std::unique_lock lock(mutex_);
  if (auto idle = idle_.extract(size)) {
    idle_bytes_ -= size;
    return std::make_shared<Buffer>(shared_from_this(), idle.mapped(), size, Buffer::Fate::Recycled);
  }
  const bool hoards = idle_bytes_ > most_idle_bytes;
  lock.unlock();
  const Current current(gpu_);
  if (hoards) release_idle();
  return std::make_shared<Buffer>(shared_from_this(), take_from_driver(size), size, Buffer::Fate::Recycled);
}

std::shared_ptr<DeviceBuffer> StreamMemory::share(const std::byte* from, size_t bytes) {
  // The buffer gets a StreamMemory of its own. Otherwise a weight that outlives this instance would keep all
  // the instance's idle memory alive.
  auto buffer =
      std::make_shared<Buffer>(std::make_shared<StreamMemory>(gpu_),
                               take_from_driver(std::max<size_t>(bytes, 1)), bytes, Buffer::Fate::Freed);
  const Current current(gpu_);
  if (bytes > 0) driver().upload(buffer->address(), from, bytes, stream());
  driver().synchronize(stream());
  return buffer;
}

std::shared_ptr<DeviceBuffer> StreamMemory::borrow(uint64_t address) {
  return std::make_shared<Buffer>(shared_from_this(), address, 0, Buffer::Fate::LeftAlone);
}

}  // namespace rushlight::core::cuda
