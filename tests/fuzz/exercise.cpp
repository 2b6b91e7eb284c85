#include "tests/fuzz/exercise.h"

#include <algorithm>

#include "interpreter/interpret.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core {
namespace {

constexpr size_t memory_limit = 1 << 20;
constexpr int64_t work_limit = 1000;
constexpr int deepest_argument = 4;

struct StepLimit final : Watcher {
  void look() override { throw Interrupted(); }
};

Value made_up(const TypePtr& type, int depth = 0) {
  if (depth > deepest_argument) return {};
  Values items;
  for (const TypePtr& part : type->parts) items.push_back(made_up(part, depth + 1));
  switch (type->kind) {
    case TypeKind::Bool: return true;
    case TypeKind::Int: return 2;
    case TypeKind::Float: return 0.5;
    case TypeKind::String: return "a b";
    case TypeKind::Tensor: {
      const TensorRef ones = Tensor::empty(DType::F32, {2, 3});
      std::fill_n(ones->edit<float>(), ones->numel(), 1.0F);
      return ones;
    }
    case TypeKind::List: return make_list(std::move(items));
    case TypeKind::Tuple: return make_tuple_value(std::move(items), type->name.empty() ? nullptr : type);
    case TypeKind::Dict: return Ref<Dict>::make();
    case TypeKind::Union: return items[0];
    case TypeKind::Class: {
      const auto object = Ref<Object>::make(type, type->fields.size());
      for (size_t slot = 0; slot < type->fields.size(); ++slot) {
        object->initialize(slot, made_up(type->fields[slot].type, depth + 2));
      }
      return object;
    }
    default: return {};
  }
}

}  // namespace

void within_limits(const std::function<void(Context&)>& work) {
  Context context;
  StepLimit limit;
  limit.patience = work_limit;
  context.pool.set_limit(memory_limit);
  context.interruption.begin(&limit);
  const Pool::Scope scope(&context.pool);
  try {
    work(context);
  } catch (const Error&) {
    return;
  } catch (const Interrupted&) {
    return;
  }
}

void exercise_methods(const TypePtr& type, Context& context) {
  for (const Function* method : type->methods) {
    const std::string fault = find_fault(method->graph());
    ensure(fault.empty(), fault);
    to_string(method->graph());
    Values arguments;
    for (const Parameter& parameter : method->schema().parameters)
      arguments.push_back(made_up(parameter.type));
    describe(interpret(*method, span_of(arguments), context));
  }
}

}  // namespace rushlight::core
