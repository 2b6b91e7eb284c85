#pragma once

#include <nanobind/nanobind.h>

// All files share one table of NumPy's functions, which module.cpp defines and fills.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rushlight_numpy_api
#ifndef RUSHLIGHT_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

namespace rushlight::core {

namespace nb = nanobind;

/// Takes over the result of a function of Python's C interface, which is null where that failed.
inline nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

inline PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

}  // namespace rushlight::core
