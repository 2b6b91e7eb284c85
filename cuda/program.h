#pragma once

#include "cuda/blas.h"
#include "cuda/ptx/kernel_emitter.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core::cuda {

/// The scratch buffers: one for a first stage's results, and two for copies of cuBLAS's operands.
inline constexpr size_t scratch_count = 3;
using ScratchSizes = std::array<size_t, scratch_count>;

/// The memory for intermediate results between a program's stages. Programs that run one after another may
/// share it.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const ScratchSizes& sizes, StreamMemory& memory);
  Address address(size_t index) const { return buffers_.at(index)->address(); }

 private:
  std::array<std::shared_ptr<DeviceBuffer>, scratch_count> buffers_;
};

/// What a run of a program is given.
struct Bindings {
  /// An address for each buffer, the address of one marked by `indirect`, or a number that goes by value.
  std::vector<uint64_t> words;
  /// The address of the failure flag. A failing kernel sets it, and later kernels then return early. Zero if
  /// nothing can fail.
  Address flag = 0;
  Stream stream = nullptr;
  const Blas* blas = nullptr;
  const Scratch* scratch = nullptr;
};

/// Marks the address of a slot that will hold the buffer's address. No real address is negative.
constexpr uint64_t indirect(Address slot) { return -slot; }

/// The GPU code for one kernel. Usually that is a single launch. Otherwise a first stage leaves sums in
/// scratch memory, and a second finishes them.
class Program final : public CompiledKernel {
 public:
  /// The PTX of each stage is added to `listing`, if there is one.
  Program(Gpu& gpu, const Kernel& kernel, const ptx::Options& options, std::string* listing = nullptr);

  bool can_fail() const { return can_fail_; }
  bool uses_blas() const { return gemm_.has_value(); }

  /// The bytes of each scratch buffer that a run needs; 0 for one that it does not.
  ScratchSizes scratch_sizes(const Bindings& bindings) const;
  /// The device's context must be current.
  void enqueue(const Bindings& bindings) const;

 private:
  struct Stage {
    ptx::Code code;
    std::shared_ptr<const Module> module;

    void enqueue(const Bindings& bindings) const;
  };

  /// cuBLAS cannot take an `indirect` address, so such an operand is first copied to scratch memory.
  struct GemmOperand {
    Access access;
    size_t bytes = 0;
    Stage copy;
  };

  bool can_fail_;
  size_t scratch_bytes_ = 0;
  std::optional<Gemm> gemm_;
  std::vector<GemmOperand> gemm_operands_;
  std::vector<Stage> stages_;
};

}  // namespace rushlight::core::cuda
