#include "api/python/converter.h"

#include "api/python/device_array.h"
#include "api/python/gradients.h"
#include "cuda/backend.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

bool wants_tensor(const Type* wanted) {
  return wanted != nullptr && is_subtype(*Type::of(TypeKind::Tensor), *wanted) && !wanted->is(TypeKind::Any);
}

}  // namespace

nb::object to_python_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

Value Converter::from_python(nb::handle object, const Type* wanted) {
  PyObject* raw = object.ptr();
  if (PyArray_CheckExact(raw)) return tensor_from(object);
  if (object.is_none()) return {};
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return integer_from(object);
  if (PyFloat_CheckExact(raw)) return PyFloat_AsDouble(raw);
  if (PyUnicode_Check(raw)) return string_from(object);
  if (PyTuple_Check(raw) || PyList_Check(raw) || PyDict_Check(raw)) return container_from(object);
  if (PyArray_IsScalar(raw, Generic) && wants_tensor(wanted)) return tensor_from(object);
  if (PyArray_IsScalar(raw, Bool)) return PyObject_IsTrue(raw) == 1;
  if (PyArray_IsScalar(raw, Integer)) return integer_from(checked(PyNumber_Index(raw)));
  if (PyArray_IsScalar(raw, Floating) || PyFloat_Check(raw)) return PyFloat_AsDouble(raw);
  if (PyArray_IsScalar(raw, ComplexFloating) || PyComplex_Check(raw)) {
    const nb::object number = nb::handle(reinterpret_cast<PyObject*>(&PyComplex_Type))(object);
    return ComplexNumber{PyComplex_RealAsDouble(number.ptr()), PyComplex_ImagAsDouble(number.ptr())};
  }
  if (nb::isinstance<ScriptObject>(object)) {
    const auto& given = nb::cast<const ScriptObject&>(object);
    if (given.instance != instance_) fail("an object can only be passed to the module that it came from");
    return call_ != nullptr ? call_->lend(given.value) : given.value;
  }
  if (!nb::isinstance<Marked>(object)) return tensor_from(object);
  const Value tensor = tensor_from(nb::cast<const Marked&>(object).array);
  if (!is_differentiable(tensor))
    fail("{} cannot require a gradient; only floating-point tensors have one", describe(tensor));
  const TensorRef marked = alias_of(tensor.tensor());
  marked->is_marked = true;
  return marked;
}

Value Converter::tensor_from(nb::handle object) {
  for (const Borrowed& earlier : borrowed_) {
    if (call_ != nullptr && earlier.source.is(object)) return TensorRef(earlier.tensor);
  }
  if (!PyArray_CheckExact(object.ptr()) && nb::isinstance<DeviceArray>(object))
    return device_tensor_from(object, nb::borrow(object));
  Memory memory;
  if (!instance_) refuse("an operator cannot return an array while its model is being loaded");
  if (!find_memory(object, memory, *instance_)) {
    fail(
        "an object of type {} cannot be passed; pass an array, a number, a string, None, or a tuple, "
        "list or dict of these",
        nb::inst_name(object).c_str());
  }
  const AddressRange shared = memory.shared_with_others;
  const uintptr_t address = shared.begin != 0 ? shared.begin : reinterpret_cast<uintptr_t>(memory.first);
  if (memory.is_on_gpu) {
    TensorRef tensor =
        Tensor::borrow_on_device(reinterpret_cast<uintptr_t>(memory.first), std::move(memory.layout),
                                 memory.writable, borrow_cuda_memory);
    Value lent =
        device_tensor_from(object, nb::cast(DeviceArray{std::move(tensor), std::move(memory.keeper)}));
    borrowed_.back().shared_with_others = shared;
    borrowed_.back().address = address;
    return lent;
  }
  TensorRef tensor = call_ != nullptr ? call_->lend(memory.first, std::move(memory.layout), memory.writable)
                                      : Tensor::borrow(memory.first, std::move(memory.layout), false);
  bulk_ += tensor->numel();
  borrowed_.push_back({nb::borrow(object), tensor.get(), std::move(memory.keeper),
                       std::move(memory.copied_from), shared, address});
  return tensor;
}

Value Converter::device_tensor_from(nb::handle source, nb::object array) {
  const Value given = nb::cast<const DeviceArray&>(array).tensor;
  Value lent = call_ != nullptr ? call_->lend(given) : given;
  bulk_ += lent.tensor().numel();
  borrowed_.push_back({nb::borrow(source), &lent.tensor(), std::move(array)});
  return lent;
}

