#include "cuda/memory.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "cuda/streams.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core::cuda {
namespace {

/// A request that no idle block fits frees the longest idle ones, down to this or to the most that has been
/// in use.
constexpr size_t least_idle_limit = size_t{256} << 20;
/// Lent blocks come back only when the host waits, so they are collected up to one of these.
constexpr size_t most_lent_blocks = 64;
constexpr size_t most_lent_bytes = size_t{256} << 20;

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
  enum class Kind : uint8_t {
    Own,
    Lent,  ///< Streams of others have used it.
    Borrowed,
  };

  Buffer(std::shared_ptr<StreamMemory> home, Block block, Kind kind)
      : DeviceBuffer(home->gpu_.index(), block.address), home_(std::move(home)), block_(block), kind_(kind) {}

  ~Buffer() override {
    if (kind_ != Kind::Borrowed) home_->take_back(block_, kind_ == Kind::Lent);
  }

  void upload(const std::byte* from, size_t bytes) override {
    if (bytes == 0) return;
    home_->check_is_not_captured("copies a tensor from the host");
    const Current current(home_->gpu_);
    driver().upload(address(), from, bytes, home_->stream());
    if (is_page_locked(from)) home_->synchronize();
  }

  void download(std::byte* to, size_t offset, size_t bytes) const override {
    if (bytes == 0) return;
    home_->check_is_not_captured("reads a tensor on the host");
    const Current current(home_->gpu_);
    driver().download(to, address() + offset, bytes, home_->stream());
    home_->synchronize();
  }

  std::shared_ptr<DeviceBuffer> duplicate(size_t bytes) const override {
    std::shared_ptr<DeviceBuffer> copy = home_->allocate(bytes);
    const Current current(home_->gpu_);
    if (bytes > 0) driver().copy(copy->address(), address(), bytes, home_->stream());
    return copy;
  }

  /// A graph cannot wait for work outside it. The host orders the graph's launches.
  void hand_over(uintptr_t stream) override {
    if (as_stream(stream) == home_->stream()) return;
    if (home_->is_captured() || !is_being_captured(home_->gpu_, as_stream(stream)))
      order_streams(home_->gpu_, home_->stream(), as_stream(stream));
    if (kind_ == Kind::Borrowed) return;
    kind_ = Kind::Lent;
    if (!KnownStreams::of(home_->gpu_).contains(as_stream(stream))) home_->has_met_strangers_ = true;
  }

 private:
  std::shared_ptr<StreamMemory> home_;
  Block block_;
  std::atomic<Kind> kind_;
};

StreamMemory::~StreamMemory() {
  std::vector<Block> blocks = lent_;
  blocks.insert(blocks.end(), from_former_streams_.begin(), from_former_streams_.end());
  for (const auto& [size, block] : idle_) blocks.push_back(block);
  if (blocks.empty() && former_streams_.empty()) return;
  KnownStreams& known = KnownStreams::of(gpu_);
  clean_up(gpu_, [&] {
    // Its destruction frees the blocks.
    const std::shared_ptr<const void> owner(nullptr, [blocks](const void* /*none*/) {
      for (const Block& block : blocks) driver().free.unchecked(block.address);
    });
    if (is_captured()) return known.release_when_idle(owner);
    reclaim(false);
    synchronize();
    if (!lent_.empty() && has_met_strangers_) return driver().synchronize_context();
    if (!lent_.empty()) known.release_when_idle(owner);
  });
  known.remove(this);
}

void StreamMemory::set_stream(Stream stream) {
  if (stream == stream_) return;
  if (is_captured() || is_being_captured(gpu_, stream))
    throw DeviceError("the stream cannot change during a capture; set it before that begins");
  {
    // A block that is released from here on must wait, since its readers may come after the event below.
    const std::lock_guard lock(mutex_);
    former_streams_[stream_] = last_switch_ = ++time_;
  }
  order_streams(gpu_, stream_, stream);
  stream_ = stream;
  KnownStreams::of(gpu_).set(this, stream);
}

void StreamMemory::synchronize() const {
  const Current current(gpu_);
  const ApartFromCaptures apart;
  driver().synchronize(stream());
}

bool StreamMemory::is_captured() const { return is_being_captured(gpu_, stream_); }

void StreamMemory::check_is_not_captured(std::string_view action) const {
  if (is_captured()) refuse_capture(action);
}

void StreamMemory::keep(std::shared_ptr<const void> used) {
  const void* identity = used.get();
  const std::lock_guard lock(mutex_);
  captured_.try_emplace(identity, std::move(used));
}

void StreamMemory::forget_captures() {
  decltype(captured_) released;  // Outside the lock, which the buffers take.
  const std::lock_guard lock(mutex_);
  released.swap(captured_);
}

