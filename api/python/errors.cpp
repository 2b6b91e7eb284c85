#include "api/python/errors.h"

#include "api/python/converter.h"
#include "runtime/support/stack.h"

namespace rushlight::core {
namespace {

PyObject* error_type = nullptr;
PyObject* unsupported_type = nullptr;
PyObject* interrupted_type = nullptr;

PyObject* define_error(nb::module_& module, const std::string& name, const char* doc, PyObject* base) {
  nb::object type = checked(PyErr_NewExceptionWithDoc(("rushlight." + name).c_str(), doc, base, nullptr));
  module.attr(name.c_str()) = type;
  return type.release().ptr();
}

void set_error(PyObject* type, const std::exception& error) {
  PyErr_SetObject(type, to_python_text(error.what()).ptr());
}

void set_caused_error(const CausedError& error) try {
  std::rethrow_exception(error.cause);
} catch (const nb::python_error& cause) {
  const nb::object raised = nb::handle(error_type)(to_python_text(error.what()));
  PyException_SetCause(raised.ptr(), cause.value().inc_ref().ptr());
  PyErr_SetObject(error_type, raised.ptr());
}

/// Sets Python's error for one of our exceptions, and rethrows any other.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CausedError& error) {
    set_caused_error(error);
  } catch (const Unsupported& error) {
    set_error(unsupported_type, error);
  } catch (const Error& error) {
    set_error(error_type, error);
  } catch (const Interrupted& error) {
    set_error(interrupted_type, error);
  } catch (const StackExhausted& error) {
    set_error(unsupported_type, error);
  } catch (const InternalError& error) {
    set_error(error_type, error);
  }
}

}  // namespace

void define_errors(nb::module_& module) {
  error_type = define_error(module, "Error", "A refused model or a failed call.", PyExc_RuntimeError);
  unsupported_type =
      define_error(module, "Unsupported", "An operator or feature that Rushlight lacks.", error_type);
  interrupted_type =
      define_error(module, "Interrupted", "A call that Module.interrupt has stopped.", error_type);
  nb::register_exception_translator(translate);
}

void raise_in_python() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(error_type, error.what());
  }
}

}  // namespace rushlight::core
