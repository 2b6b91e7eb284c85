#include "passes/lower/use_winograd.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "passes/launches.h"
#include "passes/lower/winograd/filters.h"
#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

using winograd::Axis;
using winograd::Convolution;

/// Winograd's method rounds more, and its filters take more memory, so it has to be clearly faster.
constexpr double least_speed_up = 1.3;
/// Keeps the rows of a product from falling into one set of the cache.
constexpr int64_t gap_between_tiles = 16;

/// A run of tiles along one side of the image that all have the same number of pixels.
struct Band {
  int64_t first_tile;
  int64_t tiles;
  int pixels;
};

using Tile = std::vector<std::vector<Expr>>;

/// The kernels for one size of tile. After the launch's own buffers come the three that they add.
class Rewrite {
 public:
  Rewrite(const Node& launch, const Convolution& convolution, Winograd winograd)
      : epilogue_(kernel_in(launch).outer),
        convolution_(convolution),
        winograd_(winograd),
        points_(int64_t{winograd.points()} * winograd.points()),
        spread_buffer_(static_cast<int>(launch.inputs().size())) {}

  std::vector<std::pair<Kernel, const char*>> kernels() const {
    std::vector<std::pair<Kernel, const char*>> made;
    for_each_region(
        [&](Band rows, Band columns) { made.emplace_back(spread(rows, columns), "winograd_in"); });
    made.emplace_back(multiply(), "winograd");
    for_each_region(
        [&](Band rows, Band columns) { made.emplace_back(collect(rows, columns), "winograd_out"); });
    return made;
  }

  Winograd method() const { return winograd_; }

  /// The size of a buffer laid out as [tile, point, `depth`].
  int64_t elements_for(const Axis& depth) const { return tile_count() * tile_stride(depth); }

 private:
  int filter_buffer() const { return spread_buffer_ + 1; }
  int product_buffer() const { return spread_buffer_ + 2; }

  int64_t tiles_along(size_t side) const {
    return (convolution_.pixels[side].extent + winograd_.outputs - 1) / winograd_.outputs;
  }
  int64_t tile_count() const { return convolution_.batch.extent * tiles_along(0) * tiles_along(1); }
  int64_t tile_stride(const Axis& depth) const { return points_ * depth.extent + gap_between_tiles; }

  template <class Visit>
  void for_each_region(Visit visit) const {
    const auto bands = [&](size_t side) {
      const auto [whole, rest] = std::div(convolution_.pixels[side].extent, int64_t{winograd_.outputs});
      std::vector<Band> found;
      if (whole > 0) found.push_back({0, whole, winograd_.outputs});
      if (rest > 0) found.push_back({whole, 1, static_cast<int>(rest)});
      return found;
    };
    for (const Band& rows : bands(0)) {
      for (const Band& columns : bands(1)) visit(rows, columns);
    }
  }

  // Both transforms run over [batch, row of tiles, column of tiles, channel or filter].

  Kernel over_tiles(Band rows, Band columns, const Axis& depth, BodyBuilder& builder) const {
    Kernel kernel;
    kernel.extents = {convolution_.batch.extent, rows.tiles, columns.tiles, depth.extent};
    kernel.kept = kernel.extents.size();
    kernel.outer = builder.finish();
    return kernel;
  }

  Access at_pixel(Access access, Band rows, Band columns, const Axis& depth, int row, int column) const {
    const int64_t down = convolution_.pixels[0].stride(access);
    const int64_t across = convolution_.pixels[1].stride(access);
    const int64_t step = winograd_.outputs;
    access.offset += (rows.first_tile * step + row) * down + (columns.first_tile * step + column) * across;
    access.strides = {convolution_.batch.stride(access), step * down, step * across, depth.stride(access)};
    return access;
  }

  Access at_point(int buffer, Band rows, Band columns, const Axis& depth, int row, int column) const {
    const int64_t across = tile_stride(depth);
    const int64_t down = tiles_along(1) * across;
    return {buffer,
            DType::F32,
            rows.first_tile * down + columns.first_tile * across +
                (row * winograd_.points() + column) * depth.extent,
            {tiles_along(0) * down, down, across, 1}};
  }

