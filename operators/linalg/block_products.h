#pragma once

#include <span>

#include "operators/linalg/matrix.h"

// The products in which the blocked algorithms do most of their work. They add to a part of a larger matrix,
// and allocate nothing, so native kernels may call them. `c` must not overlap the operands.

namespace rushlight::core::linalg {

/// c += factor a b.
void add_product(Matrix<double> c, double factor, Matrix<double> a, Matrix<double> b);
void add_product(Matrix<Complex> c, double factor, Matrix<Complex> a, Matrix<Complex> b);

/// c += a^H b.
void add_adjoint_product(Matrix<double> c, Matrix<double> a, Matrix<double> b);
void add_adjoint_product(Matrix<Complex> c, Matrix<Complex> a, Matrix<Complex> b);

/// Applies the first rotation to the first two columns, the next to the second and third, and so on.
void rotate_in_turn(Matrix<double> a, std::span<const Rotation> rotations);
void rotate_in_turn(Matrix<Complex> a, std::span<const Rotation> rotations);

}  // namespace rushlight::core::linalg
