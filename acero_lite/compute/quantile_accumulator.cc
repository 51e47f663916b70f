// Approximate quantiles, by the merging t-digest of Dunning and Ertl. Arrow has one, but its state
// cannot be written out, and so could not spill.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <ranges>

#include "hwy/contrib/sort/vqsort.h"

#include "tandem/acero_lite/compute/accumulator.h"
#include "tandem/acero_lite/data/gather.h"

namespace tandem::acero_lite {
namespace {

struct Centroid {
  double mean;
  double weight;
};

using Sketch = std::vector<Centroid>;

// About how many centroids a compressed sketch has, and how many it may gather before that.
constexpr double kCompression = 200;
constexpr std::size_t kMaxCentroids = 1024;

double TotalWeight(const Sketch& sketch) {
  double total = 0;
  for (const Centroid& centroid : sketch) total += centroid.weight;
  return total;
}

// Most centroids are single values, which sort much faster as bare doubles.
void SortByMean(Sketch& sketch) {
  std::vector<double> singles;
  singles.reserve(sketch.size());
  Sketch heavy;
  for (const Centroid& each : sketch)
    each.weight == 1 ? singles.push_back(each.mean) : heavy.push_back(each);
  hwy::VQSort(singles.data(), singles.size(), hwy::SortAscending());
  std::ranges::sort(heavy, {}, &Centroid::mean);
  std::ranges::merge(heavy,
                     singles | std::views::transform([](double mean) { return Centroid{mean, 1}; }),
                     sketch.begin(), {}, &Centroid::mean, &Centroid::mean);
}

// Merges neighbours, less readily towards either end, where precision matters most.
void Compress(Sketch& sketch) {
  SortByMean(sketch);
  const double total = TotalWeight(sketch);
  // A centroid spans one step of the angle whose sine is its rank, scaled to run from -1 to 1.
  const double cos_step = std::cos(std::numbers::pi / kCompression);
  const double sin_step = std::sin(std::numbers::pi / kCompression);
  const auto reach_from = [&](double weight) {
    const double sine = std::clamp(2 * weight / total - 1, -1.0, 1.0);
    if (sine >= cos_step) return total;
    return total * (sine * cos_step + std::sqrt(1 - sine * sine) * sin_step + 1) / 2;
  };
  std::size_t last = 0;
  double seen = sketch[0].weight;
  double reach = 0;  // The smallest value stays by itself, and so does the largest.
  for (std::size_t i = 1; i < sketch.size(); ++i) {
    const Centroid next = sketch[i];
    Centroid& open = sketch[last];
    if (seen + next.weight <= reach && i + 1 < sketch.size() &&
        (next.mean == open.mean || std::isfinite(next.mean - open.mean))) {
      open.weight += next.weight;
      if (next.mean != open.mean) open.mean += (next.mean - open.mean) * next.weight / open.weight;
    } else {
      reach = reach_from(seen);
      sketch[++last] = next;
    }
    seen += next.weight;
  }
  sketch.resize(last + 1);
}

Sketch Decode(std::string_view bytes) {
  Sketch sketch(bytes.size() / sizeof(Centroid));
  std::ranges::copy(bytes, reinterpret_cast<char*>(sketch.data()));
  return sketch;
}

class Quantiles final : public Accumulator {
 public:
  explicit Quantiles(Pool* pool) : pool_(pool) {}

  Status Add(std::span<const Column> inputs, const Grouping& grouping) override {
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr array, Flatten(inputs[0], pool_));
    const auto* values = array->GetValues<double>(1);
    const Validity valid(*array);
    sketches_.resize(grouping.groups);
    for (std::int64_t row = 0; row < grouping.rows; ++row) {
      if (valid[row] && !std::isnan(values[row]))
        Insert(sketches_[grouping[row]], {values[row], 1});
    }
    return absl::OkStatus();
  }

  Status Merge(std::span<const Column> states, const Grouping& grouping) override {
    const Strings sketches(*states[0].data());
    sketches_.resize(grouping.groups);
    for (std::int64_t row = 0; row < grouping.rows; ++row) {
      for (const Centroid& centroid : Decode(sketches[row]))
        Insert(sketches_[grouping[row]], centroid);
    }
    return absl::OkStatus();
  }

  StatusOr<std::vector<Column>> Export(std::int64_t first, std::int64_t count) override {
    sketches_.resize(std::max(std::ssize(sketches_), first + count));
    StringsBuilder builder(pool_);
    for (const Sketch& sketch : std::span(sketches_).subspan(first, count)) {
      builder.Append(
          {reinterpret_cast<const char*>(sketch.data()), sketch.size() * sizeof(Centroid)});
    }
    BufferPtr validity =
        MakeBitmap(count, pool_, [&](std::int64_t i) { return !sketches_[first + i].empty(); });
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr states,
                            std::move(builder).Finish(arrow::binary(), std::move(validity)));
    return std::vector<Column>{std::move(states)};
  }

  std::int64_t bytes() const override {
    return static_cast<std::int64_t>(2 * sketches_.capacity() * sizeof(Sketch) +
                                     capacity_ * sizeof(Centroid));
  }

 private:
  void Insert(Sketch& sketch, const Centroid& centroid) {
    if (sketch.size() == kMaxCentroids) Compress(sketch);
    capacity_ -= sketch.capacity();
    sketch.push_back(centroid);
    capacity_ += sketch.capacity();
  }

  Pool* pool_;
  std::vector<Sketch> sketches_;
  std::size_t capacity_ = 0;
};

}  // namespace

std::unique_ptr<Accumulator> MakeQuantileAccumulator(Pool* pool) {
  return std::make_unique<Quantiles>(pool);
}

// Interpolates between the centroids' middles, which is exact while each holds one value.
double QuantileOfSketch(std::string_view bytes, double fraction) {
  Sketch sketch = Decode(bytes);
  SortByMean(sketch);
  const double rank = fraction * (TotalWeight(sketch) - 1) + 0.5;
  double middle = sketch[0].weight / 2;
  for (std::size_t i = 0; i + 1 < sketch.size(); ++i) {
    const double gap = (sketch[i].weight + sketch[i + 1].weight) / 2;
    if (rank <= middle || (rank < middle + gap && sketch[i].mean == sketch[i + 1].mean))
      return sketch[i].mean;
    if (const double share = (rank - middle) / gap; share < 1)
      return (1 - share) * sketch[i].mean + share * sketch[i + 1].mean;
    middle += gap;
  }
  return sketch.back().mean;
}

}  // namespace tandem::acero_lite
