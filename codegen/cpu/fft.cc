// Each lane of a vector belongs to another line, so the butterflies need no shuffles, and twiddles
// are scalars. Lines that are columns are read by the first pass and written by the last. Lines
// that are rows are transposed into a buffer first, and out of it at the end.
//
// The passes decimate in frequency, in place and depth first, so all but the first work within the
// nearest cache. They leave the spectrum in digit-reversed order, which writing it out undoes.

#include "codegen/cpu/fft.h"

#include <algorithm>

#include "ir/kernel/butterfly.h"

namespace xjitc {
namespace {

using Form = FftBody::Form;
using Point = Parts<Value>;  // One element of each line.

// The buffer skips a point after every 32, or the legs of a butterfly would share a set of the
// cache.
constexpr int kPaddingShift = 5;

// Where the lines and points of a transform lie.
struct Layout : FftBody, FftSchedule {
  bool is_by_rows() const { return inner == 1; }
  // The lines that lie side by side, and the groups of `lanes` that cover them.
  int64_t lines() const { return is_by_rows() ? outer : inner; }
  int64_t groups_across() const { return CeilDiv(lines(), lanes); }
  // The complex numbers in a row of the input and of the output. Two reals count as one.
  int64_t points_in() const { return points() + (type == FftType::kIrfft ? 1 : 0); }
  int64_t points_out() const { return points() + (type == FftType::kRfft ? 1 : 0); }

  // Where the passes leave frequency `k`.
  int64_t Position(int64_t k) const {
    if (k == points()) return k;
    int64_t position = 0;
    for (int64_t radix : radices) {
      position = position * radix + k % radix;
      k /= radix;
    }
    return position;
  }
};

// Transforms one group of lines. Where the lines do not divide into groups, or a row into tiles,
// the last overlaps the one before it.
class GroupEmitter {
 public:
  GroupEmitter(const Layout& layout, CpuTask& task, Pointer buffer, Value group)
      : fft_(layout), task_(task), emitter_(task.emitter), buffer_(buffer) {
    first_line_ = Min(group % fft_.groups_across() * fft_.lanes,
                      std::max<int64_t>(fft_.lines() - fft_.lanes, 0));
    first_element_ = group / fft_.groups_across() * (fft_.length * fft_.inner) + first_line_;
  }

  void Emit() {
    if (fft_.is_by_rows()) ReadRows();
    if (fft_.type == FftType::kIrfft) Pack();
    Passes(0, fft_.points(), emitter_.Index(0), emitter_.Index(0));
    if (fft_.type == FftType::kRfft) Unpack();
    if (fft_.is_by_rows()) WriteRows();
  }

 private:
  // ---- The buffer, which holds a vector of real parts and then one of imaginary parts ----

  Pointer Slot(Value position, ValueOrNumber part) const {
    Value padded = position + (position >> kPaddingShift);
    return (buffer_ + (padded * 2 + part) * fft_.lanes)
        .Aligned(fft_.lanes * ByteWidth(fft_.part_type));
  }
  Point Get(Value position) const {
    return {Slot(position, 0).Load(fft_.lanes), Slot(position, 1).Load(fft_.lanes)};
  }
  void Put(Value position, Point z) const {
    Slot(position, 0).Store(z.re);
    Slot(position, 1).Store(z.im);
  }

  Value PositionOf(Value frequency) const {
    Literal positions(Shape::Array(kS32, {fft_.points() + 1}));
    for (int64_t k = 0; k <= fft_.points(); ++k) positions.SetInteger(k, fft_.Position(k));
    return Cast((emitter_.Table(positions) + frequency).Load(), kIndexType);
  }

  Pointer TwiddleTable(int64_t count, absl::FunctionRef<Parts<double>(int64_t)> entry) const {
    return emitter_.Table(TabulateParts(fft_.part_type, count, entry));
  }
  static Point Entry(Pointer table, Value i) {
    return {(table + i * 2).Load(), (table + (i * 2 + 1)).Load()};
  }

  // ---- Passes ----

