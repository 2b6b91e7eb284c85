#pragma once

#include <map>
#include <string>

#include "runtime/ir/source.h"

namespace rushlight::core {

/// Names places in a model's source briefly. It remembers them, because each look at an archive's source map
/// reads the whole map.
class SourceLines {
 public:
  /// Such as "model.py:4 in f", or nothing for null. It is the line that the author wrote, if that is known.
  /// A line inside torch.nn gives way to the one that called the layer.
  std::string name(const LocationPtr& location);

 private:
  struct Line {
    std::string name;
    bool is_in_a_layer;
  };

  const Line& find(const Location& location);

  std::map<std::pair<std::shared_ptr<const Source>, size_t>, Line> lines_;
};

}  // namespace rushlight::core
