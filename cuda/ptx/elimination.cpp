// Small LU and Cholesky factors, with a warp for each matrix. Solving and swapping take a thread for each
// column.

#include "cuda/ptx/elements.h"
#include "cuda/ptx/native.h"

namespace rushlight::core::cuda::ptx {
namespace {

constexpr DType wide = DType::F64;

/// One of a batch of column-major matrices.
class Matrix {
 public:
  Matrix(Writer& out, Number address, const Matrices& shape, const Reg& number)
      : rows(out.size(shape.rows)),
        columns(out.size(shape.columns)),
        out_(out),
        elements_(out, wide, address),
        first_(out.index("mul.lo", {number, out.size(shape.rows * shape.columns)})) {
    out.reach(shape.count * shape.rows * shape.columns);
  }

  Reg get(const Reg& row, const Reg& column) const { return elements_.load_at(address(row, column)); }
  void set(const Reg& row, const Reg& column, const Reg& value) const {
    elements_.store_at(address(row, column), value);
  }

  void swap(const Reg& row, const Reg& other_row, const Reg& column) const {
    const Reg first = get(row, column);
    set(row, column, get(other_row, column));
    set(other_row, column, first);
  }
  void subtract(const Reg& row, const Reg& column, const Reg& a, const Reg& b) const {
    const Reg negated = out_.typed(wide, "neg", {a});
    set(row, column, out_.typed(wide, "fma.rn", {negated, b, get(row, column)}));
  }
  void divide(const Reg& row, const Reg& column, const Reg& divisor) const {
    set(row, column, out_.typed(wide, "div.rn", {get(row, column), divisor}));
  }

  const Reg rows, columns;

 private:
  Reg address(const Reg& row, const Reg& column) const {
    return elements_.address(out_.index("add", {out_.index("mad.lo", {column, rows, row}), first_}));
  }

  Writer& out_;
  Elements elements_;
  Reg first_;
};

Reg next(Writer& out, const Reg& index) { return out.index("add", {index, "1"}); }

/// The warp that factors one matrix, in a copy that it makes first.
class FactoringWarp {
 public:
  FactoringWarp(Writer& out, const Matrices& shape, Number given, Number factors)
      : out_(out),
        shape_(shape),
        place_(own_place(out, shape)),
        a(out, factors, shape, number()),
        info(out.variable(DType::I32, "0")) {
    const Matrix original(out, given, shape, number());
    share("0", out.size(shape.rows * shape.columns),
          [&](const Reg& at) { a.set(at, "0", original.get(at, "0")); });
  }

  const Reg& number() const { return place_[0]; }
  Reg leads() const { return out_.is_below(place_[1], "1"); }
  void meet() const { out_.line("bar.warp.sync 0xffffffff"); }

  /// Deals the indices to the lanes, after all have finished reading and before any goes on.
  void share(const Reg& first, const Reg& end, const std::function<void(const Reg&)>& work) const {
    meet();
    out_.loop(out_.index("add", {first, place_[1]}), end, literal(warp_threads), work);
    meet();
  }

  void note_failure(const Reg& condition, const Reg& step) const {
    const Reg is_first = out_.both(condition, out_.compare("eq", DType::I32, info, "0"));
    out_.assign(DType::I32, info, out_.select(DType::I32, is_first, out_.as_word(next(out_, step)), info));
  }

  Code finish(Number infos) const {
    const Elements results(out_, DType::I32, infos);
    results.store_at(results.address(number()), info, leads());
    return out_.finish(shape_.count * warp_threads);
  }

 private:
  static std::array<Reg, 2> own_place(Writer& out, const Matrices& shape) {
    std::array<Reg, 2> place = out.divide(out.thread_number(), warp_threads);
    out.leave_unless_below(place[0], out.size(shape.count));
    return place;
  }

  Writer& out_;
  Matrices shape_;
  std::array<Reg, 2> place_;  // The matrix and the lane.

 public:
  const Matrix a;
  const Reg info;
};

/// The thread that works on one column, in a copy that it makes first.
struct ColumnThread {
  ColumnThread(Writer& out, const Matrices& shape, Number given, Number result)
      : place(out.divide(out.thread_number(), shape.columns)), b(out, result, shape, place[0]) {
    out.leave_unless_below(place[0], out.size(shape.count));
    const Matrix original(out, given, shape, place[0]);
    out.loop("0", b.rows, "1", [&](const Reg& row) { b.set(row, place[1], original.get(row, place[1])); });
  }

