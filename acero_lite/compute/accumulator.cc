// The accumulators whose states are a few numbers per group.

#include "tandem/acero_lite/compute/accumulator.h"

#include <array>
#include <cstring>

#include "tandem/acero_lite/data/gather.h"

namespace tandem::acero_lite {
namespace {

using Kind = AggregateSpec::Kind;

// `totals[group] += value(row)` for every row.
template <class Total, class Value>
void AddUp(const Grouping& grouping, Total* totals, Value value) {
  // With few groups, neighbouring rows would queue up on the same total, so each has several.
  constexpr int kWays = 4;
  constexpr int kFewGroups = 64;
  const std::uint32_t* const ids = grouping.ids;
  std::int64_t row = 0;
  const auto add_in_ways = [&](auto& partial, auto group_of) {
    for (; row + kWays <= grouping.rows; row += kWays) {
#pragma GCC unroll 4
      for (int way = 0; way < kWays; ++way) partial[way][group_of(row + way)] += value(row + way);
    }
    for (std::int64_t group = 0; group < grouping.groups; ++group) {
      for (int way = 0; way < kWays; ++way) totals[group] += partial[way][group];
    }
  };
  if (grouping.groups == 1) {
    std::array<std::array<Total, 1>, kWays> partial{};
    add_in_ways(partial, [](std::int64_t) { return 0; });
  } else if (grouping.groups <= kFewGroups) {
    std::array<std::array<Total, kFewGroups>, kWays> partial{};
    add_in_ways(partial, [ids](std::int64_t at) { return ids[at]; });
  }
  for (const std::int64_t rows = grouping.rows; row < rows; ++row)
    totals[grouping[row]] += value(row);
}

// Which groups have had a value. Until the first null, that is all of them, and costs nothing.
class Presence {
 public:
  explicit Presence(Pool* pool) : pool_(pool), present_(pool) {}

  // Returns the rows that have a value, or nothing if all do.
  std::optional<PodVector<std::int32_t>> Note(const arrow::ArrayData& values,
                                              const Grouping& grouping) {
    const bool all = Validity(values).all();
    if (present_.empty() && all) {
      all_below_ = grouping.groups;
      return std::nullopt;
    }
    if (present_.empty()) present_.resize(all_below_, true);
    present_.resize(grouping.groups, false);
    bool* const present = present_.data();
    if (all) {
      for (std::int64_t row = 0; row < grouping.rows; ++row) present[grouping[row]] = true;
      return std::nullopt;
    }
    PodVector<std::int32_t> rows = ValidRows(values, pool_);
    for (const std::int32_t row : rows) present[grouping[row]] = true;
    return rows;
  }

  BufferPtr Export(std::int64_t first, std::int64_t count) const {
    if (present_.empty() && first + count <= all_below_) return nullptr;
    return MakeBitmap(count, pool_, [&](std::int64_t i) {
      return first + i < present_.size() && present_[first + i];
    });
  }

  std::int64_t bytes() const { return present_.capacity_bytes(); }

 private:
  Pool* pool_;
  std::int64_t all_below_ = 0;
  PodVector<bool> present_;
};

// Grows `values` to cover the range, for the one group that exists without any row.
template <class T>
PodVector<T> CopyRange(PodVector<T>& values, std::int64_t first, std::int64_t count, Pool* pool) {
  if (values.size() < first + count) values.resize(first + count, T{});
  PodVector<T> copy(pool);
  copy.Append(std::span(values).subspan(first, count));
  return copy;
}

class Counts final : public Accumulator {
 public:
  explicit Counts(Pool* pool) : pool_(pool), counts_(pool) {}

  Status Add(std::span<const Column> inputs, const Grouping& grouping) override {
    counts_.resize(grouping.groups, 0);
    if (const Validity valid = inputs.empty() ? Validity() : inputs[0].validity(); !valid.all()) {
      AddUp(grouping, counts_.data(),
            [valid](std::int64_t row) { return static_cast<int>(valid[row]); });
    } else if (grouping.groups == 1) {
      counts_[0] += grouping.rows;
    } else {
      AddUp(grouping, counts_.data(), [](std::int64_t) { return 1; });
    }
    return absl::OkStatus();
  }

  Status Merge(std::span<const Column> states, const Grouping& grouping) override {
    counts_.resize(grouping.groups, 0);
    AddUp(grouping, counts_.data(),
          [counts = states[0].data()->GetValues<std::int64_t>(1)](std::int64_t row) {
            return counts[row];
          });
    return absl::OkStatus();
  }

  StatusOr<std::vector<Column>> Export(std::int64_t first, std::int64_t count) override {
    return std::vector<Column>{MakeFlat(arrow::int64(), CopyRange(counts_, first, count, pool_))};
  }

