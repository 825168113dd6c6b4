#include "codegen/gpu/kernels/fft.h"

#include <algorithm>

#include "codegen/emit/lines.h"
#include "ir/kernel/butterfly.h"

namespace xjitc::gpu {
namespace {

using Form = FftBody::Form;
using Point = Parts<Value>;

class FftBlock {
 public:
  FftBlock(const FftBody& fft, const FftGrid& grid, ThreadBlock& block)
      : fft_(fft),
        points_(fft.points()),
        line_count_(grid.lines_per_block),
        pitch_(grid.pitch),
        radices_(grid.radices),
        block_(block),
        tile_(block.shared.Allocate(fft.part_type, 2 * line_count_ * pitch_)) {}

  // An inverse swaps the parts on the way in, and back on the way out.
  void Emit() const {
    ForEachElement(points_, [&](Value line, Value place, Value position) {
      Point z =
          fft_.type == FftType::kIrfft ? Packed(line, position) : Read(line, points_, position);
      Put(place, position, fft_.is_inverse() ? Swapped(z) : z);
    });
    int64_t span = points_;
    for (int64_t radix : radices_) {
      Barrier(block_.emitter);
      Pass(span, radix);
      span /= radix;
    }
    Barrier(block_.emitter);
    int64_t length = points_ + (fft_.type == FftType::kRfft ? 1 : 0);
    ForEachElement(length, [&](Value line, Value place, Value frequency) {
      Point z =
          fft_.type == FftType::kRfft ? Unpacked(place, frequency) : Spectrum(place, frequency);
      if (fft_.is_inverse()) z = Swapped(z) * (1 / static_cast<double>(fft_.length));
      Write(line, length, frequency, z);
    });
  }

 private:
  // Visits `length` elements of each of the block's lines, in the order that memory has them.
  // `place` is the line's number within the block.
  void ForEachElement(
      int64_t length,
      absl::FunctionRef<void(Value line, Value place, Value position)> visit) const {
    int64_t all_lines = fft_.outer * fft_.inner;
    ElementType type = CounterType(all_lines);
    block_.ForEach(line_count_ * length, [&](Value i) {
      Value place = fft_.inner > 1 ? i % line_count_ : i / length;
      Value position = fft_.inner > 1 ? i / line_count_ : i % length;
      Value first_line = Cast(block_.number, type) * line_count_;
      Value line = first_line + Cast(place, type);
      block_.emitter.If(line < all_lines, [&] { visit(line, place, position); });
    });
  }

  static Point LoadPair(Pointer array, Value number) {
    Value pair = VectorAt(array, Cast(number, kIndexType) * 2, 2).Load(2);
    return {ExtractLane(pair, 0), ExtractLane(pair, 1)};
  }
  static void StorePair(Pointer array, Value number, Point z) {
    Pointer address = VectorAt(array, Cast(number, kIndexType) * 2, 2);
    address.Store(ConcatenateLanes({z.re, z.im}));
  }

  // A real signal is read and written as pairs too: see `Untangle`.
  Point Read(Value line, int64_t length, Value position) const {
    Value offset = OffsetIn({.length = length, .stride = fft_.inner}, line, position);
    if (fft_.input != Form::kSplit) return LoadPair(block_.operands[0], offset);
    return {(block_.operands[0] + offset).Load(), (block_.operands[1] + offset).Load()};
  }
  void Write(Value line, int64_t length, Value position, Point z) const {
    Value offset = OffsetIn({.length = length, .stride = fft_.inner}, line, position);
    if (fft_.output != Form::kSplit) return StorePair(block_.results[0], offset, z);
    (block_.results[0] + offset).Store(z.re);
    (block_.results[1] + offset).Store(z.im);
  }

  Value Slot(Value place, Value position) const {
    Value padded = position + position / FftGrid::kPointsPerGap;
    return place * pitch_ + padded;
  }
  Point Get(Value place, Value position) const { return LoadPair(tile_, Slot(place, position)); }
  void Put(Value place, Value position, Point z) const {
    StorePair(tile_, Slot(place, position), z);
  }

  Point LookUp(int64_t count, absl::FunctionRef<Parts<double>(int64_t)> entry, Value i) const {
    Pointer table = block_.emitter.Table(TabulateParts(fft_.part_type, count, entry));
    return LoadPair(table.Aligned(kVectorBytes), i);
  }

  // Turns each transform of `span` points into `radix` smaller ones.
  void Pass(int64_t span, int64_t radix) const {
    int64_t rest = span / radix;
    block_.ForEach(line_count_ * points_ / radix, [&](Value i) {
      Value place = i / (points_ / radix);
      Value butterfly = i % (points_ / radix);
      Value j = butterfly % rest;
      Value first = butterfly / rest * span + j;
      std::vector<Point> legs;
      for (int64_t q = 0; q < radix; ++q) legs.push_back(Get(place, first + q * rest));
      legs = Dft(legs);
      auto root = [&](int64_t k) { return RootOfUnity(k / rest * (k % rest), span); };
      for (int64_t q = 0; q < radix; ++q) {
        if (q > 0 && rest > 1) legs[q] = legs[q] * LookUp(span, root, j + q * rest);
        Put(place, first + q * rest, legs[q]);
      }
    });
  }

  // Once the passes have run.
  Point Spectrum(Value place, Value frequency) const {
    Value position = block_.emitter.Constant(kU32, 0);
    for (int64_t radix : radices_) {
      Value digit = frequency % radix;
      position = position * radix + digit;
      frequency = frequency / radix;
    }
    return Get(place, position);
  }

  Point Unpacked(Value place, Value k) const {
    Point low = Spectrum(place, k);
    Point high = Spectrum(place, points_ - k);
    auto twiddle = [&](int64_t i) { return UnpackingTwiddle(i, points_); };
    return Untangle(low, high, LookUp(points_ + 1, twiddle, k)).first * 0.5;
  }

  // The imaginary parts that symmetry makes zero are ignored.
  Point Packed(Value line, Value k) const {
    Point low = Read(line, points_ + 1, k);
    Point high = Read(line, points_ + 1, points_ - k);
    for (Point* end : {&low, &high}) end->im = Select(Eq(k, 0), 0, end->im);
    auto twiddle = [&](int64_t i) { return Conjugate(UnpackingTwiddle(i, points_)); };
    return Untangle(low, high, LookUp(points_, twiddle, k)).first;
  }

  const FftBody& fft_;
  int64_t points_;
  int64_t line_count_;
  int64_t pitch_;
  const Dims& radices_;
  ThreadBlock& block_;
  Pointer tile_;
};

}  // namespace

void EmitFft(ThreadBlock& block, const FftBody& fft, const FftGrid& grid) {
  FreeFusion fusion(block.emitter);
  FftBlock(fft, grid, block).Emit();
}

}  // namespace xjitc::gpu
