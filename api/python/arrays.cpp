#include "api/python/arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>

#include "api/instance/instance.h"

namespace rushlight::core {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>, "shapes go to NumPy as they are");

/// NumPy lacks those with NPY_NOTYPE, which ml_dtypes adds to it under our names.
struct ElementType {
  DType dtype;
  int numpy_number;
  char numpy_kind;
  nb::dlpack::dtype_code dlpack_code;
};

using Code = nb::dlpack::dtype_code;
constexpr ElementType element_types[] = {{DType::F32, NPY_FLOAT32, 'f', Code::Float},
                                         {DType::F64, NPY_FLOAT64, 'f', Code::Float},
                                         {DType::I64, NPY_INT64, 'i', Code::Int},
                                         {DType::I32, NPY_INT32, 'i', Code::Int},
                                         {DType::Bool, NPY_BOOL, 'b', Code::Bool},
                                         {DType::U8, NPY_UINT8, 'u', Code::UInt},
                                         {DType::I8, NPY_INT8, 'i', Code::Int},
                                         {DType::I16, NPY_INT16, 'i', Code::Int},
                                         {DType::F16, NPY_FLOAT16, 'f', Code::Float},
                                         {DType::BF16, NPY_NOTYPE, '\0', Code::Bfloat},
                                         {DType::F8E5M2, NPY_NOTYPE, '\0', Code::Float8_E5M2},
                                         {DType::F8E4M3, NPY_NOTYPE, '\0', Code::Float8_E4M3FN},
                                         {DType::U16, NPY_UINT16, 'u', Code::UInt},
                                         {DType::U32, NPY_UINT32, 'u', Code::UInt},
                                         {DType::U64, NPY_UINT64, 'u', Code::UInt},
                                         {DType::C64, NPY_COMPLEX64, 'c', Code::Complex},
                                         {DType::C128, NPY_COMPLEX128, 'c', Code::Complex}};

constexpr std::string_view how_to_convert = "convert it to bool, an integer or a float of at most 64 bits";

/// Imports ml_dtypes only once one of its types is needed, which spares most programs the time.
int numpy_number_of(DType dtype) {
  const ElementType* type = std::ranges::find(element_types, dtype, &ElementType::dtype);
  ensure(type != std::end(element_types), "a dtype is unknown to NumPy");
  if (type->numpy_number != NPY_NOTYPE) return type->numpy_number;
  static int added[std::size(element_types)];  // The GIL guards it.
  int& number = added[type - element_types];
  if (number == 0) {
    const nb::object scalar = nb::module_::import_("ml_dtypes").attr(std::string(name_of(dtype)).c_str());
    number = nb::cast<int>(nb::module_::import_("numpy").attr("dtype")(scalar).attr("num"));
  }
  return number;
}

DType dtype_of(PyArrayObject* array) {
  PyArray_Descr* description = PyArray_DESCR(array);
  for (const ElementType& type : element_types) {
    if (element_size(type.dtype) != PyArray_ITEMSIZE(array)) continue;
    if (PyTypeNum_ISUSERDEF(description->type_num)
            ? type.numpy_number == NPY_NOTYPE && numpy_number_of(type.dtype) == description->type_num
            : type.numpy_kind == description->kind)
      return type.dtype;
  }
  const nb::str name(nb::handle(reinterpret_cast<PyObject*>(description)));
  refuse("an array of {} is not supported; {}", name.c_str(), how_to_convert);
}

DType dtype_of(nb::dlpack::dtype given) {
  for (const ElementType& type : element_types) {
    if (given == dlpack_type_of(type.dtype)) return type.dtype;
  }
  refuse("a tensor of DLPack type {} with {} bits is not supported; {}", given.code, given.bits,
         how_to_convert);
}

/// NumPy aligns a complex array to its parts, so a stride may be no whole number of elements.
bool has_whole_strides(PyArrayObject* array) {
  return std::all_of(PyArray_STRIDES(array), PyArray_STRIDES(array) + PyArray_NDIM(array),
                     [&](npy_intp stride) { return stride % PyArray_ITEMSIZE(array) == 0; });
}

