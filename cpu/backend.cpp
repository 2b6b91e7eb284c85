#include "cpu/backend.h"

#include <algorithm>
#include <mutex>

#include "cpu/kernels/costs.h"
#include "cpu/kernels/kernel_emitter.h"
#include "cpu/kernels/sampler_emitter.h"
#include "cpu/machine_code.h"

namespace rushlight::core {
namespace {

using cpu::MachineCode;
using Kernels = std::span<const Kernel* const>;

/// Generated code reaches a buffer's elements with 32-bit displacements.
constexpr int64_t most_bytes_in_reach = int64_t{1} << 30;

/// Leaves out the axes whose extent or stride varies, along which LoopNest keeps its displacements small.
Reach constant_reach(const Kernel& kernel, const Access& access) {
  Layout walked{access.dtype, {}, {}};
  const auto add_axis = [&](Size extent, Size stride) {
    if (!extent.is_constant() || !stride.is_constant()) return;
    walked.sizes.push_back(extent.exact());
    walked.strides.push_back(stride.exact());
  };
  for (size_t axis = 0; axis < access.strides.size(); ++axis)
    add_axis(kernel.extents[axis], access.strides[axis]);
  if (access.is_indexed()) add_axis(access.limit, access.jump);
  return walked.reach();
}

class CpuBackend final : public Backend, public CostModel {
 public:
  explicit CpuBackend(cpu::VectorUnit unit) : unit_(unit) {}

  bool can_compile(const Kernel& kernel) const override {
    const auto is_near = [&](const Access& access) {
      const Reach reach = constant_reach(kernel, access);
      return (reach.high - reach.low) * element_size(access.dtype) <= most_bytes_in_reach;
    };
    return std::ranges::all_of(kernel.inner.accesses, is_near) &&
           std::ranges::all_of(kernel.outer.accesses, is_near);
  }

  const CostModel* cost_model() const override { return this; }
  Estimate estimate(const Kernel& kernel, std::span<const Freedom> freedoms) const override {
    return cpu::estimate(kernel, freedoms, unit_);
  }
  int64_t terms_in_a_lane(DType factor, DType packed, bool has_reduced_range) const override {
    return unit_.terms_in_a_lane(factor, packed, has_reduced_range);
  }

  std::shared_ptr<const CompiledKernel> compile(const Kernel& kernel) override {
    return cached(cache_key_of(kernel), [&] { return generate(kernel); });
  }

  std::shared_ptr<const CompiledKernel> compile_loop(Kernels kernels) override {
    std::string key = "loop";
    for (const Kernel* kernel : kernels)
      key += fmt::format("\nof {} buffers\n{}", buffer_count(*kernel), cache_key_of(*kernel));
    return cached(key, [&] { return generate_loop(kernels); });
  }

  std::string listing(const Kernel& kernel) override {
    const std::lock_guard lock(mutex_);
    return cpu::listing_of([&](asmjit::Logger* logger) { generate(kernel, logger); });
  }

  std::string loop_listing(Kernels kernels) override {
    const std::lock_guard lock(mutex_);
    return cpu::listing_of([&](asmjit::Logger* logger) { generate_loop(kernels, logger); });
  }

 private:
  using Code = std::shared_ptr<const CompiledKernel>;

  Code cached(const std::string& key, const std::function<Code()>& make) {
    const std::lock_guard lock(mutex_);
    if (cache_.size() >= next_sweep_) {
      std::erase_if(cache_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * cache_.size() + 64;
    }
    std::weak_ptr<const CompiledKernel>& known = cache_[key];
    Code code = known.lock();
    if (!code) known = code = make();
    return code;
  }

  Code generate(const Kernel& kernel, asmjit::Logger* logger = nullptr) {
    const cpu::Samplers samplers = samplers_of(std::array{&kernel});
    return assemble_with(
        samplers, [&](cpu::Emitter& emitter) { cpu::emit_kernel(emitter, kernel, samplers); }, logger);
  }

  Code generate_loop(Kernels kernels, asmjit::Logger* logger = nullptr) {
    const cpu::Samplers samplers = samplers_of(kernels);
    return assemble_with(
        samplers, [&](cpu::Emitter& emitter) { cpu::emit_kernel_loop(emitter, kernels, samplers); }, logger);
  }

  cpu::Samplers samplers_of(Kernels kernels) {
    cpu::Samplers samplers;
    for (const Kernel* kernel : kernels) {
      for (const Body* body : {&kernel->inner, &kernel->outer}) {
        for (const Instruction& instruction : body->instructions) {
          if (instruction.op == ScalarOp::Random) samplers[instruction.type] = sampler_for(instruction.type);
        }
      }
    }
    return samplers;
  }

  /// The code keeps the samplers alive.
  Code assemble_with(const cpu::Samplers& samplers, const std::function<void(cpu::Emitter&)>& emit,
                     asmjit::Logger* logger) {
    const std::shared_ptr<MachineCode> code = cpu::assemble(unit_, emit, logger);
    for (const auto& [type, sampler] : samplers) code->callees.push_back(sampler);
    return code;
  }

  std::shared_ptr<const Sampler> sampler_for(DType type) {
    struct Generated {
      std::shared_ptr<const MachineCode> philox, transform;
      Sampler sampler;
    };
    std::shared_ptr<const Sampler>& known = samplers_[type];
    if (known) return known;
    const auto philox = cpu::assemble(unit_, cpu::emit_philox);
    std::shared_ptr<const MachineCode> transform;
    if (const Body* body = Sampler::transform_of(type))
      transform = cpu::assemble(unit_, [&](cpu::Emitter& emitter) { cpu::emit_transform(emitter, *body); });
    // Without a transform, half a batch is allowed, which is what one row of a product's tile needs.
    const Sampler sampler(type, cpu::sampler_batch(unit_) / (transform ? 1 : 2),
                          philox->as<Sampler::Generate>(),
                          transform ? transform->as<Sampler::Transform>() : nullptr);
    const auto made = std::make_shared<Generated>(Generated{philox, transform, sampler});
    return known = {made, &made->sampler};
  }

  cpu::VectorUnit unit_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const CompiledKernel>> cache_;
  size_t next_sweep_ = 0;
  cpu::Samplers samplers_;
};

std::optional<cpu::VectorUnit> modelled_unit;

}  // namespace

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
  for (const cpu::InstructionSet& set : cpu::available_instruction_sets()) names.emplace_back(set.name);
  return names;
}

void set_modelled_unit(cpu::VectorUnit unit) { modelled_unit = unit; }

std::unique_ptr<Backend> make_cpu_backend(std::string_view isa) {
  for (const cpu::InstructionSet& set : cpu::available_instruction_sets()) {
    if (isa == "auto" || isa == set.name) return std::make_unique<CpuBackend>(set.unit);
  }
  if (isa == "auto") return nullptr;
  if (isa == "modelled" && modelled_unit) return std::make_unique<CpuBackend>(*modelled_unit);
  if (isa != "amx" && isa != "avx512" && isa != "avx2" && isa != "neon")
    fail("there is no instruction set '{}'; use auto, amx, avx512, avx2 or neon", isa);
  refuse("this processor lacks {}; use the instruction set 'auto'", isa);
}

}  // namespace rushlight::core
