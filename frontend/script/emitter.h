#pragma once

#include "frontend/script/environment.h"
#include "frontend/script/writer.h"
#include "runtime/ir/nesting.h"

namespace rushlight::core {

/// Compiles one def. Its members are spread over the emit_*.cpp files, as the comments below say.
///
/// Early exits become hidden variables, which branches and loops merge like any others. Where they
/// stay constant, as they mostly do, they leave no trace in the graph.
class Emitter : private Writer {
 public:
  Emitter(Graph& graph, std::shared_ptr<const Source> source, Globals& globals)
      : Writer(graph, globals.dialect), graph_(graph), source_(std::move(source)), globals_(globals) {}

  void emit_function(const Stmt& def, const Schema& schema);

 private:
  using Action = std::function<void()>;
  using Producer = std::function<Var*()>;
  using Refinements = std::vector<std::pair<std::string_view, TypePtr>>;

  /// A bool, with the type refinements that hold when it is true and when it is false.
  struct Condition {
    Var* var;
    Refinements if_true{};
    Refinements if_false{};
  };

  /// Something that can be assigned to. Its operands have been evaluated.
  struct Place {
    Producer load;
    std::function<void(Var*)> store;
    bool is_view = false;  ///< Writing to what `load` gives changes the place itself.
  };

  struct Iterable {
    Var* length;
    std::function<Var*(Var* index)> item;
  };

  /// A scope for one level of the emitter's recursion. New nodes and errors within it are located at
  /// `offset`.
  class Descent {
   public:
    Descent(Emitter& emitter, size_t offset);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent();

   private:
    Nesting nesting_;
    Emitter& emitter_;
    LocationPtr outer_;
    int exceptions_ = std::uncaught_exceptions();
  };

  struct Branch;

  static constexpr std::string_view skipping =
      "$skipping";                                     // The rest of the loop's body, or of the function.
  static constexpr std::string_view going = "$going";  // The innermost loop may make another trip.
  static constexpr std::string_view returned = "$returned";
  static constexpr std::string_view result = "$result";

  // emit_statements.cpp
  void emit_block(std::span<const Stmt> body);
  void emit_statement(const Stmt& stmt);
  void emit_assignment(const Stmt& stmt);
  void emit_augmented(const Stmt& stmt);
  void emit_delete(const Expression& target);
  void emit_return(const Stmt& stmt);
  void emit_raise(const Expression& exception);
  void emit_assert(const Stmt& stmt);
  void emit_with(const Stmt& stmt);
  void emit_forked_def(const Stmt& def);
  void raise(std::string_view exception, Var* message);
  void assign(const Expression& target, Var* value);
  Vars unpack(Var* value, std::span<const Expression> targets);
  Place place_of(const Expression& target);
  void bind(std::string_view name, Var* value);
  Var* read(const Binding& binding);
  Var* read(std::string_view name);
  void set_flags(bool is_skipping, bool is_going, bool has_returned);
  bool is_surely(std::string_view flag) const { return locals_.find(flag).var == true_; }

  // emit_branches.cpp
  Condition emit_condition(const Expression& expr);
  Condition emit_logical(const Expression& expr);
  Condition emit_none_test(const Expression& subject, bool is_none);
  bool is_isinstance(const Expression& expr);
  Condition emit_isinstance(const Expression& call);
  Condition test_type(const Expression& subject, Var* value, const TypePtr& asked,
                      const Producer& at_run_time);
  Var* truth_of(Var* value);
  Var* negate(Var* flag);
  void refine(const Refinements& refinements);
  void inside(Block& block, const Action& action);
  void branch(const Condition& condition, const Action& if_true, const Action& if_false);
  Var* choose(const Condition& condition, const Producer& if_true, const Producer& if_false);
  Branch emit_branch(Block& block, const Refinements& refinements, const Action& action);
  void merge(std::string_view name, Branch& first, Branch& second);

  // emit_loops.cpp
  void emit_while(const Stmt& stmt);
  void emit_for(const Stmt& stmt);
  void emit_loop(const Stmt& stmt, Var* trips, const Producer& condition,
                 const std::function<void(Var*)>& start_trip);
  Var* carried_value(std::string_view name, Var* parameter);
  void carry_return(Node& loop, const Binding& flag, const Binding& value);
  Iterable emit_iterable(const Expression& expr);
  Iterable emit_range(const Vars& bounds);
  Iterable zipped(std::vector<Iterable> parts);
  Iterable iterate(Var* value);
  void for_each(const Iterable& iterable, const std::function<void(Var*)>& action);
  Var* emit_comprehension(const Expression& expr);
  void emit_clauses(std::span<const Expression> clauses, const Action& innermost);
  Var* collect(const Expression& iterable);

  // emit_expressions.cpp
  Var* emit(const Expression& expr);
  Var* emit_as(const Expression& expr, const TypePtr& type, std::string_view what);
  Vars emit_all(std::span<const Expression> exprs);
  Var* emit_dict(const Expression& expr);
  Var* emit_unary(const Expression& expr);
  Var* emit_binary(std::string_view symbol, Var* left, Var* right);
  Var* emit_reflected(std::string_view name, Var* number, Var* tensor);
  Var* emit_in_place(std::string_view symbol, Var* left, Var* right);
  Var* emit_comparison(Var* left, std::span<const Expression> links);
  Var* emit_path(const Expression& expr);
  Var* get_attribute(Var* object, const std::string& name);
  void set_attribute(Var* object, const std::string& name, Var* value);
  /// Empty unless the expression is a dotted name that starts with no local.
  std::string global_path(const Expression& expr);

  // emit_subscripts.cpp
  Place subscript_place(Var* object, const Expression& index);
  Place tensor_place(Var* tensor, std::span<const Expression> indices);
  Var* emit_slice(Var* object, const Expression& slice, Var* dim = nullptr);
  Var* slice_tuple(Var* tuple, const Expression& slice);
  Var* submodule_at(Var* container, Var* key, const TypePtr& interface);

  // emit_calls.cpp
  /// The `global_path` of what the expression calls, if it is a call.
  std::string callee_path(const Expression& expr);
  Arguments emit_arguments(std::span<const Expression> exprs, Vars leading = {});
  Var* call_expr(const Expression& callee, std::span<const Expression> arguments);
  Var* call_path(const std::string& path, std::span<const Expression> arguments);
  Var* call_on(Var* object, const std::string& name, std::span<const Expression> arguments);
  Var* call_torch(std::string_view name, Arguments arguments);
  Var* call_for_any_encoding(std::string_view name, const Arguments& arguments);
  Var* construct(const TypePtr& type, Arguments arguments);

  // emit_builtins.cpp
  Var* call_special_form(std::string_view path, std::span<const Expression> arguments);
  Var* call_hints_wrapper(std::span<const Expression> arguments);
  Var* call_builtin(std::string_view name, const Arguments& arguments);
  Var* emit_length(Var* value);
  Var* sorted_objects(Var* list, Var* reverse);
  Var* emit_tolist(Var* tensor, const TypePtr& type);

  Graph& graph_;
  std::shared_ptr<const Source> source_;
  Globals& globals_;
  std::shared_ptr<const std::string> function_name_;
  TypePtr declared_result_;
  Environment locals_;
  Var* true_ = nullptr;
  Var* false_ = nullptr;
  bool has_raised_ = false;  // Whether every path to this point has raised.
  int loop_depth_ = 0;
  size_t steps_ = 0;
};

}  // namespace rushlight::core
