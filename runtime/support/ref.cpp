#include "runtime/support/ref.h"

namespace rushlight::core {

void Counted::destroy() const { delete this; }

}  // namespace rushlight::core
