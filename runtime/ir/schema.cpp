#include "runtime/ir/schema.h"

#include "runtime/ir/text/notation.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

std::string read_operator_name(Tokens& tokens) {
  std::string name = tokens.expect_name();
  name = tokens.take("::") ? name + "::" + tokens.expect_name() : "aten::" + name;
  if (tokens.take(".")) tokens.expect_name();
  return name;
}

Parameter read_parameter(Tokens& tokens, bool keyword_only) {
  Parameter parameter;
  parameter.type = read_type(tokens, parameter);
  parameter.name = tokens.expect_name();
  parameter.keyword_only = keyword_only;
  if (tokens.take("="))
    parameter.default_value = fit_literal(read_literal(tokens), parameter.type, parameter.repeat);
  return parameter;
}

}  // namespace

Schema parse_schema(std::string_view text) {
  const Source source{.name = std::string(text), .text = std::string(text), .find_original = {}};
  Tokens tokens(source, Syntax::Ir);
  Schema schema;
  schema.name = read_operator_name(tokens);
  tokens.expect("(");
  bool keyword_only = false;
  for (bool first = true; tokens.more_before(")", first);) {
    if (tokens.take("*")) {
      keyword_only = true;
    } else if (tokens.take("...")) {
      schema.variadic = true;
    } else {
      schema.parameters.push_back(read_parameter(tokens, keyword_only));
    }
  }
  tokens.expect("->");
  const TypePtr result = read_type(tokens);
  schema.results = result->is(TypeKind::Tuple) ? result->parts : std::vector{result};
  tokens.take(Token::Kind::Name);
  tokens.expect(Token::Kind::End, "the end of the schema");
  return schema;
}

std::string to_string(const Schema& schema) {
  std::string text;
  const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  bool keyword_only = false;
  for (const Parameter& parameter : schema.parameters) {
    if (parameter.keyword_only && !std::exchange(keyword_only, true)) add("*");
    add(parameter.name + ": " + to_string(*parameter.type));
    if (parameter.default_value) text += " = " + literal_text_of(*parameter.default_value);
  }
  if (schema.variadic) add("...");
  return fmt::format("{}({}) -> {}", schema.name, text, to_string(*result_of(schema)));
}

}  // namespace rushlight::core
