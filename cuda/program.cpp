#include "cuda/program.h"

#include <algorithm>
#include <limits>

#include "cuda/schedule.h"
#include "runtime/kernel/expr.h"

namespace rushlight::core::cuda {
namespace {

/// Smaller products finish sooner in one fused launch.
constexpr double fewest_products_for_blas = 1 << 24;
/// With so few results the sums are very long. cuBLAS promises no accuracy for those, and our reductions do.
constexpr int64_t most_results_without_blas = 256;

/// Above the number of any buffer that a kernel comes with.
constexpr int first_scratch_buffer = 1 << 20;

bool is_indirect(uint64_t word) { return static_cast<int64_t>(word) < 0; }

/// The operand as a column-major matrix whose rows lie along `down`, if its strides allow that.
std::optional<Gemm::Matrix> as_matrix(const Kernel& kernel, const Access& access, size_t down, size_t along,
                                      const Axes& batches) {
  const bool is_transposed = !access.strides[down].is(1);
  if (is_transposed) std::swap(down, along);
  const int64_t leading = access.strides[along].exact();
  const int64_t batch_stride = batches.empty() ? 0 : access.strides[batches[0]].exact();
  if (!access.strides[down].is(1) || leading < kernel.extents[down].exact() ||
      leading > std::numeric_limits<int>::max() || batch_stride < 0)
    return std::nullopt;
  return Gemm::Matrix{is_transposed, static_cast<int>(leading), batch_stride};
}

/// cuBLAS's rows are our columns, so that its results are row-major to us.
std::optional<Gemm> as_gemm(const Kernel& kernel) {
  if (kernel.reduction != Reduction::Dot || kernel.inner.accesses.size() != 2 ||
      !kernel.multiplies_plain_floats())
    return std::nullopt;
  const Product product(kernel);
  if (product.rows.size() != 1 || product.columns.size() != 1 || product.summed.size() != 1 ||
      product.batches.size() > 1)
    return std::nullopt;
  double work = 1;
  const Shape extents = exact(kernel.extents);
  for (const int64_t extent : extents) work *= static_cast<double>(extent);
  if (work < fewest_products_for_blas || std::ranges::max(extents) > std::numeric_limits<int>::max())
    return std::nullopt;
  if (count_along(kernel, axes_between(0, kernel.kept)) <= most_results_without_blas) return std::nullopt;
  const auto a = as_matrix(kernel, kernel.inner.accesses[product.across], product.columns[0],
                           product.summed[0], product.batches);
  const auto b = as_matrix(kernel, kernel.inner.accesses[1 - product.across], product.summed[0],
                           product.rows[0], product.batches);
  if (!a || !b || !Blas::is_installed()) return std::nullopt;
  const auto count = [&](const Axes& axes) { return static_cast<int>(count_along(kernel, axes)); };
  return Gemm{kernel.accumulator_type(),
              count(product.columns),
              count(product.rows),
              count(product.summed),
              count(product.batches),
              *a,
              *b};
}

/// The strides of a dense array whose dimensions are these axes.
Sizes dense_strides(const Kernel& kernel, const Axes& order) {
  Sizes strides(kernel.kept);
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis)
    strides[*axis] = std::exchange(stride, stride * kernel.extents[*axis].exact());
  return strides;
}

/// The kernel's outer body alone, as a map that finds the reduction's results in memory.
Kernel epilogue_of(const Kernel& kernel, const Access& results) {
  Kernel map{.extents = kernel.kept_extents(),
             .kept = kernel.kept,
             .inner = {},
             .outer = kernel.outer,
             .tiling = {}};
  for (Instruction& instruction : map.outer.instructions) {
    if (instruction.op != ScalarOp::Reduced) continue;
    instruction = {.op = ScalarOp::Load, .type = instruction.type, .immediate = map.outer.accesses.size()};
    map.outer.accesses.push_back(results);
  }
  simplify_axes(map);
  return map;
}

/// The kernel that reduces the parts' totals, which lie one part after another.
Kernel joining_parts(Kernel kernel, int64_t parts, int scratch) {
  const DType type = kernel.accumulator_type();
  const Axes kept = axes_between(0, kernel.kept);
  Sizes strides = dense_strides(kernel, kept);
  strides.push_back(count_along(kernel, kept));
  kernel.extents.resize(kernel.kept);
  kernel.extents.push_back(parts);
  if (kernel.reduction == Reduction::Dot) kernel.reduction = Reduction::Sum;
  BodyBuilder builder;
  apply(ScalarOp::Accumulate, builder.load({scratch, type, 0, strides}));
  kernel.inner = builder.finish();
  return kernel;
}

Kernel flat_copy(const Access& from, int64_t count, int to) {
  BodyBuilder builder;
  builder.store({to, from.dtype, 0, {1}}, builder.load({from.buffer, from.dtype, from.offset, {1}}));
  return {.extents = {count}, .kept = 1, .inner = {}, .outer = builder.finish(), .tiling = {}};
}

}  // namespace

