// Prints tensors and values as libtorch's streams do, which is not as Python does.

#include <rushlight/libtorch/autograd.h>

#include <charconv>
#include <cmath>
#include <iostream>

#include "api/libtorch/access.h"

namespace rushlight::libtorch {
namespace {

/// Unlike a stream's, the text does not depend on the locale.
std::string digits_of(double number, std::chars_format style, int precision) {
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, style, precision).ptr};
}

std::string plain_digits_of(double number) { return digits_of(number, std::chars_format::general, 6); }

/// One format for all the elements of a tensor, chosen by their orders of magnitude.
struct ElementFormat {
  explicit ElementFormat(ArrayRef<double> numbers) {
    bool are_whole = true;
    double least = INFINITY;
    double most = 0;
    for (const double number : numbers) {
      if (!std::isfinite(number)) continue;
      are_whole &= number == std::ceil(number);
      least = std::min(least, std::abs(number));
      most = std::max(most, std::abs(number));
    }
    const auto digits_before_point = [](double size) {
      return size == 0 || std::isinf(size) ? 1 : static_cast<int>(std::floor(std::log10(size))) + 1;
    };
    const int low = digits_before_point(least);
    const int high = digits_before_point(most);
    if (are_whole ? high > 9 : high - low > 4) {
      style = std::chars_format::scientific;
      width = !are_whole && std::max(std::abs(low), std::abs(high)) > 99 ? 12 : 11;
    } else if (are_whole) {
      style = std::chars_format::general;
      width = high + 1;
    } else if (high > 5 || high < 0) {
      scale = std::pow(10, high - 1);
    } else if (high > 0) {
      width = high + 6;
    }
  }

  std::string text_of(double number) const {
    const std::string text = digits_of(number / scale, style, style == std::chars_format::general ? 6 : 4);
    return std::string(std::max<int64_t>(width - std::ssize(text), 0), ' ') + text;
  }
  std::string heading() const { return scale == 1 ? "" : plain_digits_of(scale) + " *\n"; }

  std::chars_format style = std::chars_format::fixed;
  int64_t width = 7;
  double scale = 1;
};

/// Columns that do not fit on a line are printed in further blocks.
std::string matrix_text(ArrayRef<double> numbers, int64_t columns, int64_t line_length,
                        const std::string& margin) {
  const ElementFormat format(numbers);
  const int64_t at_once = std::max<int64_t>((line_length - std::ssize(margin)) / (format.width + 1), 1);
  std::string text;
  for (int64_t first = 0; first < columns; first += at_once) {
    const int64_t last = std::min(first + at_once, columns);
    if (columns > at_once)
      text += str(first > 0 ? "\n" : "", "Columns ", first + 1, " to ", last, "\n", margin);
    if (format.scale != 1) text += format.heading() + margin;
    for (size_t row = 0; row < numbers.size(); row += columns) {
      for (int64_t column = first; column < last; ++column)
        text += format.text_of(numbers[row + column]) + (column + 1 < last ? " " : "\n");
      if (row + columns < numbers.size()) text += format.scale != 1 ? margin + " " : margin;
    }
  }
  return text;
}

std::string elements_text(ArrayRef<double> numbers, IntArrayRef sizes, int64_t line_length) {
  if (numbers.empty()) return "";
  if (sizes.empty()) return plain_digits_of(numbers[0]) + "\n";
  if (sizes.size() == 2) return matrix_text(numbers, sizes[1], line_length, "");
  std::string text;
  if (sizes.size() == 1) {
    const ElementFormat format(numbers);
    text = format.heading();
    for (const double number : numbers) text += format.text_of(number) + "\n";
    return text;
  }
  const size_t area = sizes.back() * sizes[sizes.size() - 2];
  for (size_t first = 0; first < numbers.size(); first += area) {
    std::string place = ".,.) = \n";
    for (size_t dim = sizes.size() - 2, rest = first / area; dim-- > 0; rest /= sizes[dim])
      place.insert(0, std::to_string(rest % sizes[dim] + 1) + ",");
    text += (first > 0 ? "\n(" : "(") + place +
            matrix_text(numbers.slice(first, area), sizes.back(), line_length, " ");
  }
  return text;
}

std::string tensor_text(const Tensor& tensor, int64_t line_length) {
  if (!tensor.defined()) return "[ Tensor (undefined) ]";
  const NoGradGuard no_grad;
  const Tensor real = tensor.is_complex() ? libtorch::real(tensor) : tensor;
  const Tensor numbers = real.to(kCPU, kDouble, false, true).contiguous();
  std::string sizes;
  for (const int64_t size : tensor.sizes()) sizes += (sizes.empty() ? "" : ",") + std::to_string(size);
  return elements_text(ArrayRef<double>(numbers.const_data_ptr<double>(), numbers.numel()), tensor.sizes(),
                       line_length) +
         "[ " + tensor.toString() + "{" + sizes + "} ]";
}

std::ostream& print_items(std::ostream& out, ArrayRef<IValue> items) {
  for (const IValue& item : items) out << (&item == items.begin() ? "" : ", ") << item;
  return out;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) { return out << tensor_text(tensor, 80); }
void print(const Tensor& tensor, int64_t line_length) { std::cout << tensor_text(tensor, line_length); }

std::ostream& operator<<(std::ostream& out, const IValue& value) {
  if (value.isTensor()) return out << value.toTensor();
  if (value.isList()) return print_items(out << '[', value.items()) << ']';
  if (value.isTuple())
    return print_items(out << '(', value.items()) << (value.items().size() == 1 ? ",)" : ")");
  if (value.isDouble()) {
    const double number = value.toDouble();
    const bool is_whole = std::abs(number) < 1e10 && number == std::floor(number);
    return out << digits_of(number, std::chars_format::general, 17) + (is_whole ? "." : "");
  }
  if (!value.isGenericDict()) return out << detail::translated([&] { return value.value_.text(); });
  out << '{';
  for (size_t index = 0; index < value.items().size(); ++index)
    out << (index > 0 ? ", " : "") << value.keys()[index] << ": " << value.items()[index];
  return out << '}';
}

}  // namespace rushlight::libtorch