  std::int64_t bytes() const override { return counts_.capacity_bytes(); }

 private:
  Pool* pool_;
  PodVector<std::int64_t> counts_;
};

// Integers and decimals add up in 128 bits, so only the final result can be too large for its type.
template <class Total>
class Sums final : public Accumulator {
 public:
  Sums(TypePtr state_type, Pool* pool)
      : state_type_(std::move(state_type)), pool_(pool), totals_(pool), presence_(pool) {}

  Status Add(std::span<const Column> inputs, const Grouping& grouping) override {
    totals_.resize(grouping.groups, 0);
    const std::optional<PodVector<std::int32_t>> valid =
        presence_.Note(*inputs[0].data(), grouping);
    if (!valid) return AddValid(inputs[0], grouping);
    TANDEM_ASSIGN_OR_RETURN(const Column values, Take(WithoutValidity(inputs[0]), *valid, pool_));
    PodVector<std::uint32_t> ids(pool_, grouping.ids == nullptr ? 0 : valid->size());
    for (std::int64_t i = 0; i < ids.size(); ++i) ids[i] = grouping.ids[(*valid)[i]];
    return AddValid(
        values, {grouping.ids == nullptr ? nullptr : ids.data(), values.rows(), grouping.groups});
  }

  StatusOr<std::vector<Column>> Export(std::int64_t first, std::int64_t count) override {
    PodVector<Total> totals = CopyRange(totals_, first, count, pool_);
    if constexpr (std::is_same_v<Total, Int128>) {
      const Int128 limit = PowerOfTen(kMaxDecimalDigits);
      if (std::ranges::any_of(totals,
                              [=](Int128 total) { return total >= limit || total <= -limit; }))
        return Overflow();
    }
    return std::vector<Column>{
        MakeFlat(state_type_, std::move(totals), presence_.Export(first, count))};
  }

  std::int64_t bytes() const override { return totals_.capacity_bytes() + presence_.bytes(); }

 private:
  static Status Overflow() {
    return absl::OutOfRangeError("overflow: a sum has more than 38 digits");
  }

  Status AddValid(const Column& column, const Grouping& grouping) {
    if constexpr (std::is_same_v<Total, double>) {
      AddValues<double>(column, grouping);
    } else if (!IsDecimal(*column.type())) {
      AddValues<std::int64_t>(column, grouping);
    } else if (DigitsOf(*column.type()) <= 18) {
      AddValues<Int128>(column, grouping);
    } else {
      return AddWide(column, grouping);
    }
    return absl::OkStatus();
  }

  // Calls `use(value)` with a function from row to value.
  template <class In, class Use>
  static void WithValues(const Column& column, Use use) {
    const arrow::ArrayData& values =
        column.coded() ? *column.dictionary()->values() : *column.data();
    const auto load = [bytes = values.GetValues<char>(
                           1, values.offset * static_cast<int>(sizeof(In)))](std::int64_t index) {
      In value;
      std::memcpy(&value, bytes + index * sizeof(In), sizeof(In));
      return value;
    };
    const std::int32_t* const codes = column.coded() ? column.codes() : nullptr;
    if (codes != nullptr) return use([=](std::int64_t row) { return load(codes[row]); });
    use(load);
  }

  template <class In>
  void AddValues(const Column& column, const Grouping& grouping) {
    WithValues<In>(column, [&](auto value) { AddUp(grouping, totals_.data(), value); });
  }

  Status AddWide(const Column& column, const Grouping& grouping) {
    bool overflowed = false;
    WithValues<Int128>(column, [&, totals = totals_.data()](auto value) {
      for (std::int64_t row = 0, rows = grouping.rows; row < rows; ++row) {
        Total& total = totals[grouping[row]];
        overflowed |= __builtin_add_overflow(total, value(row), &total);
      }
    });
    return overflowed ? Overflow() : absl::OkStatus();
  }

  TypePtr state_type_;
  Pool* pool_;
  PodVector<Total> totals_;
  Presence presence_;
};

// The minimum or maximum of a type that fits a word.
class ExtremeWords final : public Accumulator {
 public:
  ExtremeWords(TypePtr type, bool largest, Pool* pool)
      : type_(std::move(type)),
        flip_(largest ? 0 : ~std::uint64_t{0}),
        pool_(pool),
        best_(pool),
        presence_(pool) {}