Program::Program(Gpu& gpu, const Kernel& kernel, const ptx::Options& options, std::string* listing)
    : can_fail_(kernel.can_fail()) {
  const Current current(gpu);
  const auto load = [&](ptx::Code code) {
    if (listing != nullptr) *listing += code.text;
    auto module = gpu.module_for(std::exchange(code.text, {}),
                                 options.sizes_vary ? Gpu::Lifetime::Process : Gpu::Lifetime::WhileUsed);
    return Stage{std::move(code), std::move(module)};
  };
  const auto untiled = [&](const Kernel& stage) {
    Spread spread = choose_spread(stage);
    spread.parts = 1;
    return load(ptx::emit_untiled(stage, spread, Access::no_buffer, options));
  };
  const int scratch = first_scratch_buffer;
  const auto bytes_of_results = [&] {
    return count_along(kernel, axes_between(0, kernel.kept)) * element_size(kernel.accumulator_type());
  };
  if ((gemm_ = as_gemm(kernel))) {
    const Product product(kernel);
    for (const size_t operand : {product.across, 1 - product.across}) {
      const Access& access = kernel.inner.accesses[operand];
      const int64_t count = Layout{access.dtype, exact(kernel.extents), exact(access.strides)}.reach().high;
      const int copy = scratch + 1 + static_cast<int>(gemm_operands_.size());
      gemm_operands_.push_back({access, static_cast<size_t>(count * element_size(access.dtype)),
                                options.sizes_vary ? Stage{} : untiled(flat_copy(access, count, copy))});
    }
    Axes order = product.batches;
    order.insert(order.end(), {product.rows[0], product.columns[0]});
    scratch_bytes_ = bytes_of_results();
    stages_.push_back(untiled(epilogue_of(kernel, {scratch, gemm_->dtype, 0, dense_strides(kernel, order)})));
  } else if (runs_in_tiles(kernel)) {
    stages_.push_back(load(ptx::emit_tiled(kernel, options)));
  } else if (const Spread spread = choose_spread(kernel); spread.parts > 1) {
    scratch_bytes_ = spread.parts * bytes_of_results();
    stages_.push_back(load(ptx::emit_untiled(kernel, spread, scratch, options)));
    stages_.push_back(untiled(joining_parts(kernel, spread.parts, scratch)));
  } else {
    stages_.push_back(untiled(kernel));
  }
}

Scratch::Scratch(const ScratchSizes& sizes, StreamMemory& memory) {
  for (size_t index = 0; index < scratch_count; ++index) {
    if (sizes[index] > 0) buffers_[index] = memory.allocate(sizes[index]);
  }
}

ScratchSizes Program::scratch_sizes(const Bindings& bindings) const {
  ScratchSizes sizes{scratch_bytes_};
  for (size_t side = 0; side < gemm_operands_.size(); ++side) {
    if (is_indirect(bindings.words[gemm_operands_[side].access.buffer]))
      sizes[1 + side] = gemm_operands_[side].bytes;
  }
  return sizes;
}

void Program::Stage::enqueue(const Bindings& bindings) const {
  const auto value_of = [&](const ptx::Parameter& parameter) -> uint64_t {
    if (parameter.kind == ptx::Parameter::Kind::Flag) return bindings.flag;
    if (parameter.kind == ptx::Parameter::Kind::Size) return parameter.value;
    return parameter.value < first_scratch_buffer
               ? bindings.words.at(parameter.value)
               : bindings.scratch->address(parameter.value - first_scratch_buffer);
  };
  std::vector<uint64_t> values;
  for (const ptx::Parameter& parameter : code.parameters) values.push_back(value_of(parameter));
  std::vector<void*> pointers;
  for (uint64_t& value : values) pointers.push_back(&value);
  driver().launch(module->function(), code.blocks, 1, 1, block_threads, 1, 1, 0, bindings.stream,
                  pointers.data(), nullptr);
}

void Program::enqueue(const Bindings& bindings) const {
  if (gemm_) {
    Address addresses[2];
    for (size_t side = 0; side < 2; ++side) {
      const GemmOperand& operand = gemm_operands_[side];
      const uint64_t word = bindings.words[operand.access.buffer];
      if (is_indirect(word)) operand.copy.enqueue(bindings);
      addresses[side] = is_indirect(word) ? bindings.scratch->address(1 + side)
                                          : word + operand.access.offset.exact() * element_size(gemm_->dtype);
    }
    bindings.blas->multiply(*gemm_, addresses[0], addresses[1], bindings.scratch->address(0),
                            bindings.stream);
  }
  for (const Stage& stage : stages_) stage.enqueue(bindings);
}

}  // namespace rushlight::core::cuda
