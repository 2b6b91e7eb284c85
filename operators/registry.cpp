#include "operators/registry.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "frontend/script/compile.h"
#include "operators/added_operators.h"
#include "operators/elementwise/number_ranges.h"
#include "operators/native_fill.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/typing.h"
#include "runtime/support/embedded_file.h"

namespace rushlight::core {

/// The files under library/. Defined by rushlight_embed in cmake/core.cmake.
std::span<const EmbeddedFile> embedded_operator_library();

namespace {

using Overloads = std::vector<const Operator*>;

Value run_compute(const Args& args) {
  if (has_flagged_tensor(args.values)) {
    Values plain(args.values.begin(), args.values.end());
    for (Value& value : plain) {
      if (value.is_tensor()) value = without_flags(value.tensor());
    }
    return run_compute({args.op, span_of(plain), args.context});
  }
  SmallVector<TensorRef, 2> results;
  for (Layout& layout : result_layouts(args)) results.push_back(Tensor::empty(std::move(layout)));
  args.op.fill(args, {results.data(), results.size()});
  if (results.size() == 1) return std::move(results[0]);
  return make_tuple_value(Values(results.begin(), results.end()));
}

bool returns_one_tensor(const Schema& schema) {
  return schema.results.size() == 1 && schema.results[0]->is(TypeKind::Tensor) && !schema.variadic;
}

bool takes_tensor(const Operator* op) {
  return !op->schema.parameters.empty() && op->schema.parameters[0].type->is(TypeKind::Tensor);
}

bool has_out(const Operator* op) {
  return std::ranges::any_of(op->schema.parameters,
                             [](const Parameter& parameter) { return parameter.name == "out"; });
}

/// "aten::add" for "aten::add_", "aten::__and__" for "aten::__iand__", and else "".
std::string functional_name_of(std::string name) {
  if (!name.ends_with("__")) return name.ends_with('_') ? name.substr(0, name.size() - 1) : "";
  const size_t mark = name.find("::__i");
  return mark == std::string::npos ? "" : name.erase(mark + 4, 1);
}

/// The graph that applies `op` and has `store` put the result into the parameter at `target`.
std::unique_ptr<Graph> graph_storing(const Operator& op, const Schema& schema, std::string_view store,
                                     size_t target) {
  auto graph = std::make_unique<Graph>();
  for (const Parameter& parameter : schema.parameters) graph->add_parameter(parameter.type, parameter.name);
  Vars inputs = graph->parameters();
  inputs.resize(op.schema.parameters.size());
  Builder builder(*graph);
  // A factory computes in the dtype of its `out`, so that nothing is rounded on the way there.
  for (size_t index = 0; index < inputs.size() && !takes_tensor(&op); ++index) {
    if (schema.parameters[index].name != "dtype") continue;
    const Operator& choose = the_operator("rl::dtype_for_out");
    inputs[index] =
        builder.apply(choose, {inputs[index], graph->parameters()[target]}, choose.schema.results).output();
  }
  Var* value = builder.apply(op, inputs, op.schema.results).output();
  graph->add_result(
      builder.apply(the_operator(store), {graph->parameters()[target], value}, op.schema.results).output());
  return graph;
}

class Registry final : public Declarations {
 public:
  static Registry& instance() {
    // Never destroyed: a host's threads may still run models while the process exits.
    static auto* registry = new Registry;
    return *registry;
  }

  const Overloads& find(std::string_view name) {
    static const Overloads none;
    const std::lock_guard lock(mutex_);
    const Pool::Scope outlives_the_call(nullptr);
    const Entry* entry = resolve(std::string(name));
    return entry != nullptr ? entry->overloads : none;
  }

  std::vector<std::string> names() {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> names;
    for (const auto& [name, entry] : entries_) {
      if (!entry.declared.empty()) names.push_back(name);
    }
    std::ranges::sort(names);
    return names;
  }

  void add(std::string_view schema, Role role, Operator::Run run, Operator::Run run_symbolic) override {
    declare(name_in(schema), {.text = schema, .role = role, .run = run, .run_symbolic = run_symbolic});
  }

  void add_infallible(std::string_view schema, Role role, Operator::Run run,
                      Operator::Run run_symbolic) override {
    declare(name_in(schema),
            {.text = schema, .role = role, .run = run, .never_fails = true, .run_symbolic = run_symbolic});
  }

  void compute(std::string_view schema, Operator::ShapeRule shape, Operator::Fill fill,
               Operator::Lowering lower, const Elementwise* elementwise) override {
    declare(name_in(schema), {schema, Role::Compute, run_compute, shape, fill, lower, elementwise});
  }