  const std::array<Reg, 2> place;  ///< The matrix and the column.
  const Matrix b;
};

/// Step number `step` of `count`, counted from the end if the word `backwards` is 1.
Reg in_order(Writer& out, const Reg& step, const Reg& count, Number backwards) {
  const Reg mirrored = out.index("sub", {count, next(out, step)});
  return out.select(out.index_type(), out.compare("ne", DType::I64, out.word({backwards}), "0"), mirrored,
                    step);
}

}  // namespace

Code emit_lu(Writer& out, const Matrices& shape, std::span<const Number> buffers) {
  const FactoringWarp warp(out, shape, buffers[0], buffers[1]);
  const Matrix& a = warp.a;
  const Elements pivots(out, DType::I32, buffers[2]);
  const Reg steps = out.size(smaller(shape.rows, shape.columns));
  out.loop("0", steps, "1", [&](const Reg& k) {
    // Every lane looks for the pivot, so that none has to be told.
    const Reg best = out.variable(out.index_type(), k);
    const Reg pivot = out.variable(wide, a.get(k, k));
    out.loop(next(out, k), a.rows, "1", [&](const Reg& row) {
      const Reg value = a.get(row, k);
      const Reg size = out.typed(wide, "abs", {value});
      const Reg wins = out.compare("gt", wide, size, out.typed(wide, "abs", {pivot}));
      out.assign(out.index_type(), best, out.select(out.index_type(), wins, row, best));
      out.assign(wide, pivot, out.select(wide, wins, value, pivot));
    });
    const Reg place = pivots.address(out.index("mad.lo", {warp.number(), steps, k}));
    const Reg counted = out.as_word(next(out, best));
    pivots.store_at(place, counted, warp.leads());
    warp.note_failure(out.compare("eq", wide, pivot, out.constant(wide, 0)), k);
    out.when(out.compare("neu", wide, pivot, out.constant(wide, 0)), [&] {
      warp.share("0", a.columns, [&](const Reg& column) { a.swap(k, best, column); });
      warp.share(next(out, k), a.rows, [&](const Reg& row) {
        a.divide(row, k, pivot);
        const Reg factor = a.get(row, k);
        out.loop(next(out, k), a.columns, "1",
                 [&](const Reg& column) { a.subtract(row, column, a.get(k, column), factor); });
      });
    });
  });
  return warp.finish(buffers[3]);
}

Code emit_cholesky(Writer& out, const Matrices& shape, std::span<const Number> buffers) {
  const FactoringWarp warp(out, shape, buffers[0], buffers[1]);
  const Matrix& a = warp.a;
  const auto is_sound = [&] { return out.compare("eq", DType::I32, warp.info, "0"); };
  out.loop("0", a.columns, "1", [&](const Reg& j) {
    const auto reduce_row = [&](const Reg& row) {
      out.loop("0", j, "1", [&](const Reg& k) {
        const Reg factor = a.get(j, k);
        a.subtract(row, j, factor, a.get(row, k));
      });
    };
    // As on the CPU, a step that fails leaves the rest of its column as it was.
    out.when(is_sound(), [&] { warp.share(j, next(out, j), reduce_row); });
    const Reg square = a.get(j, j);
    warp.note_failure(out.compare("leu", wide, square, out.constant(wide, 0)), j);
    out.when(is_sound(), [&] {
      const Reg root = out.typed(wide, "sqrt.rn", {square});
      warp.share(j, next(out, j), [&](const Reg& row) { a.set(row, j, root); });
      warp.share(next(out, j), a.rows, [&](const Reg& row) {
        reduce_row(row);
        a.divide(row, j, root);
      });
    });
    warp.share("0", j, [&](const Reg& row) { a.set(row, j, out.constant(wide, 0)); });
  });
  return warp.finish(buffers[2]);
}

Code emit_triangular_solve(Writer& out, const Matrices& shape, std::span<const Number> buffers, Number upper,
                           Number unit) {
  const ColumnThread own(out, shape, buffers[1], buffers[2]);
  const Reg& column = own.place[1];
  const Matrix a(out, buffers[0], {shape.count, shape.rows, shape.rows}, own.place[0]);
  out.loop("0", a.rows, "1", [&](const Reg& step) {
    const Reg k = in_order(out, step, a.rows, upper);
    out.when(out.compare("eq", DType::I64, out.word({unit}), "0"),
             [&] { own.b.divide(k, column, a.get(k, k)); });
    const Reg known = own.b.get(k, column);
    out.loop(next(out, step), a.rows, "1", [&](const Reg& later) {
      const Reg row = in_order(out, later, a.rows, upper);
      own.b.subtract(row, column, known, a.get(row, k));
    });
  });
  return out.finish(shape.count * shape.columns);
}

Code emit_row_swaps(Writer& out, const Matrices& shape, std::span<const Number> buffers, Number count,
                    Number backwards) {
  const ColumnThread own(out, shape, buffers[0], buffers[2]);
  const Elements pivots(out, DType::I32, buffers[1]);
  const Reg steps = out.size(count);
  out.loop("0", steps, "1", [&](const Reg& step) {
    const Reg k = in_order(out, step, steps, backwards);
    const Reg pivot = pivots.load_at(pivots.address(out.index("mad.lo", {own.place[0], steps, k})));
    const Reg row = out.make(DType::I64, "cvt.u64.u32", {out.typed(DType::I32, "sub", {pivot, "1"})});
    const Reg is_valid = out.compare("lt", DType::I64, row, out.word({shape.rows}));
    out.fail_where(out.make(DType::Bool, "not.pred", {is_valid}));
    out.when(is_valid, [&] { own.b.swap(k, out.narrowed(row), own.place[1]); });
  });
  return out.finish(shape.count * shape.columns);
}

}  // namespace rushlight::core::cuda::ptx
