#include "operators/generated/kernel_cache.h"

#include "runtime/kernel/axes.h"
#include "runtime/size/size_space.h"

namespace rushlight::core {
namespace {

constexpr size_t most_kinds = 4096;
/// Short axes and strides, as of a filter's taps or of coordinates, are worth code of their own.
constexpr int64_t largest_built_in = 4;
constexpr int64_t usual_stride = 1040;

/// What compiling takes, roughly.
double nanoseconds_to_compile(const Kernel& kernel) {
  const auto instructions = kernel.inner.instructions.size() + kernel.outer.instructions.size();
  return kernel.tiling ? 1.5e6 : 2e5 + 1e4 * static_cast<double>(instructions);
}

/// The code is laid out for this extent. It depends on the kind alone, and not on which call came first.
int64_t usual_extent(int64_t extent, bool is_of_terms_in_tiles) {
  if (is_of_terms_in_tiles) return extent < 8192 ? 128 : 16384;
  return extent <= largest_built_in ? 2 : extent < 32 ? 14 : 256;
}

/// Calls `visit(number, sample)` for each of the kernel's numbers, the extents first. The sample is 0 for one
/// that is built into the code.
template <class Visit>
void for_each_number(Kernel& kernel, uint64_t open_axes, const Visit& visit) {
  for (size_t axis = 0; axis < kernel.extents.size(); ++axis) {
    const int64_t extent = kernel.extents[axis].exact();
    const bool fills_one_tile =
        kernel.tiling && axis == kernel.tiling->axis && extent <= kernel.tiling->width;
    const bool is_built_in = (extent <= largest_built_in || fills_one_tile) && (open_axes >> axis & 1) == 0;
    visit(kernel.extents[axis], is_built_in ? 0 : usual_extent(extent, kernel.tiling && axis >= kernel.kept));
  }
  const int64_t width = kernel.tiling ? kernel.tiling->width : 0;
  const auto visit_step = [&](Size& step) {
    visit(step, std::abs(step.exact()) <= largest_built_in || step.is(width) ? 0 : usual_stride);
  };
  for_each_access(kernel, [&](Access& access) {
    for (Size& stride : access.strides) visit_step(stride);
    visit_step(access.offset);
    visit_step(access.jump);
  });
  if (kernel.tiling) visit(kernel.tiling->depth, kernel.tiling->depth.is(1) ? 0 : usual_stride);
}

template <class... Ts>
void append_words(std::string& key, Ts... numbers) {
  const int64_t words[] = {static_cast<int64_t>(numbers)...};
  key.append(reinterpret_cast<const char*>(words), sizeof words);
}

/// All but the numbers.
std::string outline_of(const Kernel& kernel) {
  std::string key;
  key.reserve(1024);
  const Tiling tiling = kernel.tiling.value_or(Tiling{});
  append_words(key, kernel.extents.size(), kernel.kept, kernel.reduction, tiling.operand, tiling.axis,
               tiling.width, tiling.padded, tiling.streamed, tiling.group);
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    append_words(key, body->instructions.size(), body->accesses.size());
    for (const auto& [op, type, operands, immediate] : body->instructions)
      append_words(key, op, type, operands[0], operands[1], operands[2], immediate);
    for (const Access& access : body->accesses)
      append_words(key, access.buffer, access.dtype, access.combination, access.is_indexed());
  }
  return key;
}

}  // namespace

std::optional<KernelCache::Fitted> KernelCache::find(Kernel kernel, uint64_t open_axes, double saving) {
  Fitted fitted{};
  std::string key = outline_of(kernel);
  bool is_in_range = true;
  for_each_number(kernel, open_axes, [&](Size number, int64_t sample) {
    append_words(key, sample, sample == 0 ? number.exact() : 0);
    if (fitted.extent_positions.size() < kernel.extents.size())
      fitted.extent_positions.push_back(sample == 0 ? -1 : static_cast<int>(fitted.parameters.size()));
    if (sample == 0) return;
    fitted.parameters.push_back(number.exact());
    is_in_range &= number.exact() >= 1 && number.exact() <= SizeSpace::largest;
  });
  std::unique_lock lock(mutex_);
  if (!is_in_range || (kinds_.size() >= most_kinds && !kinds_.contains(key))) return std::nullopt;
  Kind& kind = kinds_[std::move(key)];
  if (!kind.was_tried && (kind.savings += saving) >= nanoseconds_to_compile(kernel)) {
    // Other threads run the portable code meanwhile.
    kind.was_tried = true;
    lock.unlock();
    std::shared_ptr<const CompiledKernel> code = compile(kernel, open_axes);
    lock.lock();
    kind.code = std::move(code);
  }
  if (!kind.code) return std::nullopt;
  fitted.entry = kind.code->entry;
  return fitted;
}

std::shared_ptr<const CompiledKernel> KernelCache::compile(Kernel& kernel, uint64_t open_axes) try {
  const Pool::Scope outlives_the_call(nullptr);
  SizeSpace space;
  const auto variable = [&](int64_t sample) {
    return space.add_variable("n", {1, SizeSpace::largest}, sample);
  };
  for_each_number(kernel, open_axes, [&](Size& number, int64_t sample) {
    if (sample != 0) kernel.parameters.push_back(number = variable(sample));
  });
  for_each_access(kernel, [&](Access& access) {
    if (access.is_indexed()) access.limit = variable(usual_stride);
  });
  if (!kernel.parameters.empty()) kernel.parameter_buffer = static_cast<int>(buffer_count(kernel));
  return backend_.accepts(kernel) ? backend_.compile(kernel) : nullptr;
} catch (const Error&) {
  return nullptr;  // The system gives no executable memory, say.
}

}  // namespace rushlight::core
