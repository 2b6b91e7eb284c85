#include "cpu/backend.h"

#include <algorithm>
#include <mutex>

#include "cpu/x86/kernel_emitter.h"
#include "cpu/x86/sampler_emitter.h"

namespace rushlight::core {
namespace {

/// Generated code reaches a buffer's elements with 32-bit displacements.
constexpr int64_t most_bytes_in_reach = int64_t{1} << 30;

struct MachineCode final : CompiledKernel {
  explicit MachineCode(std::shared_ptr<asmjit::JitRuntime> owner) : runtime(std::move(owner)) {}
  ~MachineCode() override {
    if (entry != nullptr) runtime->release(entry);
  }
  template <class Function>
  Function as() const {
    return asmjit::ptr_as_func<Function>(asmjit::func_as_ptr(entry));
  }

  std::shared_ptr<asmjit::JitRuntime> runtime;
  cpu::Samplers samplers;
};

/// asmjit is built without exceptions, so its first error is kept and raised afterwards.
struct FirstError final : asmjit::ErrorHandler {
  void handleError(asmjit::Error /*code*/, const char* text, asmjit::BaseEmitter* /*origin*/) override {
    if (message.empty()) message = text;
  }
  std::string message;
};

class X86Backend final : public Backend {
 public:
  explicit X86Backend(cpu::VectorUnit unit) : unit_(unit) {}

  bool can_compile(const Kernel& kernel) const override {
    const auto is_near = [&](const Access& access) {
      const Reach reach = access.reach(kernel.extents);
      return (reach.high - reach.low) * element_size(access.dtype) <= most_bytes_in_reach;
    };
    return std::ranges::all_of(kernel.inner.accesses, is_near) &&
           std::ranges::all_of(kernel.outer.accesses, is_near);
  }

  std::optional<Tiling> choose_tiling(const Kernel& kernel, std::array<bool, 2> is_constant) const override {
    return cpu::choose_tiling(kernel, is_constant, unit_);
  }

  std::shared_ptr<const CompiledKernel> compile(const Kernel& kernel) override {
    const std::lock_guard lock(mutex_);
    if (cache_.size() >= next_sweep_) {
      std::erase_if(cache_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * cache_.size() + 64;
    }
    std::weak_ptr<const CompiledKernel>& cached = cache_[to_string(kernel)];
    std::shared_ptr<const CompiledKernel> code = cached.lock();
    if (!code) cached = code = generate(kernel);
    return code;
  }

  std::string listing(const Kernel& kernel) override {
    const std::lock_guard lock(mutex_);
    asmjit::StringLogger logger;
    logger.setIndentation(asmjit::FormatIndentationGroup::kCode, 2);
    generate(kernel, &logger);
    return logger.data();
  }

 private:
  std::shared_ptr<const CompiledKernel> generate(const Kernel& kernel, asmjit::Logger* logger = nullptr) {
    cpu::Samplers samplers;
    for (const Body* body : {&kernel.inner, &kernel.outer}) {
      for (const Instruction& instruction : body->instructions) {
        if (instruction.op == ScalarOp::Random) samplers[instruction.type] = sampler_for(instruction.type);
      }
    }
    const std::shared_ptr<MachineCode> code = assemble(
        [&](asmjit::x86::Compiler& compiler) { cpu::emit_kernel(compiler, unit_, kernel, samplers); },
        logger);
    code->samplers = std::move(samplers);
    return code;
  }

  std::shared_ptr<const Sampler> sampler_for(DType type) {
    struct Generated {
      std::shared_ptr<const MachineCode> philox, transform;
      Sampler sampler;
    };
    std::shared_ptr<const Sampler>& known = samplers_[type];
    if (known) return known;
    const auto philox = assemble([&](asmjit::x86::Compiler& compiler) { cpu::emit_philox(compiler, unit_); });
    std::shared_ptr<const MachineCode> transform;
    if (const Body* body = Sampler::transform_of(type))
      transform =
          assemble([&](asmjit::x86::Compiler& compiler) { cpu::emit_transform(compiler, unit_, *body); });
    // A row of a product's tile is half a batch.
    const Sampler sampler(type, cpu::sampler_batch(unit_) / (transform ? 1 : 2),
                          philox->as<Sampler::Generate>(),
                          transform ? transform->as<Sampler::Transform>() : nullptr);
    const auto made = std::make_shared<Generated>(Generated{philox, transform, sampler});
    return known = {made, &made->sampler};
  }

  std::shared_ptr<MachineCode> assemble(const std::function<void(asmjit::x86::Compiler&)>& emit,
                                        asmjit::Logger* logger = nullptr) {
    FirstError error;
    asmjit::CodeHolder holder;
    holder.init(runtime_->environment());
    holder.setErrorHandler(&error);
    holder.setLogger(logger);
    asmjit::x86::Compiler compiler(&holder);
    emit(compiler);
    compiler.finalize();
    ensure(error.message.empty(), error.message);
    auto code = std::make_shared<MachineCode>(runtime_);
    if (const asmjit::Error failure = runtime_->add(&code->entry, &holder)) {
      fail("the system gives no executable memory ({})", asmjit::DebugUtils::errorAsString(failure));
    }
    code->size = holder.codeSize();
    return code;
  }

  cpu::VectorUnit unit_;
  std::shared_ptr<asmjit::JitRuntime> runtime_ = std::make_shared<asmjit::JitRuntime>();
  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const CompiledKernel>> cache_;
  size_t next_sweep_ = 0;
  cpu::Samplers samplers_;
};

}  // namespace

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
#ifdef __x86_64__
  // These also ask whether the operating system saves the registers.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        asmjit::CpuInfo::host().features().x86().hasF16C();
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (has_avx2 && has_avx512) names.emplace_back("avx512");
  if (has_avx2) names.emplace_back("avx2");
#endif
  return names;
}

std::unique_ptr<Backend> make_cpu_backend(std::string_view isa) {
  const std::vector<std::string> available = available_isas();
  if (isa == "auto") return available.empty() ? nullptr : make_cpu_backend(available.front());
  if (isa == "neon") refuse("there is no back end for NEON; use the instruction set 'auto'");
  if (isa != "avx512" && isa != "avx2")
    fail("there is no instruction set '{}'; use auto, avx512 or avx2", isa);
  if (std::ranges::count(available, isa) == 0)
    refuse("this processor lacks {}; use the instruction set 'auto'", isa);
  return std::make_unique<X86Backend>(isa == "avx512" ? cpu::avx512 : cpu::avx2);
}

}  // namespace rushlight::core