Value Converter::integer_from(nb::handle object) {
  int overflow = 0;
  const int64_t integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) fail("an int does not fit in 64 bits; pass it as a float");
  bulk_ += std::min<uint64_t>(integer < 0 ? -static_cast<uint64_t>(integer) : integer, UINT32_MAX);
  return integer;
}

Value Converter::string_from(nb::handle object) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  bulk_ += size;
  return std::string(text, size);
}

Value Converter::container_from(nb::handle object) {
  const Nesting nesting;
  // Converting an item may run Python code that changes a list or dict, so walk a copy.
  const bool is_dict = PyDict_Check(object.ptr());
  const nb::object copy = checked(is_dict ? PyMapping_Items(object.ptr()) : PySequence_Tuple(object.ptr()));
  Values items;
  for (const nb::handle item : copy) items.push_back(from_python(item));
  bulk_ += items.size();
  if (!is_dict) {
    return PyList_Check(object.ptr()) ? make_list(std::move(items)) : make_tuple_value(std::move(items));
  }
  auto dict = Ref<Dict>::make();
  for (const Value& pair : items) dict->set(pair.tuple().items().at(0), pair.tuple().items().at(1));
  return dict;
}

void Converter::write_back() const {
  for (const Borrowed& borrowed : borrowed_) {
    if (borrowed.copied_from.is_valid() && borrowed.was_written())
      copy_back(borrowed.copied_from, borrowed.keeper);
    if (borrowed.shared_with_others.begin == 0) continue;
    for (const Borrowed& other : borrowed_) {
      if (&other != &borrowed && borrowed.shared_with_others.contains(other.address) &&
          (borrowed.was_written() || other.was_written()))
        refuse(
            "a lazily conjugated or negated tensor shares memory with another argument, and the model writes "
            "to one of them; pass a clone");
    }
  }
}

nb::object Converter::to_python(const Value& value, bool is_shared) const {
  is_shared |= value.counted() != nullptr && value.counted()->use_count() > 1;
  switch (value.tag()) {
    case Tag::Tensor: return value.is_tensor() ? tensor_to_python(value.tensor(), is_shared) : nb::none();
    case Tag::None: return nb::none();
    case Tag::Bool: return nb::bool_(value.boolean());
    case Tag::Int: return checked(PyLong_FromLongLong(value.integer()));
    case Tag::Float: return checked(PyFloat_FromDouble(value.real()));
    case Tag::Complex: return checked(PyComplex_FromDoubles(value.complex().real, value.complex().imag));
    case Tag::Device: return to_python_text(to_text(value));
    case Tag::String: return to_python_text(value.string());
    case Tag::Object: return nb::cast(ScriptObject{instance_, value});
    default: return container_to_python(value, is_shared);
  }
}

nb::object Converter::tensor_to_python(const Tensor& tensor, bool is_shared) const {
  const bool writable = call_ != nullptr;
  const Storage& storage = tensor.storage();
  const auto on_device = [&](nb::object keeper) {
    return nb::cast(DeviceArray{tensor.view(tensor.sizes(), tensor.strides()), std::move(keeper)});
  };
  if (storage.device() && !storage.is_borrowed()) return on_device({});
  if (!storage.device() && !storage.is_borrowed()) return array_of(tensor, writable, is_shared);
  if (storage.device()) return on_device(nb::borrow(keeper_of(storage)));
  return array_over(tensor, keeper_of(storage), storage.is_plainly_writable());
}

nb::handle Converter::keeper_of(const Storage& borrowed) const {
  for (const Borrowed& argument : borrowed_) {
    if (&argument.tensor->storage() == &borrowed) return argument.keeper;
  }
  throw_internal("a tensor lies in memory that an earlier call borrowed");
}

nb::object Converter::container_to_python(const Value& value, bool is_shared) const {
  const Nesting nesting;
  const std::span<const Value> items = children_of(value);
  if (value.is(Tag::Dict)) {
    nb::dict dict;
    for (size_t i = 0; i < items.size(); ++i)
      dict[to_python(value.dict().keys()[i], is_shared)] = to_python(items[i], is_shared);
    return dict;
  }
  const auto size = static_cast<Py_ssize_t>(items.size());
  nb::object sequence = checked(value.is(Tag::List) ? PyList_New(size) : PyTuple_New(size));
  const auto set_item = value.is(Tag::List) ? PyList_SetItem : PyTuple_SetItem;
  for (Py_ssize_t i = 0; i < size; ++i)
    set_item(sequence.ptr(), i, to_python(items[i], is_shared).release().ptr());
  return sequence;
}

}  // namespace rushlight::core
