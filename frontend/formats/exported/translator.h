#pragma once

#include <map>

#include "frontend/formats/exported/arguments.h"
#include "frontend/script/writer.h"

namespace rushlight::core::exported {

/// Writes the nodes of one exported graph into a block.
class Translator {
 public:
  /// `expendable` names the inputs that the caller overwrites afterwards.
  Translator(const Json& graph, Writer& writer, std::vector<std::string> expendable = {});

  /// Gives the graph's outputs.
  Vars run(const Vars& inputs);

 private:
  /// A node's arguments, with the names of those that are keywords.
  struct Given {
    std::vector<Json> positional;
    std::vector<Json::Entry> named;

    const Json& operator[](size_t index) const;
  };

  // In translator.cpp.
  Var* value_of(const Argument& argument);
  Var* value_of(const Json& argument) { return value_of(read_argument(argument)); }
  /// A list's items, or else the value itself.
  Vars leaves_of(std::span<const Json> arguments);
  void bind(const Argument& output, Var* value);
  void bind(const std::vector<Argument>& outputs, const Vars& values);
  void translate(const Json& node);
  Vars call_operator(const std::string& target, const Given& given, const std::vector<Argument>& outputs);
  std::vector<DType> computed_dtypes(const Given& given, const std::vector<Argument>& outputs) const;
  /// The operand to pass for an integer that no int can hold, to an operator that computes in these dtypes.
  Var* wide_operand(const Argument& number, std::string_view name, std::string_view parameter,
                    const std::vector<DType>& dtypes);
  Var* call_number_function(std::string_view target, const Given& given,
                            const std::vector<Argument>& outputs);
  Vars results_of(Var* value);
  static std::string operator_name(std::string_view target);
  /// `written` lists the arguments that the operator is known to write.
  Var* call_named(const std::string& name, const Arguments& arguments,
                  const std::vector<std::string_view>& names, const std::vector<std::string_view>& written,
                  std::span<const Argument> outputs);

  /// Inlines the graph that an argument holds.
  Vars inline_graph(const Json& argument, Writer& writer, const Vars& inputs) const;

  // In narrow_types.cpp.
  Var* inner_tensor(const Given& given);
  void autocast(std::string_view name, const Given& given, const std::vector<Argument>& outputs,
                Arguments& arguments);
  /// Null unless it is a product with dequantized weights, which can be computed on their integers.
  Var* fuse_integer_product(std::string_view name, const Arguments& arguments);

  // In control_flow.cpp.
  Vars call_higher_order(std::string_view name, const Given& given, const std::vector<Argument>& outputs);
  Vars cond(const Given& given);
  Vars while_loop(const Given& given);
  Vars scan(const Json& body, const Vars& initial, const Vars& sequences, const Vars& fixed);
  Vars associative_scan(const Json& body, const Vars& sequences, const Vars& fixed);
  Vars with_autocast(const Given& given);
  Vars hints_wrapper(const Given& given);
  Vars with_grad_mode(const Given& given);

  // In functionalized.cpp.
  Vars auto_functionalized(const Given& given, std::span<const Argument> outputs);
  Vars auto_functionalized_over_bases(const Given& given, std::span<const Argument> outputs);
  Var* view_of_base(const Given& given, const std::string& prefix, const Argument& bases,
                    const Vars& writable);
  Var* make_writable(const Argument& tensor, const Vars& other_arguments);
  Vars writable_forms(const std::vector<Argument>& tensors, const Vars& other_arguments);
  Vars needed_later(const std::string& base);

  Json graph_;
  Writer& writer_;
  std::vector<Json> nodes_;
  size_t position_ = 0;
  bool is_autocasting_ = false;
  std::map<std::string, Var*, std::less<>> values_;
  std::vector<std::string> expendable_;
  std::map<std::string, size_t> last_uses_;  // Filled on demand.
};

}  // namespace rushlight::core::exported