void find_in_array(nb::object object, Memory& memory) {
  const DType dtype = memory.layout.dtype = dtype_of(as_array(object));
  memory.writable = PyArray_ISWRITEABLE(as_array(object));
  if (!PyArray_ISALIGNED(as_array(object)) || !PyArray_ISNOTSWAPPED(as_array(object)) ||
      (is_complex(dtype) && !has_whole_strides(as_array(object)))) {
    memory.copied_from = object;
    object = checked(PyArray_FromArray(as_array(object), PyArray_DescrFromType(numpy_number_of(dtype)),
                                       NPY_ARRAY_ENSURECOPY));
  }
  PyArrayObject* array = as_array(object);
  memory.first = PyArray_DATA(array);
  memory.keeper = std::move(object);
  const int shift = std::countr_zero(static_cast<uint64_t>(element_size(dtype)));
  for (int dim = 0; dim < PyArray_NDIM(array); ++dim) {
    memory.layout.sizes.push_back(PyArray_DIM(array, dim));
    memory.layout.strides.push_back(PyArray_STRIDE(array, dim) >> shift);
  }
}

bool is_gpu(int type) { return type == nb::device::cuda::value || type == nb::device::cuda_managed::value; }

/// Passes our stream to the producer of a GPU array, which makes that stream wait for its own work. In
/// DLPack, the default stream is 1.
nb::object ready_for(const Instance& instance, nb::handle object) {
  if (!nb::hasattr(object, "__dlpack_device__") ||
      !is_gpu(nb::cast<int>(nb::int_(object.attr("__dlpack_device__")()[0]))))
    return nb::borrow(object);
  return object.attr("__dlpack__")(nb::arg("stream") = std::max<uintptr_t>(instance.cuda_stream(), 1));
}

template <class Imported>
bool find_by_dlpack(nb::handle object, Memory& memory) {
  Imported imported;
  if (!nb::try_cast(object, imported, false)) return false;
  memory.is_on_gpu = is_gpu(imported.device_type());
  if (imported.device_type() != nb::device::cpu::value && !memory.is_on_gpu) {
    refuse("a tensor on the DLPack device type {} is not supported; copy it to the CPU or a CUDA device",
           imported.device_type());
  }
  memory.first = const_cast<void*>(imported.data());
  memory.layout.dtype = dtype_of(imported.dtype());
  memory.writable = !Imported::ReadOnly;
  if (memory.first == nullptr && imported.size() > 0)
    fail("a tensor has no memory; pass one that holds its elements");
  if (reinterpret_cast<uintptr_t>(memory.first) % element_size(part_dtype(memory.layout.dtype)) != 0) {
    fail("a tensor is unaligned; pass a copy");
  }
  for (size_t dim = 0; dim < imported.ndim(); ++dim) {
    memory.layout.sizes.push_back(static_cast<int64_t>(imported.shape(dim)));
    memory.layout.strides.push_back(imported.stride(dim));
  }
  memory.keeper = nb::capsule(new Imported(std::move(imported)),
                              [](void* kept) noexcept { delete static_cast<Imported*>(kept); });
  return true;
}

bool find_exported(nb::handle object, Memory& memory, const Instance& instance) {
  const nb::object ready = ready_for(instance, object);
  return find_by_dlpack<nb::ndarray<>>(ready, memory) || find_by_dlpack<nb::ndarray<nb::ro>>(ready, memory);
}

bool answers_true(nb::handle object, const char* method) {
  return nb::hasattr(object, method) && object.attr(method)().is(Py_True);
}

/// A torch tensor may stand for the conjugates or negatives of what its memory holds, or for zeros without
/// any memory. DLPack has no way to say so.
bool is_lazy_tensor(nb::handle object) {
  return nb::hasattr(object, "is_neg") &&
         (answers_true(object, "is_neg") || answers_true(object, "is_conj") ||
          answers_true(object, "_is_zerotensor"));
}

bool find_in_lazy_tensor(nb::handle tensor, Memory& memory, const Instance& instance) {
  nb::object copy = tensor.attr("detach")().attr("clone")();
  if (!find_exported(copy, memory, instance)) return false;
  memory.keeper = std::move(copy);
  const bool is_zero = answers_true(tensor, "_is_zerotensor");
  if (!is_zero) {
    const nb::object storage = tensor.attr("untyped_storage")();
    const auto begin = nb::cast<uintptr_t>(storage.attr("data_ptr")());
    memory.shared_with_others = {begin, begin + nb::cast<uintptr_t>(storage.attr("nbytes")())};
    memory.copied_from = nb::borrow(tensor);
  }
  // PyTorch never writes to a zero tensor. On a GPU, its copy back would not wait for our stream.
  memory.writable = !is_zero && !memory.is_on_gpu;
  return true;
}

