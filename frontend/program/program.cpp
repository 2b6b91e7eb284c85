#include <charconv>

#include "frontend/program/classes.h"
#include "frontend/program/hooks.h"
#include "frontend/program/program_impl.h"
#include "frontend/script/compile.h"
#include "runtime/ir/nesting.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

/// The name that a top-level statement binds, or "".
std::string_view name_bound_by(const Stmt& stmt) {
  if (stmt.is(Stmt::Kind::Def) || stmt.is(Stmt::Kind::Class)) return stmt.text;
  const bool assigns =
      stmt.is(Stmt::Kind::Assign) || (stmt.is(Stmt::Kind::Annotated) && stmt.exprs.size() > 2);
  return assigns && stmt.exprs[0].is(Expression::Kind::Name) ? std::string_view(stmt.exprs[0].text) : "";
}

/// Holds the program's lock, and allocates outside the caller's pool, because what is compiled outlives the
/// call that needed it.
struct Entry {
  explicit Entry(std::recursive_mutex& mutex) : lock(mutex) {}
  std::lock_guard<std::recursive_mutex> lock;
  Pool::Scope scope{nullptr};
};

}  // namespace

Program::Program(SourceFinder finder, int version)
    : impl_(std::make_unique<Impl>(std::move(finder), version)) {}
Program::~Program() = default;

void Program::set_constants(Values constants) { impl_->set_constants(std::move(constants)); }
TypePtr Program::find_class(std::string_view qualified_name) { return impl_->find_class(qualified_name); }

void Program::expect_encodings_of(std::string_view source) {
  const auto mentions = [&](std::string_view word) { return source.find(word) != std::string_view::npos; };
  if (mentions("quantize_per_") || mentions("_quantized_tensor") || mentions("affine_quantized"))
    impl_->may_quantize = true;
  if (mentions(".sparse_") || mentions(".to_sparse")) expect_sparse_tensors();
}

void Program::expect_sparse_tensors() { impl_->may_be_sparse = true; }

TypePtr Program::parse_type(std::string_view annotation) {
  return evaluate_type(parse_expression(Source{"a type", std::string(annotation), {}}), *impl_);
}

Program::Impl::Impl(SourceFinder finder, int version)
    : Globals(version == typed_version ? Dialect::Typed : Dialect::Archive, version),
      finder_(std::move(finder)) {}

void Program::Impl::set_constants(Values constants) {
  const Entry entry(mutex_);
  freeze_state(make_tuple_value(constants), std::make_shared<Epoch>());
  constants_ = std::move(constants);
}

Program::Impl::File* Program::Impl::find_file(std::string_view qualifier) {
  if (const auto known = files_.find(qualifier); known != files_.end()) return known->second.get();
  std::unique_ptr<File> file;
  if (std::shared_ptr<const Source> source = finder_(qualifier)) {
    file = std::make_unique<File>(File{source, parse_statements(*source), {}, {}});
    for (const Stmt& stmt : file->statements) {
      if (const std::string_view name = name_bound_by(stmt); !name.empty()) {
        file->definitions.insert_or_assign(name, Definition{file.get(), &stmt});
      }
      if (!stmt.is(Stmt::Kind::Import)) continue;
      for (const Expression& import : stmt.exprs) file->imports[import.text] = import[0].text;
    }
  }
  return files_.emplace(qualifier, std::move(file)).first->second.get();
}

Program::Impl::Definition* Program::Impl::find_definition(std::string_view path) {
  const auto [qualifier, name] = split_path(path);
  if (dialect == Dialect::Archive ? !qualifier.starts_with("__torch__") : !qualifier.empty()) return nullptr;
  File* file = find_file(qualifier);
  if (file == nullptr) return nullptr;
  const auto found = file->definitions.find(name);
  return found != file->definitions.end() ? &found->second : nullptr;
}

std::string Program::Impl::path_of(const Expression& expr) {
  std::string path = dotted_name(expr);
  if (dialect != Dialect::Typed) return path;
  const Entry entry(mutex_);
  const auto& imports = find_file("")->imports;
  const auto found = imports.find(std::string_view(path).substr(0, path.find('.')));
  return found != imports.end() ? path.replace(0, found->first.size(), found->second) : path;
}

std::vector<const Function*> Program::Impl::define_all() {
  const Entry entry(mutex_);
  std::vector<const Function*> functions;
  for (const Stmt& stmt : find_file("")->statements) {
    if (stmt.is(Stmt::Kind::Class)) find_class(stmt.text);
    const bool is_last_of_its_name = stmt.is(Stmt::Kind::Def) && find_definition(stmt.text)->stmt == &stmt;
    if (is_last_of_its_name) functions.push_back(find_function(stmt.text));
  }
  return functions;
}

