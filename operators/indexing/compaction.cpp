// Finding the true elements of a mask. One primitive counts them and another lists them, so that the shape of
// each result follows from the arguments.

#include <cstring>

#include "operators/families.h"
#include "operators/reductions/lines.h"

namespace rushlight::core {
namespace {

template <class N>
BasicLayouts<N> count_layout(const Args& /*args*/) {
  return {BasicLayout<N>::contiguous(DType::I64, {})};
}

/// The one parameter is the number of flags. Any byte but zero is true.
void count_flags(const void* operand, void* result, void* /*scratch*/, const int64_t* parameters) {
  // A block's count fits in a byte, so the C++ compiler adds whole vectors of flags.
  constexpr int64_t block = 128;
  const auto* flags = static_cast<const uint8_t*>(operand);
  const int64_t length = parameters[0];
  int64_t total = 0;
  WorkMeter meter;
  for_each_metered(length / block, meter, [&](int64_t index) {
    uint8_t count = 0;
    for (int64_t k = 0; k < block; ++k) count += static_cast<uint8_t>(flags[index * block + k] != 0);
    total += count;
  });
  for (int64_t k = length - length % block; k < length; ++k) total += static_cast<int64_t>(flags[k] != 0);
  *static_cast<int64_t*>(result) = total;
}

NativeKernel counting_kernel(const Args& args, const SymbolicLayouts& results) {
  const SymbolicLayout mask = row_major(args[0].tensor(), DType::Bool);
  return {.entry = unary_entry<count_flags>,
          .operands = {mask},
          .results = results,
          .parameters = {mask.numel()},
          .can_fail = false,
          .algorithm = NativeKernel::Algorithm::Count};
}

/// One row for each dimension of the mask, and one column for each true element.
template <class N>
BasicLayouts<N> positions_layout(const Args& args) {
  return {BasicLayout<N>::contiguous(DType::I64, {N{args[0].tensor().rank()}, args[1].number<N>()})};
}

/// Writes the positions of the first `room` true flags, and returns how many there are in all.
int64_t list_flags(const uint8_t* flags, int64_t length, int64_t* positions, int64_t room, WorkMeter& meter) {
  constexpr int64_t group = sizeof(uint64_t);
  int64_t found = 0;
  // Each position is written before its flag is known, because a branch on the flag is often mispredicted.
  const auto visit = [&](int64_t position) {
    if (found < room) positions[found] = position;
    found += static_cast<int64_t>(flags[position] != 0);
  };
  for_each_metered(length / group, meter, [&](int64_t index) {
    uint64_t word = 0;
    std::memcpy(&word, flags + index * group, group);
    if (word == 0) return;
    for (int64_t k = 0; k < group; ++k) visit(index * group + k);
  });
  for (int64_t position = length - length % group; position < length; ++position) visit(position);
  return found;
}

/// Replaces ascending positions with their remainders by `size`, and writes the quotients. It divides only
/// where it skips a whole row.
void split_positions(int64_t* positions, int64_t* quotients, int64_t count, int64_t size, WorkMeter& meter) {
  int64_t row = 0;
  for_each_metered(count, meter, [&](int64_t index) {
    const int64_t position = positions[index];
    row += static_cast<int64_t>(position - row * size >= size);
    if (position - row * size >= size) row = position / size;
    quotients[index] = row;
    positions[index] = position - row * size;
  });
}

/// The parameters are the count, the number of flags, the rank and then the sizes.
void locate_flags(const void* operand, void* result, void* /*scratch*/, const int64_t* parameters) {
  const int64_t count = parameters[0];
  const int64_t rank = parameters[2];
  const int64_t* sizes = parameters + 3;
  const auto row = [&](int64_t dim) { return static_cast<int64_t*>(result) + dim * count; };
  WorkMeter meter;
  const int64_t found = list_flags(static_cast<const uint8_t*>(operand), parameters[1],
                                   row(std::max<int64_t>(rank - 1, 0)), rank > 0 ? count : 0, meter);
  if (found != count) fail("the mask has {} true elements, but the count given is {}", found, count);
  for (int64_t dim = rank - 1; dim > 0; --dim)
    split_positions(row(dim), row(dim - 1), count, sizes[dim], meter);
}

NativeKernel locating_kernel(const Args& args, const SymbolicLayouts& results) {
  const SymbolicLayout mask = row_major(args[0].tensor(), DType::Bool);
  Sizes parameters{args[1].size(), mask.numel(), mask.rank()};
  parameters.insert(parameters.end(), mask.sizes.begin(), mask.sizes.end());
  NativeKernel kernel{unary_entry<locate_flags>, {mask}, results, std::move(parameters)};
  kernel.algorithm = NativeKernel::Algorithm::Locate;
  return kernel;
}

}  // namespace

void declare_compaction(Declarations& declarations) {
  declarations.native("rl::count_true(Tensor mask) -> Tensor", {RUSHLIGHT_FOR_ANY_SIZES(count_layout)},
                      counting_kernel);
  declarations.native("rl::true_positions(Tensor mask, int count) -> Tensor",
                      {RUSHLIGHT_FOR_ANY_SIZES(positions_layout)}, locating_kernel);
}

}  // namespace rushlight::core
