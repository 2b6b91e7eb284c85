#include "runtime/ir/text/value_text.h"

#include <cmath>

#include "runtime/ir/device_types.h"
#include "runtime/ir/text/tensor_text.h"
#include "runtime/ir/type.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

/// As TorchScript writes it: "2." and "0.10000000000000001".
std::string float_text(double real) {
  const bool is_whole = std::fabs(real) < 0x1p63 && real == std::trunc(real);
  return is_whole ? fmt::format("{}.", static_cast<int64_t>(real)) : fmt::format("{:.17g}", real);
}

/// As Python writes it: "2.0" and "0.1".
std::string short_float_text(double real) {
  const std::string text = fmt::format("{}", real);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

/// The sign of a NaN differs from one processor to the next.
std::string element_text(double real) { return std::isnan(real) ? "nan" : fmt::format("{:.6g}", real); }

/// "1.+2.j".
std::string complex_text(ComplexNumber number, std::string (*part_text)(double)) {
  const bool is_negative = std::signbit(number.imag) && !std::isnan(number.imag);
  return part_text(number.real) + (is_negative ? "-" : "+") + part_text(std::fabs(number.imag)) + "j";
}

std::string device_text(Device device) {
  const std::string type(name_of(device.kind));
  return device.index < 0 ? type : fmt::format("{}:{}", type, device.index);
}

/// Writes a value in full or in brief. Either way it stops at a limit, since containers can hold themselves.
class Writer {
 public:
  enum class Style : uint8_t { Brief, Full, Script };

  explicit Writer(Style style)
      : brief_(style == Style::Brief),
        is_for_script_(style == Style::Script),
        longest_(brief_ ? 200 : size_t{1} << 24) {}

  std::string text_of(const Value& value) && {
    write(value, 0);
    return std::move(text_);
  }

 private:
  static constexpr int deepest = 32;

  void write(const Value& value, int depth) {
    switch (value.tag()) {
      case Tag::Tensor:
        return value.is_tensor() ? write_tensor(value.tensor()) : append("an undefined tensor");
      case Tag::Tuple: return write_tuple(value, depth);
      case Tag::List: return write_items("[", children_of(value), "]", depth);
      case Tag::Dict: return write_dict(value.dict(), depth);
      default: return append(plain_text(value));
    }
  }

  std::string plain_text(const Value& value) const {
    switch (value.tag()) {
      case Tag::Bool: return value.boolean() ? "True" : "False";
      case Tag::Int: return std::to_string(value.integer());
      case Tag::Float: return brief_ ? short_float_text(value.real()) : float_text(value.real());
      case Tag::Complex: return complex_text(value.complex(), brief_ ? short_float_text : float_text);
      case Tag::Device: return device_text(value.device());
      case Tag::String: return brief_ ? "'" + value.string().substr(0, longest_) + "'" : value.string();
      case Tag::Object: return fmt::format("<{} object>", value.object().type()->name);
      default: return std::string(name_of(value.tag()));
    }
  }

  void write_tuple(const Value& value, int depth) {
    const std::span<const Value> items = children_of(value);
    const TypePtr& type = value.tuple().type();
    if (type && type->is(TypeKind::Enum) && !items.empty()) {
      return append(
          fmt::format("Enum<{}.{}>", type->name.substr(type->name.rfind('.') + 1), items[0].string()));
    }
    write_items("(", items, items.size() == 1 ? ",)" : ")", depth);
  }

  void write_items(std::string_view open, std::span<const Value> items, std::string_view close, int depth) {
    write_sequence(open, items.size(), close, depth, [&](size_t index) { write(items[index], depth + 1); });
  }

  void write_dict(const Dict& dict, int depth) {
    write_sequence("{", dict.keys().size(), "}", depth, [&](size_t index) {
      write(dict.keys()[index], depth + 1);
      append(": ");
      write(dict.values()[index], depth + 1);
    });
  }

  void write_tensor(const Tensor& tensor) {
    if (is_for_script_) return append(tensor_text(tensor, longest_));
    if (!brief_ && tensor.is_encoded()) return write_tensor(*tensor.toggled(tensor.flags()));
    if (!brief_ && tensor.has_flags()) return write_tensor(*tensor.resolved());
    append(to_string(tensor.symbolic_layout()));
    if (brief_) return;
    append(" ");
    write_elements(tensor, 0, 0);
  }

  void write_elements(const Tensor& tensor, int dim, int64_t offset) {
    if (dim == tensor.rank()) {
      const Value element =
          read_element(tensor.data() + offset * element_size(tensor.dtype()), tensor.dtype());
      if (element.is(Tag::Complex)) return append(complex_text(element.complex(), element_text));
      return append(element.is(Tag::Float) ? element_text(element.real()) : plain_text(element));
    }
    write_sequence("[", tensor.sizes()[dim], "]", dim, [&](size_t index) {
      write_elements(tensor, dim + 1, offset + static_cast<int64_t>(index) * tensor.strides()[dim]);
    });
  }

  template <class WriteItem>
  void write_sequence(std::string_view open, size_t count, std::string_view close, int depth,
                      WriteItem write_item) {
    append(open);
    for (size_t index = 0; index < count; ++index) {
      if (index > 0) append(", ");
      if (depth >= deepest || text_.size() >= longest_) {
        append("...");
        break;
      }
      write_item(index);
    }
    append(close);
  }

  void append(std::string_view piece) { text_.append(piece); }

  bool brief_;
  bool is_for_script_;
  size_t longest_;
  std::string text_;
};

}  // namespace

std::string to_text(const Value& value) { return Writer(Writer::Style::Full).text_of(value); }
std::string script_text(const Value& value) { return Writer(Writer::Style::Script).text_of(value); }
std::string describe(const Value& value) { return Writer(Writer::Style::Brief).text_of(value); }

}  // namespace rushlight::core