void Program::Impl::define(Definition& definition, const std::function<void()>& action) {
  const Nesting nesting;
  const Stmt& stmt = *definition.stmt;
  if (std::exchange(definition.in_progress, true)) {
    if (stmt.is(Stmt::Kind::Def)) fail("{} calls itself, so its result type must be declared", stmt.text);
    fail("{} is defined in terms of itself", name_bound_by(stmt));
  }
  try {
    action();
    definition.in_progress = false;
  } catch (Error& error) {
    definition.in_progress = false;
    // A refusal is complete in one line, and the emitter names its own place.
    const bool has_place = std::string_view(error.what()).find("\n  at ") != std::string_view::npos;
    if (!has_place && dynamic_cast<Unsupported*>(&error) == nullptr) {
      error.add_frame(to_string(Location{definition.file->source, stmt.offset, nullptr, nullptr}));
    }
    throw;
  } catch (...) {
    definition.in_progress = false;
    throw;
  }
}

TypePtr Program::Impl::find_class(std::string_view path) {
  const Entry entry(mutex_);
  if (const std::optional<NativeClass> native = find_native_class(path)) return native->type;
  Definition* definition = find_definition(path);
  if (definition == nullptr || !definition->stmt->is(Stmt::Kind::Class)) return nullptr;
  if (definition->type) return definition->type;
  ++classes_in_progress_;
  try {
    define(*definition, [&] {
      std::shared_ptr<Type> type = evaluate_class(*definition->stmt, std::string(path), *this);
      definition->type = type;
      awaiting_methods_.emplace_back(definition, std::move(type));
    });
    if (classes_in_progress_ == 1) declare_pending_methods();
  } catch (...) {
    --classes_in_progress_;
    throw;
  }
  --classes_in_progress_;
  return definition->type;
}

void Program::Impl::declare_pending_methods() {
  while (!awaiting_methods_.empty()) {
    const auto [definition, type] = std::move(awaiting_methods_.front());
    awaiting_methods_.pop_front();
    define(*definition, [&, definition = definition, type = type] {
      for (const Stmt& stmt : definition->stmt->body) {
        if (stmt.is(Stmt::Kind::Def))
          type->methods.push_back(declare_function(*definition->file, stmt, type));
      }
      if (auto hooked = hooked_forward(*type))
        type->methods.push_back(add_function(hooked->first, hooked->second));
    });
  }
}

const Function* Program::Impl::find_function(std::string_view path) {
  const Entry entry(mutex_);
  Definition* definition = find_definition(path);
  if (definition == nullptr || !definition->stmt->is(Stmt::Kind::Def)) return nullptr;
  if (definition->function == nullptr) {
    define(*definition,
           [&] { definition->function = declare_function(*definition->file, *definition->stmt, nullptr); });
  }
  return definition->function;
}

const Function* Program::Impl::declare_function(const File& file, const Stmt& def, const TypePtr& self) {
  Schema schema = evaluate_signature(def, *this, self);
  // An undeclared result type is found by compiling the function. It is compiled again when its graph is
  // needed.
  if (schema.results.empty())
    schema.results = {compile_def(def, schema, file.source, *this)->results()[0]->type};
  return add_function(schema,
                      [this, &file, &def, schema] { return compile_def(def, schema, file.source, *this); });
}

const Function* Program::Impl::add_function(Schema schema, Function::Compiler compiler) {
  const Entry entry(mutex_);
  return &functions_.emplace_back(std::move(schema), std::move(compiler));
}

std::optional<Value> Program::Impl::find_constant(std::string_view path) {
  constexpr std::string_view prefix = "CONSTANTS.c";
  const Entry entry(mutex_);
  if (path.starts_with(prefix)) {
    size_t index = SIZE_MAX;
    std::from_chars(path.data() + prefix.size(), path.data() + path.size(), index);
    if (index >= constants_.size())
      fail("the code uses {}, but the archive has {} constants", path, constants_.size());
    return path.find('.', prefix.size()) == std::string_view::npos ? std::optional(constants_[index])
                                                                   : std::nullopt;
  }
  Definition* definition = dialect == Dialect::Typed ? find_definition(path) : nullptr;
  if (definition == nullptr || definition->stmt->is(Stmt::Kind::Def) ||
      definition->stmt->is(Stmt::Kind::Class)) {
    return std::nullopt;
  }
  if (!definition->constant) {
    define(*definition, [&] {
      const Value value = evaluate_constant(definition->stmt->exprs.back(), *this);
      type_of(value);  // Refuses one that has grown too large.
      definition->constant = value;
    });
  }
  return definition->constant;
}

}  // namespace rushlight::core
