#include "cuda/ptx/operand_tile.h"

#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {

static_assert(tile_size * tile_depth == tile_share * block_threads);

OperandTile::OperandTile(Writer& out, const Kernel& kernel, const Product::Factor& factor,
                         const Bindings& buffers, const Format& format, const Counter& lines,
                         const Position& batch, const Reg& first)
    : out_(out),
      access_(*factor.access),
      format_(format),
      elements_(out, access_, buffers, kernel.extents),
      tile_(out.shared(tile_depth * format.line_length * element_size(format.type))) {
  for (const Access* guard : factor.guards) guards_.emplace_back(out, *guard, buffers, kernel.extents);
  // Neighbouring threads fetch along whichever way the operand is dense. A window is dense along both.
  const bool is_dense_in_sum = access_.strides.back().is(1) && factor.guards.empty();
  const int64_t across = is_dense_in_sum ? tile_depth : tile_size;
  const auto [slow, fast] = out.divide(out.special("%tid.x"), across);
  for (int64_t turn = 0; turn < tile_share; ++turn) {
    const Reg turning = out.index("add", {slow, literal(turn * block_threads / across)});
    const Reg& word = is_dense_in_sum ? fast : turning;
    const Reg& own = is_dense_in_sum ? turning : fast;
    const Reg line = out.index("add", {first, own});
    const Position position = lines.at(batch, line);
    Fetch& fetch = fetches_.emplace_back(Fetch{word,
                                               elements_.distance(position),
                                               {},
                                               out.is_below(line, lines.limit()),
                                               address(out.as_word(word), out.as_word(own)),
                                               out.fresh(format.type)});
    for (const Elements& guard : guards_) fetch.guards.push_back(out.narrowed(guard.number(position)));
  }
}

Reg OperandTile::address(const Reg& word, const Reg& line) const {
  const Reg slot = out_.typed(DType::I32, "mad.lo", {word, literal(format_.line_length), line});
  return out_.typed(DType::I32, "mad.lo", {slot, literal(element_size(format_.type)), tile_});
}

Reg OperandTile::load(const Fetch& fetch, const Counter& steps, const Reg& step, const Reg& end) const {
  const Position position = steps.at(Position(access_.strides.size()), step);
  Reg exists = out_.both(fetch.has_line, out_.is_below(step, end));
  for (size_t index = 0; index < guards_.size(); ++index) {
    const Reg guarded = out_.index("add", {fetch.guards[index], guards_[index].distance(position)});
    exists = out_.both(exists, out_.compare("ge", out_.index_type(), guarded, "0"));
  }
  const Reg address = elements_.address(out_.index("add", {fetch.distance, elements_.distance(position)}));
  if (format_.terms > 0) return elements_.load_bits_at(address, exists);
  const Reg value = elements_.load_at(address, exists);
  const DType loaded = register_type(access_.dtype);
  return loaded == format_.type ? value : emit_scalar(out_, ScalarOp::Convert, format_.type, loaded, value);
}

void OperandTile::fetch(const Counter& steps, const Reg& first_step, const Reg& end) const {
  const int64_t terms = std::max<int64_t>(format_.terms, 1);
  for (const Fetch& fetch : fetches_) {
    const Reg first = out_.index("mad.lo", {fetch.word, literal(terms), first_step});
    Reg word;
    for (int64_t term = 0; term < terms; ++term) {
      Reg part = load(fetch, steps, out_.index("add", {first, literal(term)}), end);
      if (terms == 4) part = out_.make(DType::I32, "and.b32", {part, "0xff"});
      if (term > 0) part = out_.make(DType::I32, "shl.b32", {part, literal(term * 32 / terms)});
      word = term == 0 ? part : out_.make(DType::I32, "or.b32", {word, part});
    }
    if (format_.terms == 1) word = out_.make(DType::I32, "cvt.rna.tf32.f32", {word});
    out_.line("mov.{} {}, {}", bits(format_.type), fetch.value, word);
  }
}

void OperandTile::stage() const {
  for (const Fetch& fetch : fetches_)
    out_.line("st.shared.{} [{}], {}", bits(format_.type), fetch.address, fetch.value);
}

}  // namespace rushlight::core::cuda::ptx