  // Transforms the `span` points from `base` on. They become every (points / span)th frequency,
  // from `frequency` on. An inverse swaps the parts in the first pass, and back in the last.
  void Passes(size_t level, int64_t span, Value base, Value frequency) const {
    int64_t radix = fft_.radices[level];
    int64_t rest = span / radix;
    int64_t step = fft_.points() / span;
    auto butterfly = [&](Value j) {
      std::vector<Point> legs;
      for (int64_t q = 0; q < radix; ++q)
        legs.push_back(level == 0 ? Source(j + q * rest) : Get(base + j + q * rest));
      return Dft(legs);
    };
    if (rest == 1) {
      std::vector<Point> legs = butterfly(emitter_.Index(0));
      for (int64_t q = 0; q < radix; ++q) Sink(base + q, frequency + q * step, legs[q]);
      return;
    }
    Pointer twiddles =
        TwiddleTable(span, [&](int64_t i) { return RootOfUnity(i / radix * (i % radix), span); });
    emitter_.For(rest, [&](Value j) {
      std::vector<Point> legs = butterfly(j);
      for (int64_t q = 0; q < radix; ++q) {
        Put(base + j + q * rest, q == 0 ? legs[q] : legs[q] * Entry(twiddles, j * radix + q));
      }
    });
    emitter_.For(radix,
                 [&](Value q) { Passes(level + 1, rest, base + q * rest, frequency + q * step); });
  }

  Point Source(Value position) const {
    Point z =
        fft_.is_by_rows() ? Get(position) : ReadColumns(first_element_ + position * fft_.inner);
    return fft_.is_inverse() ? Swapped(z) : z;
  }

  void Sink(Value position, Value frequency, Point z) const {
    if (fft_.is_inverse()) z = Swapped(z) * (1 / static_cast<double>(fft_.length));
    if (!fft_.is_by_rows()) return WriteColumns(first_element_ + frequency * fft_.inner, z);
    Put(position, z);
    if (fft_.prefetches) PrefetchNextRows(position);
  }

  // ---- Real signals: see `Untangle`. The buffer has one more point ----

  void Unpack() const {
    int64_t half = fft_.points();
    Point ends = Get(emitter_.Index(0));
    Value zero = emitter_.Constant(fft_.part_type, 0, fft_.lanes);
    Put(emitter_.Index(0), {ends.re + ends.im, zero});
    Put(emitter_.Index(half), {ends.re - ends.im, zero});
    Pointer twiddles =
        TwiddleTable(half / 2 + 1, [&](int64_t k) { return UnpackingTwiddle(k, half); });
    emitter_.For(1, half / 2 + 1, 1, [&](Value k) {
      UntangleAt(PositionOf(k), PositionOf(half - k), Entry(twiddles, k), 0.5);
    });
  }

  void Pack() const {
    int64_t half = fft_.points();
    Value lowest = Get(emitter_.Index(0)).re;
    Value highest = Get(emitter_.Index(half)).re;
    Put(emitter_.Index(0), {lowest + highest, lowest - highest});
    Pointer twiddles =
        TwiddleTable(half / 2 + 1, [&](int64_t k) { return Conjugate(UnpackingTwiddle(k, half)); });
    emitter_.For(1, half / 2 + 1, 1,
                 [&](Value k) { UntangleAt(k, half - k, Entry(twiddles, k), 1); });
  }

  void UntangleAt(Value low, Value high, Point twiddle, double scale) const {
    Point old_low = Get(low);
    auto [new_low, new_high] = Untangle(old_low, Get(high), twiddle);
    Put(low, new_low * scale);
    Put(high, new_high * scale);
  }

  // ---- Columns ----

  Point ReadColumns(Value element) const {
    const Pointers& arrays = task_.operands;
    if (fft_.input == Form::kSplit) {
      return {(arrays[0] + element).Load(fft_.lanes), (arrays[1] + element).Load(fft_.lanes)};
    }
    Value pairs = (arrays[0] + element * 2).Load(2 * fft_.lanes);
    auto part = [&](int which) {
      std::vector<int> picks;
      for (int lane = 0; lane < fft_.lanes; ++lane) picks.push_back(2 * lane + which);
      return Shuffle(pairs, picks);
    };
    return {part(0), part(1)};
  }

  void WriteColumns(Value element, Point z) const {
    const Pointers& arrays = task_.results;
    if (fft_.output == Form::kSplit) {
      (arrays[0] + element).Store(z.re);
      (arrays[1] + element).Store(z.im);
      return;
    }
    std::vector<int> picks;
    for (int lane = 0; lane < fft_.lanes; ++lane)
      picks.insert(picks.end(), {lane, lane + fft_.lanes});
    (arrays[0] + element * 2).Store(Shuffle(z.re, z.im, picks));
  }

