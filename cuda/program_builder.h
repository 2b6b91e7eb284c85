#pragma once

#include "cuda/program.h"
#include "cuda/ptx/kernel_emitter.h"

namespace rushlight::core::cuda {

/// Makes a Program from kernels, in the order in which they run.
class ProgramBuilder {
 public:
  ProgramBuilder(Gpu& gpu, const Target& target) : gpu_(gpu), target_(target) {}

  const Target& target() const { return target_; }
  Number input(size_t index) const { return program_->formulas.word(Program::first_input + index); }
  Number number(Size size) const { return program_->formulas.of(size); }

  /// From here on, kernels have the failure flag. Call it before adding one that can fail.
  void expect_failure();
  /// What `add` adds runs `count` times.
  void repeat(Number count, const std::function<void()>& add);

  /// Usually this is a single launch. Otherwise a first stage leaves sums in scratch memory, and a second
  /// finishes them.
  void add_kernel(const Kernel& kernel, const Schedule& schedule, const ptx::Bindings& buffers);
  /// `is_serial` is for a scan.
  void add_native(const NativeKernel& kernel, bool is_serial, std::span<const Number> buffers);
  void add_code(const std::function<ptx::Code(ptx::Writer&)>& emit);

  /// Also gives the sizes whose values the program's formulas take.
  std::shared_ptr<const Program> finish(Sizes& sizes);

 private:
  Number scratch(Number bytes) const;
  void add_stage(Program::Stage stage);
  void add_call(const std::vector<Number>& parameters, LibraryCall call);
  void add_in_parts(const Kernel& kernel, const Schedule& schedule, ptx::Bindings buffers);
  void add_gemm(const Kernel& kernel, const ptx::Bindings& buffers);
  void add_convolution(const Kernel& kernel, const ptx::Bindings& buffers);
  /// A library leaves the sums in scratch memory, dense in this order of axes, and the outer body follows.
  Number room_for_sums(const Kernel& kernel) const;
  void add_epilogue(const Kernel& kernel, const Axes& order, ptx::Bindings buffers);
  void add_sort(const NativeKernel& kernel, std::span<const Number> buffers,
                std::span<const Number> parameters);
  void add_scan(const NativeKernel& kernel, bool is_serial, std::span<const Number> buffers,
                std::span<const Number> parameters);

  Gpu& gpu_;
  Target target_;
  std::shared_ptr<Program> program_ = std::make_shared<Program>();
  Number flag_;
};

}  // namespace rushlight::core::cuda