void StreamMemory::take_back(Block block, bool is_lent) {
  const std::lock_guard lock(mutex_);
  used_bytes_ -= block.size;
  if (is_lent || block.time < last_switch_) return (is_lent ? lent_ : from_former_streams_).push_back(block);
  block.time = ++time_;
  idle_.emplace(block.size, block);
  idle_bytes_ += block.size;
}

std::optional<StreamMemory::Block> StreamMemory::take_idle(size_t size) {
  const std::lock_guard lock(mutex_);
  const auto best = idle_.lower_bound(size);
  if (best == idle_.end() || best->first > size + size / 4) return std::nullopt;
  idle_bytes_ -= best->first;
  return idle_.extract(best).mapped();
}

void StreamMemory::make_idle(std::vector<Block>& waiting, size_t count) {
  const std::lock_guard lock(mutex_);
  for (const Block& block : std::span(waiting).first(count)) {
    idle_.emplace(block.size, Block{block.address, block.size, ++time_});
    idle_bytes_ += block.size;
  }
  waiting.erase(waiting.begin(), waiting.begin() + static_cast<ptrdiff_t>(count));
}

/// Makes idle the blocks that other streams have used. Only those that were released beforehand are covered.
void StreamMemory::reclaim(bool at_any_cost) {
  std::unique_lock lock(mutex_);
  const size_t former = from_former_streams_.size();
  const size_t lent = lent_.size();
  size_t lent_bytes = 0;
  for (const Block& block : lent_) lent_bytes += block.size;
  uint64_t oldest = time_ + 1;
  for (const Block& block : from_former_streams_) oldest = std::min(oldest, block.time);
  const auto streams = former_streams_;
  lock.unlock();
  for (const auto& [other, left_at] : streams) {
    if (left_at > oldest && other != stream()) order_streams(gpu_, other, stream());
  }
  make_idle(from_former_streams_, former);
  if (lent == 0 || (!at_any_cost && lent < most_lent_blocks && lent_bytes < most_lent_bytes)) return;
  if (has_met_strangers_) driver().synchronize_context();
  if (has_met_strangers_ || KnownStreams::of(gpu_).wait()) make_idle(lent_, lent);
}

/// The driver need not wait for a block's last user before it frees the block.
void StreamMemory::free_idle_beyond(size_t bytes) {
  std::vector<Block> blocks;
  {
    const std::lock_guard lock(mutex_);
    if (idle_bytes_ <= bytes) return;
    for (const auto& [size, block] : std::exchange(idle_, {})) blocks.push_back(block);
    std::ranges::sort(blocks, {}, &Block::time);
    for (idle_bytes_ = 0; !blocks.empty() && idle_bytes_ + blocks.back().size <= bytes; blocks.pop_back())
      idle_bytes_ += idle_.emplace(blocks.back().size, blocks.back())->first;
  }
  synchronize();
  for (const Block& block : blocks) driver().free(block.address);
}

Address StreamMemory::take_from_driver(size_t bytes) {
  Address address = 0;
  Result result = driver().allocate.unchecked(&address, bytes);
  if (result == Result::OutOfMemory && !is_captured()) {
    reclaim(true);
    free_idle_beyond(0);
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
  const bool is_for_a_graph = is_captured();
  std::optional<Block> block = take_idle(size);
  if (!block) {
    const Current current(gpu_);
    const ApartFromCaptures apart;
    if (!is_for_a_graph) reclaim(false);
    block = take_idle(size);
    if (!block && !is_for_a_graph) free_idle_beyond(std::max(least_idle_limit, peak_bytes_));
    if (!block) block = {take_from_driver(size), size, 0};
  }
  {
    const std::lock_guard lock(mutex_);
    block->time = ++time_;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_ += block->size);
  }
  auto buffer = std::make_shared<Buffer>(shared_from_this(), *block, Buffer::Kind::Own);
  if (is_for_a_graph) keep(buffer);
  return buffer;
}

std::shared_ptr<DeviceBuffer> StreamMemory::share(const std::byte* from, size_t bytes) {
  check_is_not_captured("is not hot yet");
  const Current current(gpu_);
  const ApartFromCaptures apart;
  // The buffer gets a StreamMemory of its own. Otherwise a weight that outlives this instance would keep all
  // the instance's idle memory alive.
  const auto home = std::make_shared<StreamMemory>(gpu_);
  const size_t size = std::max<size_t>(bytes, 1);
  auto buffer = std::make_shared<Buffer>(home, Block{take_from_driver(size), home->used_bytes_ = size, 0},
                                         Buffer::Kind::Lent);
  if (bytes > 0) driver().upload(buffer->address(), from, bytes, stream());
  synchronize();
  return buffer;
}

std::shared_ptr<DeviceBuffer> StreamMemory::borrow(uint64_t address) {
  return std::make_shared<Buffer>(shared_from_this(), Block{address, 0, 0}, Buffer::Kind::Borrowed);
}

}  // namespace rushlight::core::cuda
