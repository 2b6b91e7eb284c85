#include "cuda/backend.h"

#include <algorithm>

#include "cuda/operator_programs.h"
#include "cuda/recording.h"
#include "cuda/replay_compiler.h"

namespace rushlight::core {
namespace cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend(Gpu& gpu, bool allows_tf32) : gpu_(gpu), target_{gpu.capability(), allows_tf32} {}

  bool is_for_accelerator() const override { return true; }
  std::shared_ptr<const CompiledKernel> compile(const Kernel& /*kernel*/) override { return nullptr; }
  std::string listing(const Kernel& /*kernel*/) override { return {}; }
  void compile_replay(Replay& work) override { cuda::compile_replay(work, gpu_, target_); }
  std::string replay_listing(const Replay& work) override {
    return static_cast<const Program&>(*work.code).listing();
  }

 private:
  bool can_compile(const Kernel& /*kernel*/) const override { return true; }

  Gpu& gpu_;
  Target target_;
};

/// Memory whose contents need not survive its growth.
class Room {
 public:
  uint64_t address() const { return buffer_ ? buffer_->address() : 0; }
  size_t size() const { return size_; }
  const std::shared_ptr<DeviceBuffer>& buffer() const { return buffer_; }

  /// Sizes that creep up should not move it each time.
  void reserve(size_t bytes, StreamMemory& memory) {
    if (buffer_ && bytes <= size_) return;
    if (buffer_) bytes += bytes / 4;
    buffer_.reset();
    size_ = 0;
    buffer_ = memory.allocate(bytes);
    size_ = bytes;
  }

 private:
  std::shared_ptr<DeviceBuffer> buffer_;
  size_t size_ = 0;
};

class CudaAccelerator final : public Accelerator {
 public:
  explicit CudaAccelerator(Gpu& gpu) : memory_(std::make_shared<StreamMemory>(gpu)) {}
  ~CudaAccelerator() override { memory_->forget_captures(); }

  int device() const override { return memory_->gpu().index(); }
  std::shared_ptr<DeviceBuffer> allocate(size_t bytes) override { return memory_->allocate(bytes); }
  std::shared_ptr<DeviceBuffer> share(const std::byte* from, size_t bytes) override {
    return memory_->share(from, bytes);
  }
  std::shared_ptr<DeviceBuffer> borrow(uint64_t address) override { return memory_->borrow(address); }
  uintptr_t stream() const override { return reinterpret_cast<uintptr_t>(memory_->stream()); }
  void set_stream(uintptr_t stream) override { memory_->set_stream(as_stream(stream)); }
  uint64_t driver_allocations() const override { return memory_->driver_allocations(); }
  bool is_captured() const override { return memory_->is_captured(); }
  void keep(std::shared_ptr<const void> used) override { memory_->keep(std::move(used)); }

  uint64_t arena(size_t block, size_t bytes) override {
    arenas_.resize(std::max(arenas_.size(), block + 1));
    arenas_[block].reserve(bytes, *memory_);
    return arenas_[block].address();
  }

  bool run(const Kernel& kernel, std::span<const DeviceOperand> operands) override {
    Shape sizes;
    return run_operator(program_for(memory_->gpu(), kernel, operands, sizes), operands, sizes);
  }

  bool run(const NativeKernel& kernel, std::span<const DeviceOperand> operands) override {
    Shape sizes;
    return run_operator(program_for(memory_->gpu(), kernel, sizes), operands, sizes);
  }

  bool replay(const Replay& work, std::span<const uint64_t> inputs, std::span<const int64_t> sizes) override {
    const auto& program = static_cast<const Program&>(*work.code);
    const Current current(memory_->gpu());
    words_.resize(Program::first_input);
    words_.insert(words_.end(), inputs.begin(), inputs.end());
    prepare(program, sizes);
    if (is_captured()) {
      for (const Room& room : arenas_) keep(room.buffer());
      keep(scratch_.buffer());
      keep(work.code);
      launch_each(program, table_.data(), libraries_, memory_->stream());
    } else {
      recording_of(work).run(table_.data(), libraries_);
    }
    return has_succeeded(program);
  }

 private:
  struct Recorded {
    std::weak_ptr<const Replay> source;
    std::unique_ptr<Recording> recording;
  };

  bool run_operator(const Program& program, std::span<const DeviceOperand> operands, const Shape& sizes) {
    memory_->check_is_not_captured("is not hot yet");
    const Current current(memory_->gpu());
    words_.resize(Program::first_input);
    for (const DeviceOperand& operand : operands) words_.push_back(operand.word);
    prepare(program, {sizes.data(), sizes.size()});
    launch_each(program, table_.data(), libraries_, memory_->stream());
    return has_succeeded(program);
  }

  /// Fills the table, from the inputs in `words_`.
  void prepare(const Program& program, std::span<const int64_t> sizes) {
    libraries_.prepare(program.needs, *memory_);
    if (program.can_fail) {
      memory_->check_is_not_captured("waits for a check, such as that of an index");
      flag_.reserve(sizeof(uint32_t), *memory_);
      if (!std::exchange(is_flag_clear_, false))
        driver().fill_words(flag_.address(), 0, 1, memory_->stream());
    }
    words_[Program::FlagAddress] = flag_.address();
    for (;;) {
      words_[Program::ScratchAddress] = scratch_.address();
      program.formulas.evaluate(words_, sizes, table_);
      const auto bytes = static_cast<size_t>(program.scratch_bytes.in(table_.data()));
      if (bytes <= scratch_.size()) return;
      scratch_.reserve(bytes, *memory_);
    }
  }

  bool has_succeeded(const Program& program) {
    if (!program.can_fail) return true;
    uint32_t flag = 0;
    flag_.buffer()->download(reinterpret_cast<std::byte*>(&flag), 0, sizeof flag);
    return is_flag_clear_ = flag == 0;
  }

  Recording& recording_of(const Replay& work) {
    const auto known = recordings_.find(&work);
    if (known != recordings_.end() && !known->second.source.expired()) return *known->second.recording;
    std::erase_if(recordings_, [](const auto& entry) { return entry.second.source.expired(); });
    auto recording =
        std::make_unique<Recording>(std::static_pointer_cast<const Program>(work.code), *memory_);
    return *(recordings_[&work] = {work.weak_from_this(), std::move(recording)}).recording;
  }

  std::shared_ptr<StreamMemory> memory_;
  std::vector<Room> arenas_;
  Room scratch_, flag_;
  bool is_flag_clear_ = false;
  std::vector<uint64_t> words_;
  std::vector<int64_t> table_;
  Libraries libraries_;
  std::unordered_map<const Replay*, Recorded> recordings_;
};

}  // namespace
}  // namespace cuda

int count_cuda_devices() try { return cuda::count_devices(); } catch (const Error&) {
  return 0;
}

void set_cuda_library_folders(std::vector<std::string> folders) {
  cuda::set_library_folders(std::move(folders));
}

std::unique_ptr<Backend> make_cuda_backend(int device, bool allows_tf32) {
  return std::make_unique<cuda::CudaBackend>(cuda::Gpu::open(device), allows_tf32);
}

std::shared_ptr<Accelerator> make_cuda_accelerator(int device) {
  return std::make_shared<cuda::CudaAccelerator>(cuda::Gpu::open(device));
}

std::shared_ptr<DeviceBuffer> borrow_cuda_memory(uint64_t address) {
  return std::make_shared<cuda::StreamMemory>(address == 0 ? cuda::Gpu::open(0) : cuda::Gpu::holding(address))
      ->borrow(address);
}

}  // namespace rushlight::core