  void native(std::string_view schema, Operator::ShapeRule shape, Operator::NativeLowering lower) override {
    declare(name_in(schema), {.text = schema,
                              .role = Role::Compute,
                              .run = run_compute,
                              .shape = shape,
                              .fill = fill_natively,
                              .lower_native = lower});
  }

  void admit_complex(std::string_view name) override { admitting_complex_.insert(name_in(name)); }

  /// Needs no lock, since the set is complete once the registry is constructed.
  bool admits_complex(const Operator& op) const { return admitting_complex_.contains(op.schema.name); }

 private:
  /// Declares each `def` as an `aten` operator, an `rl` one under `@internal`, or one in the namespace that
  /// any other decorator names. A def starts at the left margin, and reaches to the next one that does.
  void declare_script(std::string_view file_name, std::string_view text) {
    constexpr std::string_view keyword = "def ";
    ScriptFile* file = &files_.emplace_back(ScriptFile{file_name, text, nullptr});
    size_t line = text.starts_with(keyword) ? 0 : find_def(text, 0);
    while (line < text.size()) {
      const size_t next = find_def(text, line);
      const std::string_view def = text.substr(line, next - line);
      const std::string_view name = def.substr(keyword.size(), def.find('(') - keyword.size());
      declare(fmt::format("{}::{}", namespace_after(text.substr(0, line)), name),
              {.text = def, .file = file});
      line = next;
    }
  }

  struct ScriptFile {
    std::string_view name;
    std::string_view text;
    std::shared_ptr<const Source> source;
  };

  /// A declaration as it was given: a schema with its functions, or a def in a file.
  struct Declared {
    std::string_view text;
    Role role = Role::Composite;
    Operator::Run run = nullptr;
    Operator::ShapeRule shape{};
    Operator::Fill fill = nullptr;
    Operator::Lowering lower = nullptr;
    const Elementwise* elementwise = nullptr;
    ScriptFile* file = nullptr;
    bool never_fails = false;
    Operator::Run run_symbolic = nullptr;
    Operator::NativeLowering lower_native = nullptr;
  };

  struct Entry {
    std::vector<Declared> declared;
    Overloads overloads;  // Empty until the first lookup.
  };

  Registry() {
    declare_operators(*this);
    for (const EmbeddedFile& file : embedded_operator_library()) declare_script(file.name, file.text);
  }

  static std::string_view namespace_after(std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    const std::string_view last_line = text.substr(text.rfind('\n') + 1);
    if (!last_line.starts_with('@')) return "aten";
    return last_line == "@internal" ? "rl" : last_line.substr(1);
  }

  static size_t find_def(std::string_view text, size_t after) {
    const size_t found = text.find("\ndef ", after);
    return found == std::string_view::npos ? text.size() : found + 1;
  }

  static std::string name_in(std::string_view schema) {
    const std::string_view name = schema.substr(0, schema.find_first_of(".("));
    return std::string(name.find("::") == std::string_view::npos ? "aten::" : "").append(name);
  }

  void declare(std::string name, const Declared& declared) {
    entries_[std::move(name)].declared.push_back(declared);
  }

  const Entry* resolve(const std::string& name) {
    const std::string functional = functional_name_of(name);
    if (!entries_.contains(name) && !entries_.contains(functional)) return nullptr;
    Entry& entry = entries_[name];
    if (!entry.overloads.empty()) return &entry;
    Overloads overloads;
    for (const Declared& declared : entry.declared) {
      overloads.push_back(declared.file != nullptr ? make_composite(name, declared)
                                                   : make_primitive(declared));
    }
    if (functional.empty() && std::ranges::none_of(overloads, has_out)) derive_out_forms(overloads);
    // `add_` is declared for lists, and still derived for tensors.
    if (entries_.contains(functional) && std::ranges::none_of(overloads, takes_tensor)) {
      derive_in_place(name, resolve(functional)->overloads, overloads);
    }
    entry.overloads = std::move(overloads);
    return &entry;
  }

  const Operator* make_primitive(const Declared& given) {
    return &operators_.emplace_back(Operator{parse_schema(given.text), given.role, given.run, given.shape,
                                             given.fill, given.lower, given.elementwise, nullptr,
                                             given.never_fails, given.run_symbolic, given.lower_native});
  }

  const Operator* add_composite(Schema schema, Function::Compiler compiler) {
    Schema plain = schema;
    plain.name.erase(0, plain.name.find("::") + 2);
    const Function* body = &bodies_.emplace_back(std::move(plain), std::move(compiler));
    return &operators_.emplace_back(
        Operator{.schema = std::move(schema), .role = Role::Composite, .body = body});
  }

