#pragma once

#include <string>

#include "tests/cuda/stand_in/api.h"

namespace stand_in {

/// Becomes the result of the entry point or, if queued work throws it, the sticky error of the context.
struct Refusal {
  CUresult code;
  /// Goes to stderr. It is empty for results that a correct program meets too.
  std::string why;
};

inline void require(bool condition, CUresult code, const char* why) {
  if (!condition) throw Refusal{code, why};
}

template <class T>
T& pointee(T* pointer) {
  require(pointer != nullptr, CUDA_ERROR_INVALID_VALUE, "a pointer argument is null");
  return *pointer;
}

}  // namespace stand_in
