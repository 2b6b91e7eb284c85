#pragma once

#ifdef __MINGW32__
#include <cxxabi.h>
#endif

namespace rushlight::core {

/// This thread's one T, which is destroyed when the thread ends. Use it in place of a thread_local that has a
/// destructor: MinGW frees the memory of those before it runs their destructors.
template <class T>
T& per_thread() {
#ifdef __MINGW32__
  thread_local T* object = nullptr;
  if (object == nullptr) {
    object = new T;
    abi::__cxa_thread_atexit([](void* made) { delete static_cast<T*>(made); }, object, nullptr);
  }
  return *object;
#else
  thread_local T object;
  return object;
#endif
}

}  // namespace rushlight::core
