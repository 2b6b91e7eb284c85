#include "frontend/formats/encoded_tensors.h"

#include "runtime/value/encodings.h"

namespace rushlight::core {
namespace {

/// Older archives have lists of numbers where newer ones have tensors.
TensorRef as_vector(const Value& numbers, DType dtype) {
  if (numbers.is_tensor()) return TensorRef(&numbers.tensor());
  const Values& items = numbers.list().items();
  TensorRef vector = Tensor::empty(dtype, {std::ssize(items)});
  for (size_t index = 0; index < items.size(); ++index) {
    if (dtype == DType::F64) vector->edit<double>()[index] = items[index].real();
    if (dtype == DType::I64) vector->edit<int64_t>()[index] = items[index].integer();
  }
  return vector;
}

/// The rows and columns of the values of a CSR matrix.
TensorRef coordinates_of(const Tensor& row_starts, const Tensor& columns, int64_t rows) {
  const auto is_index_vector = [](const Tensor& tensor) {
    return tensor.rank() == 1 && category(tensor.dtype()) == 1 && !tensor.layout().may_overlap_itself();
  };
  if (!is_index_vector(row_starts) || !is_index_vector(columns) || row_starts.size(0) - 1 != rows || rows < 0)
    fail("a sparse matrix of {} rows cannot have the row indices {} and the column indices {}", rows,
         to_string(row_starts.layout()), to_string(columns.layout()));
  const auto at = [](const Tensor& vector, int64_t index) {
    return read_element(vector.data() + index * vector.strides()[0] * element_size(vector.dtype()),
                        vector.dtype())
        .integer();
  };
  const int64_t count = columns.size(0);
  TensorRef coordinates = Tensor::empty(DType::I64, {2, count});
  auto* const first = coordinates->edit<int64_t>();
  int64_t next = 0;
  for (int64_t row = -1; row < rows; ++row) {
    const int64_t end = at(row_starts, row + 1);
    if (end < next || end > count || (row < 0 && end != 0) || (row == rows - 1 && end != count))
      fail("the row indices of a sparse matrix must rise from 0 to {}, but one is {}", count, end);
    for (; next < end; ++next) {
      first[next] = row;
      first[count + next] = at(columns, next);
    }
  }
  return coordinates;
}

}  // namespace

TensorRef rebuild_quantized(const Tensor& integers, const Values& parameters) {
  const bool is_per_tensor = !parameters.empty() && parameters[0].string().starts_with("torch.per_tensor_");
  if (parameters.size() != (is_per_tensor ? 3 : 4))
    fail("a quantized tensor lacks its scale or its zero point; fetch or save the file again");
  if (is_per_tensor) return quantized_per_tensor(integers, parameters[1].real(), parameters[2].integer());
  return quantized_per_channel(integers, as_vector(parameters[1], DType::F64),
                               as_vector(parameters[2], DType::I64), parameters[3].integer());
}

TensorRef unpack_half_bytes(const Tensor& bytes, const Shape& sizes) {
  if (sizes.size() != 2 || sizes[1] < 0)
    refuse("a quint4x2 tensor must be a matrix, not {}", to_string(sizes));
  const int64_t row_bytes = sizes[1] / 2 + sizes[1] % 2;
  const TensorRef rows =
      Tensor::over(Ref(&bytes.storage()), Layout::contiguous(DType::U8, {sizes[0], row_bytes}), 0);
  TensorRef values = Tensor::empty(DType::U8, sizes);
  auto* const first = values->edit<uint8_t>();
  for (int64_t index = 0; index < values->numel(); ++index) {
    const int64_t column = index % sizes[1];
    first[index] = rows->data<uint8_t>()[index / sizes[1] * row_bytes + column / 2] >> (column % 2 * 4) & 0xf;
  }
  return values;
}

TensorRef rebuild_sparse(const Values& record) {
  constexpr auto coo = static_cast<int64_t>(TensorLayout::Coo);
  constexpr auto csr = static_cast<int64_t>(TensorLayout::Csr);
  const int64_t layout = record.empty() ? 0 : record[0].integer();
  if (record.size() < (layout == csr ? 6 : 5)) fail("a sparse tensor lacks its indices or its values");
  Shape sizes;
  for (const Value& size : children_of(record[1])) sizes.push_back(size.integer());
  if (layout == coo)
    return sparse_tensor(sizes, TensorRef(&record[3].tensor()), TensorRef(&record[4].tensor()),
                         TensorLayout::Coo);
  if (layout != csr || sizes.size() != 2)
    refuse("it holds a sparse tensor that is neither COO nor a CSR matrix; call to_sparse_coo() on it");
  return sparse_tensor(sizes, coordinates_of(record[3].tensor(), record[4].tensor(), sizes[0]),
                       TensorRef(&record[5].tensor()), TensorLayout::Csr);
}

}  // namespace rushlight::core
