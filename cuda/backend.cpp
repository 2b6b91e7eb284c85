#include "cuda/backend.h"

#include <algorithm>

#include "cuda/recording.h"

namespace rushlight::core {
namespace cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Gpu& gpu) : gpu_(gpu) {}

  bool is_for_accelerator() const override { return true; }

  /// Tiles go through shared memory, so no operand needs packing.

  std::shared_ptr<const CompiledKernel> compile(const Kernel& kernel) override {
    return std::make_shared<Program>(gpu_, kernel, ptx::Options{});
  }

  std::string listing(const Kernel& kernel) override {
    std::string text;
    const Program program(gpu_, kernel, {}, &text);
    return program.uses_blas() ? "// The product is cuBLAS's.\n" + text : text;
  }

 private:
  bool can_compile(const Kernel& /*kernel*/) const override { return true; }

  Gpu& gpu_;
};

class CudaAccelerator final : public Accelerator {
 public:
  explicit CudaAccelerator(Gpu& gpu) : memory_(std::make_shared<StreamMemory>(gpu)) {}

  int device() const override { return memory_->gpu().index(); }
  std::shared_ptr<DeviceBuffer> allocate(size_t bytes) override { return memory_->allocate(bytes); }
  std::shared_ptr<DeviceBuffer> share(const std::byte* from, size_t bytes) override {
    return memory_->share(from, bytes);
  }
  std::shared_ptr<DeviceBuffer> borrow(uint64_t address) override { return memory_->borrow(address); }
  uintptr_t stream() const override { return reinterpret_cast<uintptr_t>(memory_->stream()); }
  void set_stream(uintptr_t stream) override { memory_->set_stream(as_stream(stream)); }
  uint64_t driver_allocations() const override { return memory_->driver_allocations(); }

  uint64_t arena(size_t bytes) override {
    if (!arena_ || bytes > arena_size_) {
      arena_.reset();
      arena_ = allocate(arena_size_ = bytes);
    }
    return arena_->address();
  }

  bool run(const Kernel& kernel, std::span<const DeviceOperand> operands) override {
    ptx::Options options{.sizes_vary = true, .by_value = {}};
    Bindings bindings{.words = {}, .stream = memory_->stream()};
    for (const DeviceOperand& operand : operands) {
      if (operand.kind == DeviceOperand::Kind::Number)
        options.by_value.push_back(static_cast<int>(bindings.words.size()));
      bindings.words.push_back(operand.word);
    }
    const Current current(memory_->gpu());
    const Program program(memory_->gpu(), kernel, options);
    const Scratch scratch(program.scratch_sizes(bindings), *memory_);
    bindings.scratch = &scratch;
    bindings.blas = blas_for(program);
    const std::shared_ptr<DeviceBuffer> flag = program.can_fail() ? allocate(sizeof(uint32_t)) : nullptr;
    if (flag) {
      const std::array<std::byte, sizeof(uint32_t)> zero{};
      flag->upload(zero.data(), zero.size());
      bindings.flag = flag->address();
    }
    program.enqueue(bindings);
    return !flag || !has_failed(*flag);
  }

  bool replay(const Replay& launches, std::span<const DeviceOperand> operands) override {
    const auto known = recordings_.find(&launches);
    if (known != recordings_.end() && !known->second.source.expired() &&
        known->second.recording->fits(operands)) {
      return known->second.recording->run(operands);
    }
    std::erase_if(recordings_, [&](const auto& entry) {
      return entry.first == &launches || entry.second.source.expired();
    });
    for (const auto& launch : launches.launches) blas_for(static_cast<const Program&>(*launch->code));
    auto recording = std::make_unique<Recording>(launches, operands, *memory_, blas_.get());
    return (recordings_[&launches] = {launches.weak_from_this(), std::move(recording)})
        .recording->run(operands);
  }

 private:
  struct Recorded {
    std::weak_ptr<const Replay> source;
    std::unique_ptr<Recording> recording;
  };

  const Blas* blas_for(const Program& program) {
    if (program.uses_blas() && !blas_) blas_ = std::make_unique<Blas>(*memory_);
    return blas_.get();
  }

  std::shared_ptr<StreamMemory> memory_;
  std::shared_ptr<DeviceBuffer> arena_;
  size_t arena_size_ = 0;
  std::unique_ptr<Blas> blas_;
  std::unordered_map<const Replay*, Recorded> recordings_;
};

}  // namespace
}  // namespace cuda

int count_cuda_devices() try { return cuda::count_devices(); } catch (const Error&) {
  return 0;
}

std::unique_ptr<Backend> make_cuda_backend(int device) {
  return std::make_unique<cuda::CudaBackend>(cuda::Gpu::open(device));
}

std::shared_ptr<Accelerator> make_cuda_accelerator(int device) {
  return std::make_shared<cuda::CudaAccelerator>(cuda::Gpu::open(device));
}

std::shared_ptr<DeviceBuffer> borrow_cuda_memory(uint64_t address) {
  return std::make_shared<cuda::StreamMemory>(address == 0 ? cuda::Gpu::open(0) : cuda::Gpu::holding(address))
      ->borrow(address);
}

}  // namespace rushlight::core
