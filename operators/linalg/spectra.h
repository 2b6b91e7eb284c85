#pragma once

#include "operators/linalg/matrix.h"

// Eigenvalues and singular values. The matrix must be finite, and is overwritten. To skip the vectors, pass a
// matrix without rows for them.

namespace rushlight::core::linalg {

/// Of the Hermitian matrix whose lower triangle is given. The values ascend.
template <class T>
void find_hermitian_spectrum(Matrix<T> a, double* values, Matrix<T> vectors);

/// a = u diag(values) v^H, for at least as many rows as columns. The values descend.
/// `u` has as many columns as `a`, or is square.
template <class T>
void find_singular_values(Matrix<T> a, double* values, Matrix<T> u, Matrix<T> v);

/// Of any square matrix. False if the iteration does not converge.
template <class T>
bool find_general_spectrum(Matrix<T> a, Complex* values, Matrix<Complex> vectors);

}  // namespace rushlight::core::linalg