  /// Transforms each row, and then each column as `use` needs it, which keeps few values alive.
  template <class Element, class Transform, class Use>
  void transform_tile(Element element, Transform transform, Use use) const {
    Tile across;
    for (int row = 0; row < winograd_.points(); ++row) {
      std::vector<Expr> line;
      for (int column = 0; column < winograd_.points(); ++column) line.push_back(element(row, column));
      across.push_back((winograd_.*transform)(line));
    }
    for (int column = 0; column < std::ssize(across[0]); ++column) {
      std::vector<Expr> line;
      for (const std::vector<Expr>& row : across) line.push_back(row[column]);
      line = (winograd_.*transform)(line);
      for (int row = 0; row < std::ssize(line); ++row) use(row, column, line[row]);
    }
  }

  Kernel spread(Band rows, Band columns) const {
    const Axis& depth = convolution_.channel;
    BodyBuilder builder;
    // What lies past the edge only goes into results that are dropped.
    const auto element = [&](int row, int column) {
      const bool is_inside = std::max(row - rows.pixels, column - columns.pixels) < Winograd::taps - 1;
      return is_inside ? builder.load(at_pixel(convolution_.data, rows, columns, depth, row, column))
                       : builder.constant(DType::F32, 0);
    };
    transform_tile(element, &Winograd::transform_data, [&](int row, int column, Expr value) {
      builder.store(at_point(spread_buffer_, rows, columns, depth, row, column), value);
    });
    return over_tiles(rows, columns, depth, builder);
  }

  Kernel multiply() const {
    const int64_t given = convolution_.channel.extent;
    const int64_t made = convolution_.filter.extent;
    BodyBuilder inner;
    const Expr data =
        inner.load({spread_buffer_, DType::F32, 0, {tile_stride(convolution_.channel), given, 0, 1}});
    const Expr filter = inner.load({filter_buffer(), DType::F32, 0, {0, given * made, 1, made}});
    apply(ScalarOp::Accumulate, data, filter);
    BodyBuilder outer;
    outer.store({product_buffer(), DType::F32, 0, {tile_stride(convolution_.filter), made, 1}},
                outer.emit(ScalarOp::Reduced, DType::F32));
    return {{tile_count(), points_, made, given}, 3, Reduction::Dot, inner.finish(), outer.finish(), {}};
  }

  Kernel collect(Band rows, Band columns) const {
    const Axis& depth = convolution_.filter;
    BodyBuilder builder;
    const auto element = [&](int row, int column) {
      return builder.load(at_point(product_buffer(), rows, columns, depth, row, column));
    };
    Expr total = builder.constant(DType::F32, 0);
    transform_tile(element, &Winograd::transform_products, [&](int row, int column, Expr value) {
      if (row >= rows.pixels || column >= columns.pixels) return;
      total = total + value;
      Body epilogue = epilogue_;
      for (Access& access : epilogue.accesses) access = at_pixel(access, rows, columns, depth, row, column);
      builder.append(epilogue, value);
    });
    fail_where(not_equal(total * 0, 0));
    return over_tiles(rows, columns, depth, builder);
  }

  const Body& epilogue_;
  const Convolution& convolution_;
  Winograd winograd_;
  int64_t points_;
  int spread_buffer_;
};

class Rewriter {
 public:
  explicit Rewriter(const Backend& backend) : backend_(backend) {}

  void consider(Node& launch) {
    const std::optional<Convolution> convolution = winograd::recognize(launch);
    if (!convolution) return;
    double lowest = cycles_of(kernel_in(launch), launch) / least_speed_up;
    std::optional<Rewrite> best;
    for (const int outputs : {2, 4}) {
      const Rewrite rewrite(launch, *convolution, {outputs});
      double cycles = 0;
      for (const auto& [kernel, label] : rewrite.kernels()) cycles += cycles_of(kernel, launch);
      if (cycles >= lowest) continue;
      lowest = cycles;
      best.emplace(rewrite);
    }
    if (best) replace(launch, *convolution, *best);
  }

