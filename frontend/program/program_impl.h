#pragma once

#include <deque>

#include "frontend/program/program.h"
#include "frontend/script/globals.h"

namespace rushlight::core {

/// Finds definitions in a program's files, and turns them into types and functions on first use.
/// Script that a user typed is one file, whose qualifier is empty.
class Program::Impl final : public Globals {
 public:
  Impl(SourceFinder finder, int version);

  /// The version of a program that comes from no archive.
  static constexpr int typed_version = -1;

  std::string path_of(const Expression& expr) override;
  TypePtr find_class(std::string_view path) override;
  const Function* find_function(std::string_view path) override;
  std::optional<Value> find_constant(std::string_view path) override;

  void set_constants(Values constants);
  /// Defines the classes and functions of a typed script from top to bottom, and returns the functions.
  std::vector<const Function*> define_all();
  /// Makes a function that lives as long as the program.
  const Function* add_function(Schema schema, Function::Compiler compiler);

 private:
  struct File;

  /// A top-level statement that binds a name, and what has been made of it.
  struct Definition {
    const File* file;
    const Stmt* stmt;
    bool in_progress = false;
    TypePtr type{};
    const Function* function = nullptr;
    std::optional<Value> constant{};
  };

  struct File {
    std::shared_ptr<const Source> source;
    std::vector<Stmt> statements;
    std::map<std::string_view, Definition> definitions;
    std::map<std::string_view, std::string_view> imports;
  };

  File* find_file(std::string_view qualifier);
  Definition* find_definition(std::string_view path);
  void define(Definition& definition, const std::function<void()>& action);
  const Function* declare_function(const File& file, const Stmt& def, const TypePtr& self);
  void declare_pending_methods();

  std::recursive_mutex mutex_;
  SourceFinder finder_;
  std::map<std::string, std::unique_ptr<File>, std::less<>> files_;
  Values constants_;
  std::deque<Function> functions_;
  // Methods may mention classes whose attributes are still being read, so they wait for those.
  std::deque<std::pair<Definition*, std::shared_ptr<Type>>> awaiting_methods_;
  int classes_in_progress_ = 0;
};

}  // namespace rushlight::core
