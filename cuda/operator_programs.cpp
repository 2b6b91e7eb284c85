#include "cuda/operator_programs.h"

#include <algorithm>

#include "cuda/program_builder.h"
#include "operators/attention/blocks.h"
#include "runtime/kernel/axes.h"
#include "runtime/size/size_space.h"

namespace rushlight::core::cuda {
namespace {

/// All that a program's code depends on.
class Key {
 public:
  template <class... Fields>
  void add(const Fields&... fields) {
    (bytes_.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  }

  /// One that is no parameter counts with its value.
  void add_size(Size size, bool is_parameter, Shape& parameters) {
    add(is_parameter ? int64_t{-1} : size.exact());
    if (is_parameter) parameters.push_back(size.exact());
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

bool is_parameter(Size size) { return !size.is(0) && !size.is(1); }

template <class KernelType, class Visit>
void for_each_size(KernelType& kernel, const Visit& visit) {
  std::ranges::for_each(kernel.extents, visit);
  for_each_access(kernel, [&](auto& access) {
    std::ranges::for_each(access.strides, visit);
    for (auto* size : {&access.offset, &access.jump, &access.limit}) visit(*size);
  });
}

bool is_parameter(const NativeKernel& kernel, size_t index) {
  using Geometry = attention::Geometry<char>;
  const bool shapes_the_code = kernel.algorithm == NativeKernel::Algorithm::Attention &&
                               index >= offsetof(Geometry, depth) && index <= offsetof(Geometry, masking);
  return !shapes_the_code && is_parameter(kernel.parameters[index]);
}

/// Replaces a size with the program's next parameter.
using Generalize = std::function<void(Size&)>;

const Program& find_or_build(Gpu& gpu, Key key,
                             const std::function<void(ProgramBuilder&, const Generalize&)>& build) {
  static std::mutex mutex;
  // Never destroyed, like the devices.
  static auto* programs = new std::unordered_map<std::string, std::shared_ptr<const Program>>;
  key.add(gpu.index());
  std::unique_lock lock(mutex);
  if (const auto known = programs->find(key.bytes()); known != programs->end()) return *known->second;
  lock.unlock();
  SizeSpace space;
  ProgramBuilder builder(gpu, {gpu.capability()});
  build(builder, [&](Size& size) {
    size = space.add_variable({}, {}, size.exact());
    builder.number(size);
  });
  Sizes atoms;
  std::shared_ptr<const Program> program = builder.finish(atoms);
  lock.lock();
  return *programs->try_emplace(key.bytes(), std::move(program)).first->second;
}

}  // namespace

const Program& program_for(Gpu& gpu, const Kernel& kernel, std::span<const DeviceOperand> operands,
                           Shape& sizes) {
  const Target target{gpu.capability()};
  const Schedule schedule = suits_blas(kernel, target) && Blas::is_installed(gpu)
                                ? Schedule{Schedule::Method::Blas}
                                : choose_schedule(kernel, target);
  Key key;
  key.add(NativeKernel::Algorithm::HostOnly, schedule, kernel.reduction, kernel.kept, kernel.extents.size(),
          operands.size());
  for (const DeviceOperand& operand : operands) key.add(operand.is_number);
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    key.add(body->instructions.size(), body->accesses.size());
    for (const auto& [op, type, used, immediate] : body->instructions) key.add(op, type, used, immediate);
    for (const Access& access : body->accesses) key.add(access.buffer, access.dtype, access.combination);
  }
  for_each_size(kernel, [&](Size size) { key.add_size(size, is_parameter(size), sizes); });
  return find_or_build(gpu, std::move(key), [&](ProgramBuilder& builder, const Generalize& generalize) {
    Kernel general = kernel;
    for_each_size(general, [&](Size& size) {
      if (is_parameter(size)) generalize(size);
    });
    ptx::Bindings buffers;
    for (const DeviceOperand& operand : operands)
      buffers.push_back({{builder.input(buffers.size())}, operand.is_number});
    builder.add_kernel(general, schedule, buffers);
  });
}

const Program& program_for(Gpu& gpu, const NativeKernel& kernel, Shape& sizes) {
  const bool is_serial = scans_serially(kernel);
  Key key;
  key.add(kernel.algorithm, kernel.combination, kernel.operands[0].dtype, is_serial);
  for (size_t index = 0; index < kernel.parameters.size(); ++index)
    key.add_size(kernel.parameters[index], is_parameter(kernel, index), sizes);
  return find_or_build(gpu, std::move(key), [&](ProgramBuilder& builder, const Generalize& generalize) {
    NativeKernel general = kernel;
    for (size_t index = 0; index < kernel.parameters.size(); ++index) {
      if (is_parameter(kernel, index)) generalize(general.parameters[index]);
    }
    std::vector<Number> buffers;
    while (buffers.size() < kernel.operands.size() + kernel.results.size())
      buffers.push_back(builder.input(buffers.size()));
    builder.add_native(general, is_serial, buffers);
  });
}

}  // namespace rushlight::core::cuda
