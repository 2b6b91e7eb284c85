#include "tests/frontend/script/running.h"

#include "interpreter/interpret.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core {
namespace {

const Function& method_of(const Model& model, std::string_view name) {
  return *model.root.object().type()->find_method(name);
}

}  // namespace

std::shared_ptr<const Source> source_of(std::string text, std::string name) {
  return std::make_shared<Source>(Source{std::move(name), std::move(text), {}});
}

Model script(std::string text) { return model_from_script(source_of(std::move(text))); }

Model archive(std::string code, int version, Values constants) {
  const auto source = source_of(std::move(code), "code/__torch__.py");
  auto program = std::make_shared<Program>(
      [source](std::string_view qualifier) { return qualifier == "__torch__" ? source : nullptr; }, version);
  program->set_constants(std::move(constants));
  const TypePtr type = program->find_class("__torch__.M");
  return {program, Ref<Object>::make(type, type->fields.size()), {}};
}

std::string run(const Model& model, Values arguments, std::string_view method) {
  for (const Function* each : model.root.object().type()->methods) EXPECT_EQ(find_fault(each->graph()), "");
  arguments.insert(arguments.begin(), model.root);
  Context context;
  return to_text(interpret(method_of(model, method), span_of(arguments), context));
}

std::string run_body(std::string_view body) {
  std::string text = "def forward():\n  x = torch.arange(6.0).view(2, 3)\n  ";
  for (const char c : body) text += c == '\n' ? "\n  " : std::string(1, c);
  return run(script(text));
}

std::string forward_graph(const Model& model) { return to_string(method_of(model, "forward").graph()); }

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int index = 0; index < count; ++index) all += text;
  return all;
}

}  // namespace rushlight::core