  // ---- Rows ----

  // A square of the group's rows, with `width` consecutive numbers of each.
  struct Tile {
    Pointers rows;
    Value mask;
    int width;
    int per_point;  // The numbers that a point has in this array.
    Value first_point;
    Value first_part;

    Value PointOf(int column) const { return first_point + column / per_point; }
    Value PartOf(int column) const { return first_part + column % per_point; }
  };

  // `arrays` have rows of `points` complex numbers. A real row is the same as an interleaved one.
  void ForEachTile(const Pointers& arrays, int64_t points,
                   absl::FunctionRef<void(const Tile&)> visit) const {
    int per_point = arrays.size() == 1 ? 2 : 1;
    int64_t row_length = points * per_point;
    int width = static_cast<int>(std::min<int64_t>(fft_.lanes, row_length));
    emitter_.For(std::ssize(arrays), [&](Value part) {
      Pointer array = Select(Eq(part, 0), arrays.front(), arrays.back()) + first_line_ * row_length;
      emitter_.For(0, row_length, fft_.lanes, [&](Value nominal) {
        Value start = Min(nominal, row_length - width);
        Tile tile = {.width = width,
                     .per_point = per_point,
                     .first_point = start >> (per_point - 1),
                     .first_part = part};
        if (width < fft_.lanes) tile.mask = emitter_.FirstLanes(width, fft_.lanes);
        for (int64_t row = 0; row < fft_.lanes; ++row) {
          tile.rows.push_back(array + start + std::min(row, fft_.outer - 1) * row_length);
        }
        visit(tile);
      });
    });
  }

  void ReadRows() const {
    ForEachTile(task_.operands, fft_.points_in(), [&](const Tile& tile) {
      Values rows;
      for (Pointer row : tile.rows) rows.push_back(row.Load(fft_.lanes, tile.mask));
      Values columns = TransposeLanes(rows);
      for (int i = 0; i < tile.width; ++i) Slot(tile.PointOf(i), tile.PartOf(i)).Store(columns[i]);
    });
  }

  void WriteRows() const {
    ForEachTile(task_.results, fft_.points_out(), [&](const Tile& tile) {
      Values columns(fft_.lanes, emitter_.Constant(fft_.part_type, 0, fft_.lanes));
      Value position;
      for (int i = 0; i < tile.width; ++i) {
        if (i % tile.per_point == 0) position = PositionOf(tile.PointOf(i));
        columns[i] = Slot(position, tile.PartOf(i)).Load(fft_.lanes);
      }
      Values rows = TransposeLanes(columns);
      for (int row = 0; row < fft_.lanes; ++row) tile.rows[row].Store(rows[row], tile.mask);
    });
  }

  // Rows are read in one burst, which would wait for memory. So with each point that it finishes,
  // the last pass fetches one point's share of the next group.
  void PrefetchNextRows(Value position) const {
    int per_point = task_.operands.size() == 1 ? 2 : 1;
    Value first =
        ((first_line_ + fft_.lanes) * fft_.points_in() + position * fft_.lanes) * per_point;
    for (Pointer array : task_.operands) {
      for (int i = 0; i < per_point * fft_.lanes;
           i += kCacheLineBytes / ByteWidth(fft_.part_type)) {
        (array + (first + i)).Prefetch(2);
      }
    }
  }

  const Layout& fft_;
  CpuTask& task_;
  Emitter& emitter_;
  Pointer buffer_;
  Value first_line_;
  Value first_element_;  // Of a group of columns.
};

}  // namespace

void EmitFft(CpuKernel& kernel, const FftBody& fft, const FftSchedule& schedule) {
  Layout layout{fft, schedule};
  auto [groups, tasks] = schedule.groups;
  int64_t capacity = fft.points() + (fft.points() >> kPaddingShift) + 1;
  kernel.AddStep(tasks, [&](CpuTask& task) {
    FreeFusion fusion(task.emitter);
    Pointer buffer = task.scratch(fft.part_type, capacity * 2 * schedule.lanes);
    Value begin = task.number * groups / tasks;
    task.emitter.For(begin, (task.number + 1) * groups / tasks, 1,
                     [&](Value group) { GroupEmitter(layout, task, buffer, group).Emit(); });
  });
}

}  // namespace xjitc
