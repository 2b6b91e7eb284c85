#pragma once

#include <boost/container/small_vector.hpp>

#include "runtime/support/pool.h"

namespace rushlight::core {

/// Holds N elements in place, and more in the current pool.
template <class T, size_t N>
using SmallVector = boost::container::small_vector<T, N, PoolAllocator<T>>;

}  // namespace rushlight::core
