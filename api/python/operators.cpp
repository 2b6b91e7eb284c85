#include "api/python/operators.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "api/instance/map_leaves.h"
#include "api/python/converter.h"
#include "api/python/errors.h"
#include "autograd/host_operator.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/typing.h"
#include "runtime/support/float_environment.h"

namespace rushlight::core {
namespace {

/// One call of a Python function, which sees the tensors as arrays.
class Exchange {
 public:
  explicit Exchange(const Converter& caller) : caller_(caller) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    for (const nb::object& array : arrays_) pin_if_kept(array);
  }

  Value run(nb::handle function, const Schema& schema, std::span<const Value> arguments) {
    // Pin the written tensors first. Pinning may move their bytes, which read-only arguments may share.
    for (size_t index = 0; index < arguments.size(); ++index) {
      if (schema.parameters[index].written) prepare_for_writing(arguments[index]);
    }
    nb::list positional;
    const nb::dict keywords;
    for (size_t index = 0; const Parameter& parameter : schema.parameters) {
      const nb::object argument = to_python(arguments[index++], parameter.written);
      if (parameter.keyword_only) keywords[parameter.name.c_str()] = argument;
      if (!parameter.keyword_only) positional.append(argument);
    }
    const nb::object result = [&] {
      const HostFloatScope as_in_the_host;
      return checked(PyObject_Call(function.ptr(), nb::tuple(positional).ptr(), keywords.ptr()));
    }();
    return schema.results.empty() ? Value() : from_python(result, result_of(schema), arguments);
  }

 private:
  static void prepare_for_writing(const Value& value) {
    if (value.is_tensor()) value.tensor().edit();
    for (const Value& child : children_of(value)) prepare_for_writing(child);
  }

  nb::object to_python(const Value& value, bool is_written) {
    if (value.is_tensor()) return arrays_.emplace_back(array_for(value.tensor(), is_written));
    if (!value.is(Value::Tag::List) && !value.is(Value::Tag::Tuple)) return caller_.to_python(value);
    nb::list items;
    for (const Value& item : children_of(value)) items.append(to_python(item, is_written));
    return value.is(Value::Tag::List) ? nb::object(items) : nb::tuple(items);
  }

  nb::object array_for(Tensor& tensor, bool is_written) {
    const Storage& storage = tensor.storage();
    if (storage.is_borrowed() && !storage.device())
      return array_over(tensor, caller_.keeper_of(storage), is_written);
    // A write to a frozen storage would free these bytes, so the array gets a snapshot.
    if (!storage.is_plainly_writable()) return array_of(*tensor.over_copy(storage.snapshot()), false, true);
    return array_of(tensor, is_written, true);
  }

  Value from_python(nb::handle result, const TypePtr& type, std::span<const Value> arguments) const {
    Converter converter(caller_.instance());
    const auto convert_item = [&](size_t index) {
      return converter.from_python(result[index], type->parts[index].get());
    };
    Values items;
    if (type->is(TypeKind::Tuple) && PyTuple_Check(result.ptr()) && nb::len(result) == type->parts.size()) {
      while (items.size() < type->parts.size()) items.push_back(convert_item(items.size()));
    }
    const Value value =
        items.empty() ? converter.from_python(result, type.get()) : make_tuple_value(std::move(items));
    return map_leaves(value, Rebuild::IfChanged, [&](const Value& leaf) {
      return leaf.is_tensor() ? Value(adopt_borrowed(leaf.tensor(), arguments)) : leaf;
    });
  }

  const Converter& caller_;
  SmallVector<nb::object, 4> arrays_;
};

Value call_python(nb::handle function, const Schema& schema, std::span<const Value> arguments) {
  const nb::gil_scoped_acquire gil;
  const std::shared_ptr<Instance> still_loading;
  const Converter without_a_call(still_loading);
  const Converter* caller = Converter::of_running_call();
  try {
    return Exchange(caller != nullptr ? *caller : without_a_call).run(function, schema, arguments);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string message =
        fmt::format("{}: {}", nb::type_name(error.type()).c_str(), nb::str(error.value()).c_str());
    throw CausedError(message, std::current_exception());
  }
}

}  // namespace

void define_operators(nb::module_& python) {
  python.def("register_operator", [](std::string_view schema, const nb::callable& function,
                                     const HostDerivative& derivative, std::string_view shape) {
    const nb::handle callee = function;
    register_host_operator(
        schema,
        [callee](const Schema& own, std::span<const Value> arguments) {
          return call_python(callee, own, arguments);
        },
        derivative, shape);
    callee.inc_ref();  // An operator lasts as long as the process.
  });
}

}  // namespace rushlight::core
