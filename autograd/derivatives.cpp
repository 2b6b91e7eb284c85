#include "autograd/derivatives.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "frontend/script/library_function.h"

namespace rushlight::core {
namespace {

using SourceKind = Derivative::Source::Kind;

bool has_word(std::string_view text, std::string_view word) {
  const auto is_name = [&](size_t at) {
    return at < text.size() && (std::isalnum(text[at]) != 0 || text[at] == '_' || text[at] == ':');
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_name(at - 1) && !is_name(at + word.size()) && (at == 0 || text[at - 1] != '.')) return true;
  }
  return false;
}

const Formulas* row_of(const Operator& op) {
  // The forms with `out` or `rounding_mode` call other operators, which have rows of their own.
  const auto is_variant = [](const Parameter& parameter) {
    return parameter.written || parameter.name == "rounding_mode";
  };
  if (std::ranges::any_of(op.schema.parameters, is_variant)) return nullptr;
  std::string_view name = op.schema.name;
  if (name.starts_with("aten::")) name.remove_prefix(6);
  const std::span<const Formulas> table = derivative_table();
  const auto row =
      std::ranges::find_if(table, [&](const Formulas& one) { return has_word(one.operators, name); });
  return row == table.end() ? nullptr : &*row;
}

/// Empty if there is none.
std::string_view formula_for(const Formulas& row, const std::string& argument) {
  for (std::string_view rest = row.text; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
    if (line.starts_with(argument + ": ")) return line.substr(argument.size() + 2);
  }
  return {};
}

std::string numbered(const char* name, size_t index) {
  return name + (index == 0 ? "" : std::to_string(index));
}

/// The start of a def whose parameters are the gradients, and then the names that the formula mentions.
std::string head_of(const Operator& op, std::string_view formula, std::vector<Derivative::Source>& sources) {
  std::string parameters;
  std::string conversions;
  const auto add = [&](const std::string& name, std::string_view type, SourceKind kind, size_t index) {
    parameters += fmt::format("{}: {}, ", name, type);
    sources.push_back({kind, index});
  };
  for (size_t index = 0; index < op.schema.results.size(); ++index)
    parameters += numbered("grad", index) + ": Tensor, ";
  for (size_t index = 0; index < op.schema.results.size(); ++index) {
    if (has_word(formula, numbered("result", index)))
      add(numbered("result", index), "Tensor", SourceKind::Result, index);
  }
  for (size_t index = 0; index < op.schema.parameters.size(); ++index) {
    const std::string& name = op.schema.parameters[index].name;
    const Type& type = *op.schema.parameters[index].type;
    const bool is_number = type.is(TypeKind::Scalar);
    const bool is_given = has_word(formula, name + "_given");
    if (has_word(formula, name + "_size")) add(name + "_size", "List[int]", SourceKind::ArgumentSize, index);
    if (!is_given && !has_word(formula, name)) continue;
    add(is_number ? name + "_given" : name, is_number ? "Scalar" : to_string(type), SourceKind::Argument,
        index);
    if (is_number && has_word(formula, name))
      conversions += fmt::format("  {0} = scalar_tensor({0}_given, grad.dtype)\n", name);
    if (!is_number && is_given) conversions += fmt::format("  {0}_given = {0}\n", name);
  }
  return fmt::format("def derivative({}) -> Tensor:\n{}", parameters, conversions);
}

class Compiled {
 public:
  const Derivatives& make(const Operator& op, const Formulas* row) {
    const std::lock_guard lock(mutex_);
    const Pool::Scope outlives_the_call(nullptr);
    Derivatives& made = derivatives_.emplace_back();
    made.has_formulas = row != nullptr;
    made.broadcasts = op.elementwise != nullptr || (row != nullptr && row->style == Formulas::Broadcasting);
    for (const Parameter& parameter : op.schema.parameters) {
      if (parameter.name == "requires_grad") made.marking_flag = made.by_argument.size();
      Derivative& derivative = made.by_argument.emplace_back();
      const std::string_view formula = row != nullptr ? formula_for(*row, parameter.name) : "";
      derivative.is_constant = formula == "none";
      if (formula.empty() || derivative.is_constant ||
          !is_subtype(*Type::of(TypeKind::Tensor), *parameter.type))
        continue;
      const std::string head = head_of(op, formula, derivative.sources);
      derivative.for_real = define(op, fmt::format("{}  return {}\n", head, formula));
      derivative.for_complex =
          row->style == Formulas::Conjugating
              ? derivative.for_real
              : define(op, fmt::format("{}  grad = grad.conj_physical()\n  return ({}).conj_physical()\n",
                                       head, formula));
    }
    return made;
  }

 private:
  static const Function* define(const Operator& op, std::string text) {
    return &define_library_function("the derivative of " + op.schema.name, std::move(text));
  }

  std::mutex mutex_;
  std::deque<Derivatives> derivatives_;
};

}  // namespace

const Derivatives& compile_derivatives(const Operator& op, const Formulas* formulas) {
  // Never destroyed: a host's threads may still run models while the process exits.
  static auto* compiled = new Compiled;
  return compiled->make(op, formulas);
}

const Derivatives& derivatives_of(const Operator& op) {
  const std::atomic_ref cached(op.derivatives);
  if (const Derivatives* known = cached.load(std::memory_order_acquire)) return *known;
  const Derivatives& made = compile_derivatives(op, row_of(op));
  cached.store(&made, std::memory_order_release);
  return made;
}

}  // namespace rushlight::core
