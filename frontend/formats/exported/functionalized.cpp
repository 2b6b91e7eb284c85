// An auto_functionalized node runs an operator on clones of the tensors that it writes, and returns the
// operator's results followed by the clones. We omit a clone if no later code could observe the difference.

#include <algorithm>
#include <numeric>

#include "frontend/formats/exported/translator.h"
#include "runtime/ir/operator.h"

namespace rushlight::core::exported {
namespace {

int64_t example_of(const Json& symbolic) {
  const auto [tag, value] = symbolic.choice();
  if (tag == "as_int") return value.integer();
  const std::optional<Json> hint = value.find("hint");
  return hint ? (*hint)["as_int"].integer() : INT64_MAX;
}

/// The dimensions from the slowest to the fastest.
Shape memory_order_of(const Json& meta) {
  Shape strides;
  for (const Json& stride : meta["strides"].items()) strides.push_back(example_of(stride));
  Shape order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return strides[a] > strides[b]; });
  return order;
}

void note_uses(const Argument& argument, size_t position, std::map<std::string, size_t>& last_uses) {
  if (argument.kind == Argument::Kind::Name) last_uses[argument.name] = position;
  for (const Argument& item : argument.items) note_uses(item, position, last_uses);
}

bool is_a_value(const Json& argument) {
  const std::string_view tag = argument.choice().first;
  return tag != "as_graph" && tag != "as_operator" && tag != "as_string_to_argument";
}

std::optional<Json> find_named(const std::vector<Json::Entry>& named, std::string_view name) {
  const auto found = std::ranges::find(named, name, &Json::Entry::first);
  return found != named.end() ? std::optional(found->second) : std::nullopt;
}

/// Returns "x" for the keywords "_x_base_index" and "_x_length", which say that x is written. It does not
/// match the keyword for a list's item, such as "_x_0_base_index".
std::string_view written_name_in(std::string_view keyword, const std::vector<Json::Entry>& named) {
  for (const std::string_view suffix : {"_base_index", "_length"}) {
    if (!keyword.starts_with('_') || !keyword.ends_with(suffix) || keyword.size() <= suffix.size()) continue;
    const std::string_view name = keyword.substr(1, keyword.size() - suffix.size() - 1);
    const bool is_item = find_named(named, fmt::format("_{}_length", name.substr(0, name.rfind('_')))) &&
                         name.rfind('_') != std::string_view::npos &&
                         std::isdigit(static_cast<uint8_t>(name.back())) != 0;
    return is_item ? std::string_view() : name;
  }
  return {};
}

void add_tensors(Var* value, Vars& tensors) {
  if (has_kind(value, TypeKind::Tensor)) tensors.push_back(value);
  if (!value->is_made_by(NodeKind::ListConstruct)) return;
  for (Var* item : value->node()->inputs()) add_tensors(item, tensors);
}

}  // namespace

/// The tensors that a later node or the graph's caller reads, and that might share `base`'s memory.
Vars Translator::needed_later(const std::string& base) {
  if (last_uses_.empty()) {
    for (size_t position = 0; position < nodes_.size(); ++position) {
      for (const Json& input : nodes_[position]["inputs"].items()) {
        if (is_a_value(input["arg"])) note_uses(read_argument(input["arg"]), position, last_uses_);
      }
    }
    for (const Argument& output : read_arguments(graph_["outputs"]))
      note_uses(output, nodes_.size(), last_uses_);
  }
  Vars needed;
  for (const auto& [name, var] : values_) {
    const auto last = last_uses_.find(name);
    // An export keeps its weights apart from whatever it mutates.
    const bool is_apart = name != base && var->is_made_by(NodeKind::GetAttr);
    if (last != last_uses_.end() && last->second > position_ && !is_apart) add_tensors(var, needed);
  }
  return needed;
}

Var* Translator::make_writable(const Argument& tensor, const Vars& other_arguments) {
  Var* value = value_of(tensor);
  if (tensor.kind != Argument::Kind::Name) return value;
  Var* needs_clone = writer_.constant(true);
  if (std::ranges::count(expendable_, tensor.name) > 0) {
    Vars tensors = needed_later(tensor.name);
    tensors.insert(tensors.begin(), value);
    for (Var* other : other_arguments) add_tensors(other, tensors);
    needs_clone = writer_.call("rl::overlaps_any", Arguments{tensors});
  }
  Var* order = writer_.constant(make_int_list(memory_order_of(graph_["tensor_values"][tensor.name])));
  return writer_.call("rl::writable_form", {value, order, needs_clone});
}

Vars Translator::writable_forms(const std::vector<Argument>& tensors, const Vars& other_arguments) {
  Vars others = other_arguments;
  Vars forms;
  // Of two that overlap, the first may stay where it is, since the second is cloned before anything is
  // written.
  for (const Argument& tensor : tensors) others.push_back(forms.emplace_back(make_writable(tensor, others)));
  return forms;
}

