#include "runtime/ir/text/tensor_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "runtime/value/value.h"

namespace rushlight::core {
namespace {

constexpr int64_t line_width = 80;

/// One style serves all of a tensor's numbers.
struct NumberStyle {
  enum class Notation : uint8_t { General, Fixed, Scientific };

  Notation notation = Notation::General;
  int64_t width = 0;
  double scale = 1;  ///< Is factored out, and written above the numbers.

  static NumberStyle of(std::span<const double> numbers) {
    bool are_whole = true;
    double least = INFINITY;
    double most = 0;
    for (const double number : numbers) {
      if (!std::isfinite(number)) continue;
      are_whole &= number == std::trunc(number);
      least = std::min(least, std::fabs(number));
      most = std::max(most, std::fabs(number));
    }
    const auto digits_of = [](double size) -> int64_t {
      return size == 0 || std::isinf(size) ? 1 : std::llround(std::floor(std::log10(size))) + 1;
    };
    const int64_t fewest = digits_of(least);
    const int64_t digits = digits_of(most);
    if (are_whole)
      return digits > 9 ? NumberStyle{Notation::Scientific, 11} : NumberStyle{Notation::General, digits + 1};
    if (digits - fewest > 4)
      return {Notation::Scientific, std::max(std::abs(digits), std::abs(fewest)) > 99 ? 12 : 11};
    if (digits > 5 || digits < 0) return {Notation::Fixed, 7, std::pow(10.0, digits - 1)};
    return {Notation::Fixed, std::max<int64_t>(digits, 1) + 6};
  }

  std::string text_of(double number) const {
    // The sign of a NaN differs from one processor to the next.
    const double shown = std::isnan(number) ? NAN : number / scale;
    if (notation == Notation::General) return fmt::format("{:>{}g}", shown, width);
    return notation == Notation::Fixed ? fmt::format("{:>{}.4f}", shown, width)
                                       : fmt::format("{:>{}.4e}", shown, width);
  }

  std::string heading() const { return scale == 1 ? "" : fmt::format("{} *\n", scale); }
};

/// In row-major order, up to `most` of them. Of a complex number, only the real part is written.
std::vector<double> real_elements(const Tensor& tensor, int64_t most) {
  std::vector<double> numbers(std::min(tensor.numel(), most));
  for (int64_t position = 0; position < std::ssize(numbers); ++position) {
    int64_t offset = 0;
    for (int64_t dim = tensor.rank(), rest = position; dim-- > 0; rest /= tensor.sizes()[dim])
      offset += rest % tensor.sizes()[dim] * tensor.strides()[dim];
    numbers[position] =
        read_element(tensor.data() + offset * element_size(tensor.dtype()), tensor.dtype()).complex().real;
  }
  return numbers;
}

std::string column_text(std::span<const double> numbers) {
  const NumberStyle style = NumberStyle::of(numbers);
  std::string text = style.heading();
  for (const double number : numbers) text += style.text_of(number) + "\n";
  return text;
}

/// Columns that do not fit on a line go into further blocks.
std::string matrix_text(std::span<const double> numbers, int64_t columns, int64_t indent) {
  const NumberStyle style = NumberStyle::of(numbers);
  const int64_t per_block = (line_width - indent) / (style.width + 1);
  std::string text;
  for (int64_t first = 0; first < columns; first += per_block) {
    const int64_t end = std::min(first + per_block, columns);
    if (per_block < columns)
      text.append(fmt::format("{}Columns {} to {}", first > 0 ? "\n" : "", first + 1, end))
          .append(indent, ' ');
    if (style.scale != 1) text.append(style.heading()).append(indent, ' ');
    for (int64_t row = 0; row < std::ssize(numbers); row += columns) {
      if (row > 0) text.append(indent + (style.scale != 1 ? 1 : 0), ' ');
      for (int64_t column = first; column < end; ++column)
        text += style.text_of(numbers[row + column]) + (column + 1 < end ? " " : "\n");
    }
  }
  return text;
}

/// Each matrix comes under its indices, counted from 1, of which the first changes fastest.
std::string matrices_text(std::span<const double> numbers, const Shape& sizes) {
  const size_t leading = sizes.size() - 2;
  const int64_t area = sizes[leading] * sizes.back();
  const Shape strides = Layout::contiguous(DType::U8, sizes).strides;
  std::string text;
  for (int64_t matrix = 0; matrix < std::ssize(numbers) / area; ++matrix) {
    text += matrix > 0 ? "\n(" : "(";
    int64_t start = 0;
    int64_t rest = matrix;
    for (size_t dim = 0; dim < leading; rest /= sizes[dim++]) {
      text += fmt::format("{},", rest % sizes[dim] + 1);
      start += rest % sizes[dim] * strides[dim];
    }
    text += ".,.) = \n" + matrix_text(numbers.subspan(start, area), sizes.back(), 1);
  }
  return text;
}

std::string elements_text(const Tensor& tensor, size_t longest) {
  constexpr size_t usual_width = 16;
  const std::vector<double> numbers = real_elements(tensor, static_cast<int64_t>(longest / usual_width));
  if (std::ssize(numbers) < tensor.numel()) return column_text(numbers) + "...\n";
  if (numbers.empty()) return {};
  switch (tensor.rank()) {
    case 0: return std::isnan(numbers[0]) ? "nan\n" : fmt::format("{}\n", numbers[0]);
    case 1: return column_text(numbers);
    case 2: return matrix_text(numbers, tensor.sizes().back(), 0);
    default: return matrices_text(numbers, tensor.sizes());
  }
}

}  // namespace

std::string tensor_text(const Tensor& tensor, size_t longest) {
  if (tensor.has_flags()) return tensor_text(*tensor.resolved(), longest);
  return fmt::format("{}[ CPU{}Type{{{}}} ]", elements_text(tensor, longest), ir_name_of(tensor.dtype()),
                     fmt::join(tensor.sizes(), ","));
}

}  // namespace rushlight::core
