#include "api/command/arguments.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "frontend/formats/npy.h"
#include "operators/builtins/conversions.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

[[noreturn]] void misread(std::string_view text) {
  throw UsageError(
      fmt::format("'{}' is no argument; give a .npy or .npz file, a literal such as 16000, 0.5, True, None, "
                  "[1,2] or \"text\", or a tensor such as randn:1x47 or zeros:1x47:float64",
                  text));
}

template <class T>
std::optional<T> number_in(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Splits at each `separator` outside brackets and quotes. A last piece that is empty is dropped.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (quote != 0) {
      if (next == quote) quote = 0;
    } else if (next == '"' || next == '\'') {
      quote = next;
    } else if (next == separator && depth == 0) {
      pieces.push_back(text.substr(start, i - start));
      start = i + 1;
    } else {
      depth += std::ranges::count("([{", next) - std::ranges::count(")]}", next);
    }
  }
  if (text.find_first_not_of(' ', start) != std::string_view::npos) pieces.push_back(text.substr(start));
  return pieces;
}

bool is_between(std::string_view text, char open, char close) {
  return text.size() >= 2 && text.front() == open && text.back() == close;
}

bool is_quoted(std::string_view text) { return is_between(text, '"', '"') || is_between(text, '\'', '\''); }

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

bool names_a_file(std::string_view text) {
  std::error_code ignored;
  return text.ends_with(".npy") || text.ends_with(".npz") ||
         std::filesystem::exists(native_path(text), ignored);
}

/// All the arrays of the .npz that the text names, if it names one.
std::optional<NamedTensors> whole_archive(std::string_view text) {
  std::error_code ignored;
  if (number_in<double>(text) || !std::filesystem::is_regular_file(native_path(text), ignored))
    return std::nullopt;
  const Input input = Input::open(std::string(text));
  return is_npz(input) ? std::optional(read_npz(input)) : std::nullopt;
}

class ArgumentParser {
 public:
  explicit ArgumentParser(std::mt19937_64& random) : random_(random) {}

  Value parse(std::string_view text) {
    const Nesting nesting;
    text = trimmed(text);
    if (text == "None") return {};
    if (text == "True" || text == "False") return text == "True";
    if (const auto integer = number_in<int64_t>(text)) return *integer;
    if (const auto real = number_in<double>(text)) return *real;
    if (is_quoted(text)) return std::string(inside(text));
    if (is_between(text, '[', ']')) return make_list(parse_items(inside(text)));
    if (is_between(text, '(', ')')) return make_tuple_value(parse_items(inside(text)));
    if (is_between(text, '{', '}')) return parse_dict(inside(text));
    if (const std::optional<NamedTensors> arrays = whole_archive(text)) {
      if (arrays->size() == 1) return arrays->front().second;
      throw UsageError(
          fmt::format("{0} has {1} arrays where one is wanted; write {0}:NAME", text, arrays->size()));
    }
    if (const size_t mark = text.rfind(".npz:"); mark != std::string_view::npos) {
      const size_t colon = text.find(':', mark);
      return read_npz(Input::open(std::string(text.substr(0, colon))), text.substr(colon + 1));
    }
    if (names_a_file(text)) return read_npy(Input::open(std::string(text)));
    return make_tensor(text);
  }

 private:
  static std::string_view inside(std::string_view text) { return text.substr(1, text.size() - 2); }

  Values parse_items(std::string_view text) {
    Values items;
    for (const std::string_view piece : split(text, ',')) {
      const std::optional<NamedTensors> arrays = whole_archive(trimmed(piece));
      if (!arrays) items.push_back(parse(piece));
      for (const auto& [name, array] : arrays.value_or(NamedTensors())) items.emplace_back(array);
    }
    return items;
  }

  Value parse_dict(std::string_view text) {
    auto dict = Ref<Dict>::make();
    for (const std::string_view entry : split(text, ',')) {
      if (const std::optional<NamedTensors> arrays = whole_archive(trimmed(entry))) {
        for (const auto& [name, array] : *arrays) dict->set(name, array);
        continue;
      }
      const std::vector<std::string_view> pieces = split(entry, ':');
      if (pieces.size() < 2) misread(entry);
      const Value key = parse(pieces[0]);
      dict->set(key, parse(entry.substr(pieces[0].size() + 1)));
    }
    return dict;
  }