  const Operator* make_composite(const std::string& name, const Declared& declared) {
    ScriptFile& file = *declared.file;
    if (!file.source)
      file.source = std::make_shared<Source>(Source{std::string(file.name), std::string(file.text), {}});
    const auto begin = static_cast<size_t>(declared.text.data() - file.text.data());
    const auto def = std::make_shared<Stmt>(
        std::move(parse_statements(*file.source, begin, begin + declared.text.size())[0]));
    Schema own = evaluate_signature(*def, library_);
    if (own.results.empty()) own.results = {Type::of(TypeKind::None)};
    Schema schema = own;
    schema.name = name;
    const TypePtr result = own.results[0];
    if (result->is(TypeKind::None) ||
        (result->is(TypeKind::Tuple) && result->name.empty() && result->parts.size() > 1))
      schema.results = result->parts;
    return add_composite(std::move(schema), [this, def, own, source = file.source] {
      return compile_def(*def, own, source, library_);
    });
  }

  const Operator* add_storing(const Operator& op, Schema schema, std::string_view store, size_t target) {
    schema.parameters[target].written = true;
    return add_composite(schema,
                         [&op, schema, store, target] { return graph_storing(op, schema, store, target); });
  }

  void derive_out_forms(Overloads& overloads) {
    for (const Operator* op : Overloads(overloads)) {
      if (!returns_one_tensor(op->schema) || op->role == Role::View) continue;
      Schema schema = op->schema;
      schema.parameters.push_back({.name = "out", .type = Type::of(TypeKind::Tensor), .keyword_only = true});
      overloads.push_back(
          add_storing(*op, std::move(schema), "rl::assign_out", op->schema.parameters.size()));
    }
  }

  /// A view has no such form: `t_` changes its tensor's shape, not its elements.
  void derive_in_place(const std::string& name, const Overloads& functional, Overloads& overloads) {
    if (std::ranges::count(functional, Role::View, &Operator::role) != 0) return;
    for (const Operator* op : functional) {
      if (!takes_tensor(op) || !returns_one_tensor(op->schema) || has_out(op)) continue;
      Schema schema = op->schema;
      schema.name = name;
      overloads.push_back(add_storing(*op, std::move(schema), "rl::assign", 0));
    }
  }

  std::mutex mutex_;
  Globals library_{Dialect::Library};
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_set<std::string> admitting_complex_;
  std::deque<ScriptFile> files_;
  std::deque<Operator> operators_;
  std::deque<Function> bodies_;
};

void refuse_unsupported_dtypes(const Args& args) {
  for (const Value& argument : args.values) {
    if (argument.is_tensor() && argument.tensor().dtype() == DType::U64) {
      refuse("uint64 tensors only hold random keys; convert this one to int64");
    }
    if (argument.is_tensor() && args.op.schema.name != "rl::gather_along") {
      const DType dtype = argument.tensor().dtype();
      if (is_float8(dtype) ||
          ((dtype == DType::U16 || dtype == DType::U32) && args.op.elementwise == nullptr))
        refuse("it does not compute on {} tensors; convert them to a wider dtype", name_of(dtype));
    }
    if (argument.is_tensor() && is_complex(argument.tensor().dtype()) && args.op.elementwise == nullptr &&
        !Registry::instance().admits_complex(args.op))
      refuse("it does not take complex tensors");
  }
}

}  // namespace

SymbolicLayouts symbolic_result_layouts(const Args& args) {
  refuse_unsupported_dtypes(args);
  SymbolicLayouts layouts = args.op.shape.symbolic(args);
  if (args.op.elementwise != nullptr) check_coefficients(args, layouts[0].dtype);
  return layouts;
}

Layouts result_layouts(const Args& args) {
  if (args.op.shape.exact == nullptr) {
    Layouts layouts;
    for (const SymbolicLayout& layout : symbolic_result_layouts(args)) layouts.push_back(exact(layout));
    return layouts;
  }
  refuse_unsupported_dtypes(args);
  Layouts layouts = args.op.shape.exact(args);
  if (args.op.elementwise != nullptr) check_coefficients(args, layouts[0].dtype);
  return layouts;
}

const Overloads& find_operators(std::string_view name) {
  const Overloads& built_in = Registry::instance().find(name);
  return built_in.empty() ? find_added_operators(name) : built_in;
}

const Operator& the_operator(std::string_view name) {
  const Overloads& overloads = find_operators(name);
  if (overloads.empty()) throw_internal(fmt::format("the operator {} is not declared", name));
  return *overloads.front();
}

std::vector<std::string> operator_names() { return Registry::instance().names(); }

}  // namespace rushlight::core
