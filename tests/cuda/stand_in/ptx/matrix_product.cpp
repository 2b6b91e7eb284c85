#include "tests/cuda/stand_in/ptx/matrix_product.h"

#include "tests/cuda/stand_in/ptx/machine.h"

namespace stand_in::ptx {
namespace {

using Element = MatrixProduct::Element;

constexpr std::pair<std::string_view, ProductForm> product_forms[] = {
    {".m16n8k8.row.col.f32.f16.f16.f32", {Element::F16, Element::F16, 4}},
    {".m16n8k16.row.col.f32.f16.f16.f32", {Element::F16, Element::F16, 8}},
    {".m16n8k16.row.col.f32.bf16.bf16.f32", {Element::BF16, Element::BF16, 8}},
    {".m16n8k8.row.col.f32.tf32.tf32.f32", {Element::TF32, Element::TF32, 8}},
    {".m16n8k32.row.col.s32.s8.s8.s32", {Element::S8, Element::S8, 8}},
    {".m16n8k32.row.col.s32.s8.u8.s32", {Element::S8, Element::U8, 8}},
    {".m16n8k32.row.col.s32.u8.s8.s32", {Element::U8, Element::S8, 8}},
    {".m16n8k32.row.col.s32.u8.u8.s32", {Element::U8, Element::U8, 8}},
};

/// The lowest bits of a word hold its first element.
double element_of(uint32_t word, Element type, size_t index) {
  switch (type) {
    case Element::F16: return value_of(Half{static_cast<uint16_t>(word >> 16 * index)});
    case Element::BF16: return std::bit_cast<float>(word >> 16 * index << 16);
    case Element::TF32: return std::bit_cast<float>(word & ~0x1fffu);
    case Element::S8: return static_cast<int8_t>(word >> 8 * index);
    default: return static_cast<uint8_t>(word >> 8 * index);
  }
}

}  // namespace

std::optional<ProductForm> find_product_form(std::string_view modifiers) {
  for (const auto& [name, form] : product_forms) {
    if (name == modifiers) return form;
  }
  return std::nullopt;
}

// A lane's group is its number over 4, and picks a row of the left operand and of the results, or a column of
// the right one. Its place in the group picks a word of the sum, or two columns of the results.
void multiply_fragments(const MatrixProduct& product, const Frame* frames) {
  const bool has_integers = product.left_type >= Element::S8;
  const size_t per_word = has_integers ? 4 : product.left_type == Element::TF32 ? 1 : 2;
  const size_t depth = 4 * product.right.size() * per_word;
  double left[16][32], right[8][32];
  for (size_t term = 0; term < depth; ++term) {
    const size_t word = term / per_word;
    for (size_t row = 0; row < 16; ++row) {
      const uint64_t held = frames[row % 8 * 4 + word % 4][product.left[word / 4 * 2 + row / 8]];
      left[row][term] = element_of(held, product.left_type, term % per_word);
    }
    for (size_t column = 0; column < 8; ++column) {
      const uint64_t held = frames[column * 4 + word % 4][product.right[word / 4]];
      right[column][term] = element_of(held, product.right_type, term % per_word);
    }
  }
  for (size_t lane = 0; lane < warp_size; ++lane) {
    uint64_t results[4];
    for (size_t own = 0; own < 4; ++own) {
      double sum = 0;
      for (size_t term = 0; term < depth; ++term)
        sum += left[lane / 4 + own / 2 * 8][term] * right[lane % 4 * 2 + own % 2][term];
      const uint64_t addend = frames[lane][product.addends[own]];
      results[own] = has_integers ? addend + static_cast<int64_t>(sum)
                                  : to_slot(static_cast<float>(from_slot<float>(addend) + sum));
    }
    for (size_t own = 0; own < 4; ++own) frames[lane][product.results[own]] = results[own];
  }
}

}  // namespace stand_in::ptx