  static Layout layout_in(std::string_view text) {
    std::vector<std::string_view> pieces = split(text, ':');
    if (text.find(':') == std::string_view::npos || pieces.size() > 3) misread(text);
    pieces.resize(3);
    Shape sizes;
    for (const std::string_view piece : split(pieces[1], 'x')) {
      sizes.push_back(number_in<int64_t>(piece).value_or(-1));
      if (sizes.back() < 0) misread(text);
    }
    for (const DType dtype : all_dtypes) {
      if (name_of(dtype) == (pieces[2].empty() ? "float32" : pieces[2])) {
        return Layout::contiguous(dtype, sizes);
      }
    }
    misread(text);
  }

  Value make_tensor(std::string_view text) {
    const std::string_view law = text.substr(0, text.find(':'));
    if (law != "zeros" && law != "ones" && law != "randn" && law != "rand") misread(text);
    const Layout layout = layout_in(text);
    const TensorRef reals = Tensor::empty(DType::F64, layout.sizes);
    const std::span<double> elements(reals->edit<double>(), reals->numel());
    if (law == "randn") {
      draw(elements, std::normal_distribution<double>());
    } else if (law == "rand") {
      draw(elements, std::uniform_real_distribution<double>());
    } else {
      std::ranges::fill(elements, law == "ones" ? 1 : 0);
    }
    return contiguous_copy(*reals, layout.dtype);
  }

  template <class Law>
  void draw(std::span<double> elements, Law law) {
    std::ranges::generate(elements, [&] { return law(random_); });
  }

  std::mt19937_64& random_;
};

/// Assigns values to parameters. A value without a name goes to the first parameter that has none yet.
class ArgumentList {
 public:
  explicit ArgumentList(std::span<const Parameter> parameters) : parameters_(parameters) {}

  bool next_is(TypeKind kind) const {
    return first_open() < parameters_.size() && parameters_[first_open()].type->is(kind);
  }

  void add(const Value& value) { place(first_open(), value); }

  void add(const NamedTensors& arrays) {
    const auto position_of = [&](const std::string& name) {
      return static_cast<size_t>(std::ranges::find(parameters_, name, &Parameter::name) -
                                 parameters_.begin());
    };
    const bool go_by_name = std::ranges::all_of(arrays, [&](const auto& array) {
      return position_of(array.first) < parameters_.size() && !values_.contains(position_of(array.first));
    });
    for (const auto& [name, array] : arrays) place(go_by_name ? position_of(name) : first_open(), array);
  }

  CallArguments finish() const {
    CallArguments arguments;
    for (const auto& [position, value] : values_) {
      if (position == arguments.positional.size()) {
        arguments.positional.push_back(value);
      } else {
        arguments.keywords.emplace_back(parameters_[position].name, value);
      }
    }
    return arguments;
  }

 private:
  size_t first_open() const {
    size_t position = 0;
    while (values_.contains(position)) ++position;
    return position;
  }

  bool wants(size_t position, TypeKind kind) const {
    return position < parameters_.size() && without_none(parameters_[position].type)->is(kind);
  }

  /// NumPy saves a number as an array without dimensions.
  void place(size_t position, const Value& value) {
    const bool wants_number = wants(position, TypeKind::Int) || wants(position, TypeKind::Float) ||
                              wants(position, TypeKind::Bool) || wants(position, TypeKind::Complex) ||
                              wants(position, TypeKind::Scalar);
    values_[position] =
        wants_number && value.is_tensor() && value.tensor().rank() == 0 ? item_of(value.tensor()) : value;
  }

  std::span<const Parameter> parameters_;
  std::map<size_t, Value> values_;
};

}  // namespace

CallArguments parse_arguments(std::span<const std::string> texts, std::span<const Parameter> parameters,
                              std::mt19937_64& random) {
  ArgumentList arguments(parameters);
  for (const std::string& text : texts) {
    if ((arguments.next_is(TypeKind::String) || arguments.next_is(TypeKind::Device)) && !is_quoted(text)) {
      arguments.add(Value(text));
    } else if (const std::optional<NamedTensors> arrays = whole_archive(text)) {
      arguments.add(*arrays);
    } else {
      arguments.add(ArgumentParser(random).parse(text));
    }
  }
  return arguments.finish();
}

}  // namespace rushlight::core