/// The object's buffer, or nothing if DLPack must be used. An array on a GPU may implement the buffer
/// protocol only to raise an error.
nb::object buffer_of(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) return {};
  try {
    return checked(PyMemoryView_FromObject(object.ptr()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || !nb::hasattr(object, "__dlpack__")) throw;
    return {};
  }
}

/// The `base` object of a NumPy array over a storage. It is cheaper to make than a capsule, and can hold a
/// pin.
struct Owner {
  PyObject head;
  Ref<Storage> storage;
  std::shared_ptr<const void> pin;
};
PyTypeObject* owner_type = nullptr;

void destroy_owner(PyObject* object) {
  auto* owner = reinterpret_cast<Owner*>(object);
  std::destroy_at(&owner->storage);
  std::destroy_at(&owner->pin);
  PyObject_Free(object);
  Py_DECREF(owner_type);
}

}  // namespace

void prepare_arrays() {
  static PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(destroy_owner)}, {0, nullptr}};
  static PyType_Spec spec{"rushlight.Storage", sizeof(Owner), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  owner_type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

nb::dlpack::dtype dlpack_type_of(DType dtype) {
  const ElementType& type = *std::ranges::find(element_types, dtype, &ElementType::dtype);
  return {static_cast<uint8_t>(type.dlpack_code), static_cast<uint8_t>(8 * element_size(dtype)), 1};
}

bool find_memory(nb::handle object, Memory& memory, const Instance& instance) {
  PyObject* raw = object.ptr();
  if (PyArray_Check(raw)) {
    find_in_array(nb::borrow(object), memory);
  } else if (PyArray_IsScalar(raw, Generic)) {
    find_in_array(checked(PyArray_FromScalar(raw, nullptr)), memory);
  } else if (const nb::object buffer = buffer_of(object); buffer.is_valid()) {
    find_in_array(checked(PyArray_FROM_O(buffer.ptr())), memory);
  } else {
    return is_lazy_tensor(object) ? find_in_lazy_tensor(object, memory, instance)
                                  : find_exported(object, memory, instance);
  }
  return true;
}

void copy_back(nb::handle original, nb::handle copy) {
  if (!PyArray_Check(original.ptr())) {
    original.attr("detach")().attr("copy_")(copy);
  } else if (PyArray_CopyInto(as_array(original), as_array(copy)) != 0) {
    throw nb::python_error();
  }
}

nb::object array_over(const Tensor& tensor, nb::handle keeper, bool writable) {
  if (tensor.rank() > NPY_MAXDIMS) {
    refuse("a result has {} dimensions, more than NumPy allows", tensor.rank());
  }
  // A dimension of size one may have any stride at all, so the product must be allowed to wrap.
  const auto size = static_cast<uint64_t>(element_size(tensor.dtype()));
  npy_intp strides[NPY_MAXDIMS];
  for (int64_t dim = 0; dim < tensor.rank(); ++dim) {
    strides[dim] = static_cast<npy_intp>(tensor.strides()[dim] * size);
  }
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, PyArray_DescrFromType(numpy_number_of(tensor.dtype())), static_cast<int>(tensor.rank()),
      tensor.sizes().data(), strides, const_cast<std::byte*>(tensor.data()),
      writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (PyArray_SetBaseObject(as_array(array), keeper.inc_ref().ptr()) != 0) throw nb::python_error();
  return array;
}

nb::object array_of(const Tensor& tensor, bool writable, bool is_shared) {
  Storage& storage = tensor.storage();
  // Only a storage that something else holds can be resized under the array.
  const bool is_alone = !is_shared && storage.use_count() == 1 && storage.is_plainly_writable();
  std::shared_ptr<const void> pin = writable && !is_alone ? storage.pin() : nullptr;
  const nb::object base = checked(reinterpret_cast<PyObject*>(PyObject_New(Owner, owner_type)));
  auto* owner = reinterpret_cast<Owner*>(base.ptr());
  std::construct_at(&owner->storage, &storage);
  std::construct_at(&owner->pin, std::move(pin));
  return array_over(tensor, base, writable);
}

void pin_if_kept(nb::handle array) noexcept {
  PyObject* base = PyArray_BASE(as_array(array));
  if (Py_REFCNT(array.ptr()) == 1 || base == nullptr || Py_TYPE(base) != owner_type) return;
  auto* owner = reinterpret_cast<Owner*>(base);
  if (!owner->pin && owner->storage->is_plainly_writable()) owner->pin = owner->storage->pin();
}

}  // namespace rushlight::core
