#include "api/command/arguments.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "frontend/formats/npy.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/nesting.h"

namespace rushlight::core {
namespace {

[[noreturn]] void misread(std::string_view text) {
  throw UsageError(
      fmt::format("'{}' is no argument; give a .npy file, a literal such as 16000, 0.5, True, None, [1,2] or "
                  "\"text\", or a "
                  "tensor such as randn:1x47 or zeros:1x47:float64",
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

class ArgumentParser {
 public:
  explicit ArgumentParser(std::mt19937_64& random) : random_(random) {}

  Value parse(std::string_view text) {
    const Nesting nesting;
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    if (text == "None") return {};
    if (text == "True" || text == "False") return text == "True";
    if (const auto integer = number_in<int64_t>(text)) return *integer;
    if (const auto real = number_in<double>(text)) return *real;
    if (is_quoted(text)) return std::string(inside(text));
    if (is_between(text, '[', ']')) return make_list(parse_items(inside(text)));
    if (is_between(text, '(', ')')) return make_tuple_value(parse_items(inside(text)));
    if (is_between(text, '{', '}')) return parse_dict(inside(text));
    std::error_code ignored;
    if (text.ends_with(".npy") || std::filesystem::exists(text, ignored)) {
      return read_npy(Input::open(std::string(text)));
    }
    return make_tensor(text);
  }

 private:
  static std::string_view inside(std::string_view text) { return text.substr(1, text.size() - 2); }

  Values parse_items(std::string_view text) {
    Values items;
    for (const std::string_view piece : split(text, ',')) items.push_back(parse(piece));
    return items;
  }

  Value parse_dict(std::string_view text) {
    auto dict = Ref<Dict>::make();
    for (const std::string_view entry : split(text, ',')) {
      const std::vector<std::string_view> pieces = split(entry, ':');
      if (pieces.size() < 2) misread(entry);
      const Value key = parse(pieces[0]);
      dict->set(key, parse(entry.substr(pieces[0].size() + 1)));
    }
    return dict;
  }

  static Layout layout_in(std::string_view backward_plan) {
    std::vector<std::string_view> pieces = split(backward_plan, ':');
    if (backward_plan.find(':') == std::string_view::npos || pieces.size() > 3) misread(backward_plan);
    pieces.resize(3);
    Shape sizes;
    for (const std::string_view piece : split(pieces[1], 'x')) {
      sizes.push_back(number_in<int64_t>(piece).value_or(-1));
      if (sizes.back() < 0) misread(backward_plan);
    }
    for (const DType dtype : all_dtypes) {
      if (name_of(dtype) == (pieces[2].empty() ? "float32" : pieces[2])) {
        return Layout::contiguous(dtype, sizes);
      }
    }
    misread(backward_plan);
  }

  Value make_tensor(std::string_view backward_plan) {
    const std::string_view law = backward_plan.substr(0, backward_plan.find(':'));
    if (law != "zeros" && law != "ones" && law != "randn" && law != "rand") misread(backward_plan);
    const Layout layout = layout_in(backward_plan);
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

}  // namespace

Value parse_argument(std::string_view text, const Type* wanted, std::mt19937_64& random) {
  const bool wants_text = wanted != nullptr && (wanted->is(TypeKind::String) || wanted->is(TypeKind::Device));
  return wants_text && !is_quoted(text) ? Value(std::string(text)) : ArgumentParser(random).parse(text);
}

}  // namespace rushlight::core