 private:
  /// Estimates the kernel, assuming the best layout for each temporary, and filters that come from memory.
  double cycles_of(const Kernel& kernel, const Node& launch) const {
    if (!backend_.accepts(kernel)) return INFINITY;
    std::vector<Freedom> freedoms = freedoms_of(launch);
    for (size_t buffer = 0; buffer < freedoms.size(); ++buffer) {
      if (is_temporary(*launch.input(buffer)))
        freedoms[buffer].may_become_dense = launch.input(buffer)->layout().strides;
    }
    freedoms.insert(freedoms.end(), {{}, {.is_constant = true}, {}});
    const double working = backend_.cost_model()->estimate(kernel, freedoms).cycles;
    double fetching = 0;
    for (const Access& access : kernel.inner.accesses) {
      if (freedoms[access.buffer].is_constant)
        fetching += bytes_touched_by(kernel, access) * CostModel::cycles_per_byte_of_memory;
    }
    return working + fetching;
  }

  void replace(Node& launch, const Convolution& convolution, const Rewrite& rewrite) {
    Vars buffers = launch.inputs();
    buffers.insert(buffers.end(),
                   {add_temporary(DType::F32, rewrite.elements_for(convolution.channel), launch),
                    launch.input(convolution.filters.buffer),
                    add_temporary(DType::F32, rewrite.elements_for(convolution.filter), launch)});
    for (auto& [kernel, label] : rewrite.kernels()) {
      const std::string rest = kernel.can_fail() ? " " + launch.payload_as<Launch>().label : "";
      Node& added = add_launch(std::move(kernel), buffers, label + rest, launch);
      if (kernel_in(added).reduction == Reduction::Dot) supply_filters(added, convolution, rewrite.method());
    }
    launch.erase();
  }

  /// Transformed filters are large, so they are written directly in packed order, which saves a second copy.
  void supply_filters(Node& product, const Convolution& convolution, Winograd method) {
    Kernel& kernel = kernel_in(product);
    Access& access = kernel.inner.accesses[1];
    std::optional<Tiling> tiling = backend_.cost_model()->estimate(kernel, freedoms_of(product)).tiling;
    if (tiling && (tiling->operand != 1 || !access.strides[tiling->axis].is(1))) tiling.reset();
    const Var& original = *product.input(access.buffer);
    const Tensor& taps = original.constant()->tensor();
    const int64_t width = tiling ? tiling->width : convolution.filter.extent;
    // An unrolled loop uses one filter many times.
    Var*& constant = transformed_[fmt::format(
        "{} {} {}", static_cast<const void*>(taps.data<float>() + convolution.filters.offset.exact()),
        to_string(convolution.filter_layout().sizes) + to_string(convolution.filter_layout().strides),
        to_string(Shape{method.outputs, width}))];
    if (constant == nullptr) {
      const TensorRef filters = winograd::transform_filters(taps, convolution, method, width);
      constant = Builder(product).constant(filters, Type::tensor(filters->layout()));
      constant->name = original.name;
    }
    product.set_input(access.buffer, constant);
    if (!tiling) return;
    // The axes are tiles (unless there is just one), points, filters and channels.
    access.strides[tiling->axis - 1] = constant->layout().strides[0];
    access.strides.back() = tiling->width;
    tiling->depth = convolution.channel.extent;
    tiling->padded = true;
    tiling->streamed = bytes_touched_by(kernel, access) >= Tiling::fewest_streamed_bytes;
    kernel.tiling = tiling;
  }

  const Backend& backend_;
  std::map<std::string, Var*> transformed_;
};

}  // namespace

void use_winograd(Graph& graph, const Backend& backend) {
  if (backend.cost_model() == nullptr) return;
  Rewriter rewriter(backend);
  for (Node* node : graph.nodes()) {
    if (node->is(NodeKind::Launch) ? commits(*node) : writes_state(*node)) return;
    if (node->is(NodeKind::Launch)) rewriter.consider(*node);
  }
}

}  // namespace rushlight::core
