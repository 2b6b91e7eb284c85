#include "cuda/program_builder.h"

#include <bit>

#include "cuda/convolution.h"
#include "cuda/ptx/native.h"
#include "runtime/kernel/expr.h"

namespace rushlight::core::cuda {
namespace {

/// These two convert between a struct of numbers and the list of them.
template <template <class> class Struct, class N>
std::vector<N> fields_of(const Struct<N>& whole) {
  const auto fields = std::bit_cast<std::array<N, sizeof whole / sizeof(N)>>(whole);
  return {fields.begin(), fields.end()};
}

template <template <class> class Struct, class N>
Struct<N> with_fields(std::span<const N> given) {
  std::array<N, sizeof(Struct<N>) / sizeof(N)> fields{};
  std::ranges::copy(given, fields.begin());
  return std::bit_cast<Struct<N>>(fields);
}

/// Of a dense array whose dimensions are the kept axes, in this order.
Access dense_results(const Kernel& kernel, const Axes& order, size_t buffer) {
  Access access{static_cast<int>(buffer), kernel.accumulator_type(), 0, Sizes(kernel.kept)};
  Size stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis)
    access.strides[*axis] = std::exchange(stride, stride * kernel.extents[*axis]);
  return access;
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

Kernel storing_totals(Kernel kernel, const Access& totals) {
  BodyBuilder builder;
  builder.store(totals, builder.emit(ScalarOp::Reduced, totals.dtype));
  kernel.outer = builder.finish();
  return kernel;
}

/// The kernel that reduces the parts' totals, which lie one part after another.
Kernel joining_parts(Kernel kernel, int64_t parts, Access totals) {
  totals.strides.push_back(results_of(kernel));
  kernel.extents.resize(kernel.kept);
  kernel.extents.push_back(parts);
  if (kernel.reduction == Reduction::Dot) kernel.reduction = Reduction::Sum;
  BodyBuilder builder;
  apply(ScalarOp::Accumulate, builder.load(totals));
  kernel.inner = builder.finish();
  return kernel;
}

}  // namespace

void ProgramBuilder::expect_failure() {
  program_->can_fail = true;
  flag_ = program_->formulas.word(Program::FlagAddress);
}

void ProgramBuilder::repeat(Number count, const std::function<void()>& add) {
  program_->has_varying_shape |= !count.is_constant();
  program_->repeats.push_back({count});
  add();
  program_->repeats.push_back({1});
}

Number ProgramBuilder::scratch(Number bytes) const {
  program_->scratch_bytes = larger(program_->scratch_bytes, bytes);
  return program_->formulas.word(Program::ScratchAddress);
}

void ProgramBuilder::add_stage(Program::Stage stage) {
  if (program_->repeats.empty()) program_->repeats.push_back({1});
  program_->repeats.back().stages.push_back(std::move(stage));
}

void ProgramBuilder::add_code(const std::function<ptx::Code(ptx::Writer&)>& emit) {
  Program::Stage stage;
  const auto variant = [&](DType index_type) {
    ptx::Writer out(target_, program_->formulas, index_type, flag_);
    ptx::Code code = emit(out);
    stage.blocks = code.blocks;
    stage.largest_index = code.largest;
    return Program::Variant{gpu_.module_for(code.text), std::move(code.parameters)};
  };
  stage.narrow = variant(DType::I32);
  const bool is_too_narrow =
      stage.largest_index.is_constant() && stage.largest_index.offset > Program::largest_narrow_index;
  if (is_too_narrow || !stage.largest_index.is_constant()) stage.wide = variant(DType::I64);
  if (is_too_narrow) stage.narrow = {};
  if (!stage.blocks.is(0)) add_stage(std::move(stage));
}

void ProgramBuilder::add_call(const std::vector<Number>& parameters, LibraryCall call) {
  Program::Stage stage{.call = std::move(call)};
  for (const Number parameter : parameters) stage.narrow.parameters.push_back({parameter});
  add_stage(std::move(stage));
}

void ProgramBuilder::add_kernel(const Kernel& kernel, const Schedule& schedule,
                                const ptx::Bindings& buffers) {
  if (kernel.can_fail()) expect_failure();
  if (schedule.method == Schedule::Method::Blas) return add_gemm(kernel, buffers);
  if (schedule.method == Schedule::Method::Dnn) return add_convolution(kernel, buffers);
  if (schedule.parts > 1) return add_in_parts(kernel, schedule, buffers);
  const auto emit = schedule.method == Schedule::Method::Untiled ? ptx::emit_untiled : ptx::emit_tiled;
  add_code([&](ptx::Writer& out) { return emit(out, kernel, schedule, buffers, 0); });
}

void ProgramBuilder::add_in_parts(const Kernel& kernel, const Schedule& schedule, ptx::Bindings buffers) {
  const Access totals = dense_results(kernel, axes_between(0, kernel.kept), buffers.size());
  const Number part_bytes = number(results_of(kernel)) * element_size(totals.dtype);
  buffers.push_back({{scratch(part_bytes * schedule.parts)}});
  const bool is_untiled = schedule.method == Schedule::Method::Untiled;
  const Kernel first = storing_totals(kernel, totals);
  add_code([&](ptx::Writer& out) {
    return (is_untiled ? ptx::emit_untiled : ptx::emit_tiled)(out, first, schedule, buffers, part_bytes);
  });
  const Kernel second = joining_parts(kernel, schedule.parts, totals);
  add_kernel(second, is_untiled ? choose_untiled(second, false) : Schedule{}, buffers);
}

Number ProgramBuilder::room_for_sums(const Kernel& kernel) const {
  return scratch(number(results_of(kernel)) * element_size(kernel.accumulator_type()));
}

void ProgramBuilder::add_epilogue(const Kernel& kernel, const Axes& order, ptx::Bindings buffers) {
  const Kernel map = epilogue_of(kernel, dense_results(kernel, order, buffers.size()));
  buffers.push_back({{room_for_sums(kernel)}});
  add_kernel(map, choose_untiled(map, false), buffers);
}

void ProgramBuilder::add_gemm(const Kernel& kernel, const ptx::Bindings& buffers) {
  const Product product = *Product::of(kernel);
  const auto count = [&](const Axes& axes) { return number(count_along(kernel, axes)); };
  const auto matrix = [&](const Access& access, size_t down, size_t along) {
    const bool is_transposed = !access.strides[down].is(1);
    return Gemm<Number>::Matrix{
        buffers[access.buffer].address.value + number(access.offset) * element_size(access.dtype),
        is_transposed ? 1 : 0, number(access.strides[is_transposed ? down : along]),
        product.batches.empty() ? 0 : number(access.strides[product.batches.back()])};
  };
  const Gemm<Number> gemm{count(product.columns),
                          count(product.rows),
                          count(product.summed),
                          count(product.batches),
                          matrix(*product.right.access, product.columns.back(), product.summed.back()),
                          matrix(*product.left.access, product.summed.back(), product.rows.back()),
                          room_for_sums(kernel)};
  program_->needs.blas = true;
  add_call(fields_of(gemm), [dtype = product.left.access->dtype, allows_tf32 = target_.allows_tf32](
                                const Libraries& libraries, std::span<const uint64_t> words, Stream stream) {
    libraries.blas->multiply(with_fields<Gemm>(words), dtype, allows_tf32, stream);
  });
  Axes order = product.batches;
  for (const Axes* axes : {&product.rows, &product.columns})
    order.insert(order.end(), axes->begin(), axes->end());
  add_epilogue(kernel, order, buffers);
}

void ProgramBuilder::add_convolution(const Kernel& kernel, const ptx::Bindings& buffers) {
  const ConvolutionKernel found = *as_convolution(kernel);
  const auto address = [&](const Access& access, int64_t offset) {
    return buffers[access.buffer].address.value +
           (number(access.offset) + offset) * element_size(access.dtype);
  };
  program_->needs.dnn = true;
  add_call({address(*found.input, found.first_input), address(*found.filters, 0), room_for_sums(kernel)},
           [plan = std::make_shared<const Dnn::Plan>(gpu_, found.shape, target_.allows_tf32)](
               const Libraries& libraries, std::span<const uint64_t> words, Stream stream) {
             libraries.dnn->convolve(*plan, words[0], words[1], words[2], stream);
           });
  add_epilogue(kernel, found.order, buffers);
}

void ProgramBuilder::add_scan(const NativeKernel& kernel, bool is_serial, std::span<const Number> buffers,
                              std::span<const Number> parameters) {
  using enum NativeKernel::Algorithm;
  const ptx::Lines lines =
      kernel.algorithm == Scan
          ? ptx::Lines{kernel.operands[0].dtype, buffers[0], parameters[0], parameters[1], parameters[2]}
          : ptx::Lines{DType::Bool, buffers[0], 1, parameters[kernel.algorithm == Count ? 0 : 1], 1};
  if (is_serial)
    return add_code(
        [&](ptx::Writer& out) { return emit_serial_scan(out, lines, kernel.combination, buffers[1]); });
  ptx::ChunkedScan scan{lines, kernel.algorithm == Scan ? kernel.combination : Reduction::Sum, 0};
  scan.totals = scratch(lines.count() * scan.chunks() * sizeof(int64_t));
  add_code([&](ptx::Writer& out) { return emit_chunk_totals(out, scan); });
  add_code([&](ptx::Writer& out) {
    if (kernel.algorithm == Scan) return emit_chunked_scan(out, scan, buffers[1]);
    if (kernel.algorithm == Count) return emit_count(out, scan, buffers[1]);
    return emit_true_positions(out, scan, buffers[1], parameters[0], parameters.subspan(3));
  });
}

void ProgramBuilder::add_native(const NativeKernel& kernel, bool is_serial, std::span<const Number> buffers) {
  using enum NativeKernel::Algorithm;
  // A factorization reports its failure in a result.
  if (kernel.algorithm == Locate || kernel.algorithm == Swap) expect_failure();
  std::vector<Number> parameters;
  for (const Size size : kernel.parameters) parameters.push_back(number(size));
  if (kernel.algorithm == Sort) return add_sort(kernel, buffers, parameters);
  if (kernel.algorithm == Scan || kernel.algorithm == Count || kernel.algorithm == Locate)
    return add_scan(kernel, is_serial, buffers, parameters);
  add_code([&](ptx::Writer& out) {
    const ptx::Matrices shape{parameters[0], parameters[1], parameters[2]};
    switch (kernel.algorithm) {
      case Lu: return emit_lu(out, shape, buffers);
      case Cholesky: return emit_cholesky(out, shape, buffers);
      case Solve: return emit_triangular_solve(out, shape, buffers, parameters[3], parameters[4]);
      case Swap: return emit_row_swaps(out, shape, buffers, parameters[3], parameters[4]);
      default:
        return emit_attention(out, with_fields<attention::Geometry>(std::span<const Number>(parameters)),
                              buffers);
    }
  });
}

void ProgramBuilder::add_sort(const NativeKernel& kernel, std::span<const Number> buffers,
                              std::span<const Number> parameters) {
  ptx::MergeSort sort{{kernel.operands[0].dtype, buffers[0], parameters[0], parameters[1], parameters[2]}, 0};
  sort.scratch = scratch(sort.scratch_bytes());
  add_code([&](ptx::Writer& out) { return emit_sorted_runs(out, sort, parameters[4]); });
  if (!sort.passes().is(0))
    repeat(sort.passes(), [&] { add_code([&](ptx::Writer& out) { return emit_merge_pass(out, sort); }); });
  add_code([&](ptx::Writer& out) {
    return emit_ranks(out, sort, parameters[5], parameters[3] - parameters[5], buffers[1]);
  });
}

std::shared_ptr<const Program> ProgramBuilder::finish(Sizes& sizes) {
  sizes = std::exchange(program_->formulas.atoms, {});
  program_->has_varying_shape |= !sizes.empty();
  return std::move(program_);
}

}  // namespace rushlight::core::cuda