Vars Translator::auto_functionalized(const Given& given, std::span<const Argument> outputs) {
  const std::string name = operator_name(given[0]["as_operator"].text());
  const std::vector<const Operator*>& overloads = find_operators(name);
  std::vector<std::string_view> written;
  for (const Parameter& parameter :
       overloads.empty() ? std::span<const Parameter>() : overloads[0]->schema.parameters) {
    if (parameter.written) written.emplace_back(parameter.name);
  }
  Arguments arguments;
  std::vector<std::string_view> names;
  Vars others;
  for (const auto& [keyword, json] : given.named) {
    names.push_back(keyword);
    if (std::ranges::count(written, keyword) == 0)
      others.push_back(arguments.named.emplace_back(keyword, value_of(json)).second);
  }
  Vars new_values;
  for (const std::string_view keyword : written) {
    const std::optional<Json> json = find_named(given.named, keyword);
    const Argument argument = json ? read_argument(*json) : Argument{Argument::Kind::Literal, nullptr};
    const bool is_list = argument.kind == Argument::Kind::List;
    const Vars forms = writable_forms(is_list ? argument.items : std::vector{argument}, others);
    others.insert(others.end(), forms.begin(), forms.end());
    arguments.named.emplace_back(keyword, is_list ? writer_.make_list(forms) : forms[0]);
    new_values.push_back(is_list ? writer_.make_list(forms) : forms[0]);
  }
  // Without the schema, the results cannot be told from the new values. There is most likely one.
  Vars results =
      results_of(call_named(name, arguments, names, written, outputs.first(outputs.empty() ? 0 : 1)));
  if (is_never(results[0])) return results;
  for (const Argument& output : outputs.subspan(std::min(results.size(), outputs.size())))
    expendable_.push_back(output.name);
  results.insert(results.end(), new_values.begin(), new_values.end());
  return results;
}

/// The keywords that begin with `prefix` describe one written tensor as a part of a base.
Var* Translator::view_of_base(const Given& given, const std::string& prefix, const Argument& bases,
                              const Vars& writable) {
  const auto part = [&](const char* suffix) -> Var* {
    const std::optional<Json> json = find_named(given.named, prefix + suffix);
    return json ? value_of(*json) : nullptr;
  };
  const Var* index = part("_base_index");
  if (index == nullptr || index->constant() == nullptr)
    fail("a functionalized node lacks {}_base_index", prefix);
  if (index->constant()->is_none()) return writer_.constant({});
  const auto position = static_cast<size_t>(index->constant()->integer());
  if (position >= writable.size()) fail("a functionalized node has no base {}", position);
  Var* base = writable[position];
  if (Var* dim = part("_slice_dim"), *start = part("_slice_start"), *end = part("_slice_end");
      dim != nullptr && start != nullptr && end != nullptr)
    return writer_.call("aten::slice", {base, dim, start, end});
  Var* size = part("_size");
  Var* stride = part("_stride");
  Var* offset = part("_storage_offset");
  if (size == nullptr || stride == nullptr || offset == nullptr) return base;
  const int64_t exported_offset =
      example_of(graph_["tensor_values"][bases.items[position].name]["storage_offset"]);
  Var* shift = writer_.call(
      "aten::sub", {writer_.call("aten::storage_offset", {base}), writer_.constant(exported_offset)});
  return writer_.call("aten::as_strided", {base, size, stride, writer_.call("aten::add", {offset, shift})});
}

Vars Translator::auto_functionalized_over_bases(const Given& given, std::span<const Argument> outputs) {
  const std::optional<Json> all_bases = find_named(given.named, "_all_bases");
  if (!all_bases) fail("a functionalized node lacks _all_bases");
  const Argument bases = read_argument(*all_bases);
  if (bases.items.size() > outputs.size()) fail("a functionalized node has too few results");
  std::vector<std::string_view> written;
  for (const auto& [keyword, json] : given.named) {
    if (const std::string_view name = written_name_in(keyword, given.named); !name.empty())
      written.push_back(name);
  }
  Arguments arguments;
  Vars others;
  for (const auto& [keyword, json] : given.named) {
    const auto describes = [keyword = keyword](std::string_view name) {
      return keyword.starts_with(fmt::format("_{}_", name));
    };
    if (keyword != "_all_bases" && std::ranges::none_of(written, describes))
      others.push_back(arguments.named.emplace_back(keyword, value_of(json)).second);
  }
  const Vars writable = writable_forms(bases.items, others);
  for (size_t index = 0; index < written.size(); ++index) {
    const std::string prefix = fmt::format("_{}", written[index]);
    const std::optional<Json> length = find_named(given.named, prefix + "_length");
    const Value count = length ? read_argument(*length).literal : Value();
    Vars items;
    while (!count.is_none() && std::ssize(items) < count.integer())
      items.push_back(view_of_base(given, fmt::format("{}_{}", prefix, items.size()), bases, writable));
    Var* value = !length           ? view_of_base(given, prefix, bases, writable)
                 : count.is_none() ? writer_.constant({})
                                   : writer_.make_list(items);
    arguments.named.emplace(arguments.named.begin() + static_cast<ptrdiff_t>(index), written[index], value);
  }
  std::vector<std::string_view> names;
  for (const auto& [keyword, value] : arguments.named) names.push_back(keyword);
  Vars results = results_of(call_named(operator_name(given[0]["as_operator"].text()), arguments, names,
                                       written, outputs.first(outputs.size() - writable.size())));
  if (is_never(results[0])) return results;
  for (const Argument& output : outputs.last(writable.size())) expendable_.push_back(output.name);
  results.insert(results.end(), writable.begin(), writable.end());
  return results;
}

}  // namespace rushlight::core::exported
