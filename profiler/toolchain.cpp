#include "profiler/toolchain.h"

#include <algorithm>

#include "cpu/backend.h"
#include "cpu/scalar_generator.h"
#include "cuda/backend.h"
#include "operators/generated/kernel_cache.h"
#include "profiler/pipeline.h"

namespace rushlight::core {
namespace {

EngineOptions checked(EngineOptions options) {
  for (const Threshold& threshold : thresholds())
    set_threshold(options, threshold.name, options.*threshold.member);
  for (const std::string& name : options.disable_passes) check_optional_pass(name);
  if (const double rate = options.guard_failure_rate; !(rate >= 0) || rate > 1)
    fail("guard_failure_rate must be between 0 and 1, but it is {}", rate);
  return options;
}

}  // namespace

Toolchain::Toolchain(EngineOptions given)
    : options(checked(std::move(given))),
      backend(options.gpu ? make_cuda_backend(*options.gpu, options.tf32_products != 0)
                          : make_cpu_backend(options.isa)),
      scalar_generator(std::ranges::count(options.disable_passes, scalar_loop_pass) == 0
                           ? make_scalar_generator()
                           : nullptr),
      fault_injector(options.guard_failure_rate > 0
                         ? std::make_shared<FaultInjector>(options.guard_failure_rate)
                         : options.fault_injector),
      monitor(options),
      kernels(options.optimize && backend && backend->cost_model() != nullptr
                  ? std::make_unique<KernelCache>(*backend, *constants.budget, options.threads)
                  : nullptr) {
  if (backend) backend->declines_draws = options.fallback_random;
}

Toolchain::~Toolchain() = default;

}  // namespace rushlight::core
