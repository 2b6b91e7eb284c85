#include "passes/scatter.h"

namespace rushlight::core {

Window Window::of(const Node& scatter) {
  return {{scatter.output()->layout().dtype, scatter.attribute("sizes").shape(),
           scatter.attribute("strides").shape()},
          scatter.attribute("offset").integer()};
}

bool Window::covers(const Layout& base) const {
  return offset == 0 &&
         (layout == base || (layout.is_dense() && base.is_dense() && layout.numel() == base.numel()));
}

}  // namespace rushlight::core
