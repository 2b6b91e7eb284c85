#pragma once

// The `mma` instructions with 16 by 8 results, after the fragment layouts in the PTX manual.

#include <optional>
#include <string_view>

#include "tests/cuda/stand_in/ptx/kernel.h"

namespace stand_in::ptx {

struct ProductForm {
  MatrixProduct::Element left, right;
  size_t words;  ///< The length of its sums, in 32-bit words.
};

/// Takes what follows "mma.sync.aligned".
std::optional<ProductForm> find_product_form(std::string_view modifiers);

/// Takes the frames of a whole warp. Each result is rounded once, where hardware may also cut its terms
/// short.
void multiply_fragments(const MatrixProduct& product, const Frame* frames);

}  // namespace stand_in::ptx
