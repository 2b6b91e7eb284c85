#pragma once

#include <cmath>

namespace rushlight::core {

/// std::lgamma, for any thread. On Linux, that also writes the result's sign to a global.
inline double log_gamma(double x) {
#ifdef __linux__
  int sign = 0;
  return lgamma_r(x, &sign);
#else
  return std::lgamma(x);
#endif
}

}  // namespace rushlight::core
