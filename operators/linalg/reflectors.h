#pragma once

#include "operators/linalg/matrix.h"

// Householder's reflectors I - tau v v^H, in LAPACK's format: v begins with a 1 that is not stored.

namespace rushlight::core::linalg {

/// Finds the reflector whose adjoint takes x to a real multiple of the first axis, and gives its tau.
/// That multiple replaces x[0], and v the rest.
template <class T>
T make_reflector(T* x, int64_t count);

/// Multiplies `target` from the left. v has an element for each of its rows.
template <class T>
void reflect(const T* v, T tau, Matrix<T> target);

/// Multiplies `target` by the product of `count` reflectors, which start on the diagonal of `vectors`.
template <class T>
void reflect_all(Matrix<T> vectors, const T* taus, int64_t count, Matrix<T> target, bool adjoint);

/// Replaces `a` by R and the reflectors whose product is Q.
template <class T>
void factor_qr(Matrix<T> a, T* taus);

/// Makes `target` the first columns of that product.
template <class T>
void expand_reflectors(Matrix<T> vectors, const T* taus, int64_t count, Matrix<T> target);

/// The same for a square `target`, and reflectors that start one row below the diagonal.
template <class T>
void expand_after_first(Matrix<T> vectors, const T* taus, Matrix<T> target);

/// Multiplies `a` from the right by a reflector whose leading 1 is stored. `w` is room for one column.
template <class T>
void reflect_rows(const T* v, T tau, Matrix<T> a, T* w);

}  // namespace rushlight::core::linalg
