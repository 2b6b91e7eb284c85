#include "api/python/device_array.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <vector>

namespace rushlight::core {
namespace {

using namespace nb::literals;

/// The consumer's stream: None and 1 mean the default one, and -1 asks for no ordering at all.
nb::object export_capsule(nb::handle self, std::optional<intptr_t> stream, const nb::kwargs& wishes) {
  const Tensor& tensor = *nb::cast<const DeviceArray&>(self).tensor;
  const int device = *tensor.storage().device();
  const nb::object wanted = wishes.get("dl_device", nb::none());
  if (wishes.get("copy", nb::none()).is(Py_True) ||
      !(wanted.is_none() || wanted.equal(nb::make_tuple(nb::device::cuda::value, device))))
    throw nb::buffer_error("a DeviceArray is only exported where it lies; for the host, use numpy()");
  if (stream != -1) tensor.storage().hand_over(stream.value_or(1));
  const std::vector<size_t> sizes(tensor.sizes().begin(), tensor.sizes().end());
  return nb::cast(nb::ndarray<>(reinterpret_cast<void*>(tensor.home_address()), sizes.size(), sizes.data(),
                                self, tensor.strides().data(), dlpack_type_of(tensor.dtype()),
                                nb::device::cuda::value, device));
}

nb::object to_numpy(const DeviceArray& array) {
  TensorRef copy;
  {
    const nb::gil_scoped_release waits_for_the_gpu;
    copy = array.tensor->over_copy(array.tensor->storage().snapshot());
  }
  return array_of(*copy, true, false);
}

nb::tuple shape_of(const DeviceArray& array) {
  nb::list sizes;
  for (const int64_t size : array.tensor->sizes()) sizes.append(size);
  return nb::tuple(sizes);
}

}  // namespace

void define_device_array(nb::module_& python) {
  nb::class_<DeviceArray>(python, "DeviceArray", nb::is_final(),
                          "A result on a GPU, for any library's from_dlpack.")
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype", [](const DeviceArray& self) { return name_of(self.tensor->dtype()); })
      .def("numpy", to_numpy, "A copy on the host.")
      .def("__dlpack__", export_capsule, nb::kw_only(), "stream"_a = nb::none(), "kwargs"_a)
      .def("__dlpack_device__",
           [](const DeviceArray& self) {
             return std::pair(nb::device::cuda::value, *self.tensor->storage().device());
           })
      .def("__repr__", [](const DeviceArray& self) {
        return fmt::format("<DeviceArray {} on cuda:{}>", to_string(self.tensor->layout()),
                           *self.tensor->storage().device());
      });
}

}  // namespace rushlight::core