  Status Add(std::span<const Column> inputs, const Grouping& grouping) override {
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr values, Flatten(inputs[0], pool_));
    PodVector<std::uint64_t> words(pool_, grouping.rows);
    ToWords(*values, words.data());
    const Validity valid(*values);
    best_.resize(grouping.groups, 0);
    presence_.Note(*values, grouping);
    for (std::int64_t row = 0; row < grouping.rows; ++row) {
      std::uint64_t& best = best_[grouping[row]];
      if ((words[row] ^ flip_) > best && valid[row]) best = words[row] ^ flip_;
    }
    return absl::OkStatus();
  }

  StatusOr<std::vector<Column>> Export(std::int64_t first, std::int64_t count) override {
    PodVector<std::uint64_t> words = CopyRange(best_, first, count, pool_);
    for (std::uint64_t& word : words) word ^= flip_;
    return std::vector<Column>{FromWords(type_, words, presence_.Export(first, count), pool_)};
  }

  std::int64_t bytes() const override { return best_.capacity_bytes() + presence_.bytes(); }

 private:
  TypePtr type_;
  std::uint64_t flip_;  // Makes the wanted word the largest.
  Pool* pool_;
  PodVector<std::uint64_t> best_;
  Presence presence_;
};

// Updated as Welford, and merged as Chan, Golub and LeVeque, describe: no large sums that cancel.
class Moments final : public Accumulator {
 public:
  explicit Moments(Pool* pool) : pool_(pool), states_(pool) {}

  Status Add(std::span<const Column> inputs, const Grouping& grouping) override {
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr array, Flatten(inputs[0], pool_));
    const auto* values = array->GetValues<double>(1);
    const Validity valid(*array);
    states_.resize(grouping.groups, {});
    for (std::int64_t row = 0; row < grouping.rows; ++row) {
      if (valid[row]) Combine(states_[grouping[row]], {1, values[row], 0});
    }
    return absl::OkStatus();
  }

  Status Merge(std::span<const Column> states, const Grouping& grouping) override {
    states_.resize(grouping.groups, {});
    for (std::int64_t row = 0; row < grouping.rows; ++row) {
      const auto part = [&](int index) { return states[index].data()->GetValues<double>(1)[row]; };
      if (part(0) > 0) Combine(states_[grouping[row]], {part(0), part(1), part(2)});
    }
    return absl::OkStatus();
  }

  StatusOr<std::vector<Column>> Export(std::int64_t first, std::int64_t count) override {
    const PodVector<State> states = CopyRange(states_, first, count, pool_);
    std::vector<Column> columns;
    for (double State::* part : {&State::count, &State::mean, &State::squares}) {
      PodVector<double> values(pool_, count);
      std::ranges::transform(states, values.begin(), part);
      columns.emplace_back(MakeFlat(arrow::float64(), std::move(values)));
    }
    return columns;
  }

  std::int64_t bytes() const override { return states_.capacity_bytes(); }

 private:
  struct State {
    double count;
    double mean;
    double squares;
  };

  static void Combine(State& state, const State& more) {
    const double gap = more.mean - state.mean;
    const double shift = gap * (more.count / (state.count + more.count));
    state = {state.count + more.count, state.mean + shift,
             state.squares + more.squares + gap * (shift * state.count)};
  }

  Pool* pool_;
  PodVector<State> states_;
};

}  // namespace

std::vector<TypePtr> AggregateSpec::StateTypes() const {
  switch (kind) {
    case Kind::kCount:
      return {arrow::int64()};
    case Kind::kSum:
      if (input_types[0]->id() == arrow::Type::DOUBLE) return input_types;
      return {arrow::decimal128(kMaxDecimalDigits, ScaleOf(*input_types[0]))};
    case Kind::kBestRow:
      return input_types;
    case Kind::kMoments:
      return {arrow::float64(), arrow::float64(), arrow::float64()};
    default:
      return {arrow::binary()};
  }
}

std::unique_ptr<Accumulator> MakeAccumulator(const AggregateSpec& spec, Pool* pool) {
  const TypePtr state = spec.StateTypes()[0];
  switch (spec.kind) {
    case Kind::kCount:
      return std::make_unique<Counts>(pool);
    case Kind::kSum:
      if (IsDecimal(*state)) return std::make_unique<Sums<Int128>>(state, pool);
      return std::make_unique<Sums<double>>(state, pool);
    case Kind::kBestRow:
      if (spec.inputs.size() == 1 && spec.order.size() == 1 && !spec.order[0].nulls_first &&
          WordBytes(*state) != 0) {
        return std::make_unique<ExtremeWords>(state, spec.order[0].descending, pool);
      }
      return MakeBestRowAccumulator(spec, pool);
    case Kind::kMoments:
      return std::make_unique<Moments>(pool);
    default:
      return MakeQuantileAccumulator(pool);
  }
}

}  // namespace tandem::acero_lite
