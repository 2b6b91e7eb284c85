// Eigen is slow to compile, so this file includes nothing that changes often.

#include <Eigen/Eigenvalues>

#include "operators/linalg/spectra.h"

namespace rushlight::core::linalg {
namespace {

template <class Solver, class T>
bool solve_with(Matrix<T> a, Complex* values, Matrix<Complex> vectors) {
  using Dense = typename Solver::MatrixType;
  const Solver solver(Dense(Eigen::Map<const Dense>(a.first, a.rows, a.columns)), vectors.rows > 0);
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.eigenvalues().data(), a.rows, values);
  if (vectors.rows > 0) std::copy_n(solver.eigenvectors().data(), a.rows * a.rows, vectors.first);
  return true;
}

}  // namespace

bool find_general_spectrum(Matrix<double> a, Complex* values, Matrix<Complex> vectors) {
  return solve_with<Eigen::EigenSolver<Eigen::MatrixXd>>(a, values, vectors);
}

bool find_general_spectrum(Matrix<Complex> a, Complex* values, Matrix<Complex> vectors) {
  return solve_with<Eigen::ComplexEigenSolver<Eigen::MatrixXcd>>(a, values, vectors);
}

}  // namespace rushlight::core::linalg
