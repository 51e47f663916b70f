#include "tandem/acero_lite/compute/join_table.h"

#include <algorithm>
#include <bit>

#include "tandem/acero_lite/data/simd.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kPartRows = 65'536;
// The bitmap may have this many bits per row, or be this large for all but the smallest tables.
constexpr std::uint64_t kBitsPerRow = 128;
constexpr std::uint64_t kCheapBits = std::uint64_t{1} << 23;
constexpr std::uint64_t kCheapBitsPerRow = 8192;

bool AreWords(const Batch& batch, std::size_t key_count) {
  return key_count == 1 && WordBytes(*batch.columns[0].type()) != 0;
}

}  // namespace

JoinTable::JoinTable(std::vector<Batch> batches, std::size_t key_count, const HashOptions& options)
    : batches_(std::move(batches)),
      key_count_(key_count),
      options_(options),
      keys_are_words_(AreWords(batches_[0], key_count)),
      key_bytes_(keys_are_words_ ? 0 : batches_.size()),
      rows_(options.pool, TotalRows(batches_) + 1),
      words_(options.pool, rows_.size()),
      next_(options.pool, rows_.size()),
      marks_(options.pool, rows_.size(), false),
      bits_(options.pool),
      ranks_(options.pool),
      heads_(options.pool) {
  Entry entry = 1;
  for (std::uint32_t batch = 0; batch < batches_.size(); ++batch) {
    first_entries_.push_back(entry);
    if (parts_.empty() || entry - first_entries_[parts_.back().first_batch] >= kPartRows)
      parts_.push_back({batch, batch});
    ++parts_.back().end_batch;
    entry += batches_[batch].rows;
  }
}

Status JoinTable::Build() {
  for (std::int64_t part = 0; part < parts(); ++part) TANDEM_RETURN_IF_ERROR(Load(part));
  TANDEM_RETURN_IF_ERROR(Index());
  for (std::int64_t part = 0; part < parts(); ++part) Link(part);
  return absl::OkStatus();
}

template <class Visit>
void JoinTable::ForEachKeyedRow(std::uint32_t batch, Visit visit) const {
  std::vector<Validity> nullable;
  for (const Column& key : std::span(batches_[batch].columns).first(key_count_)) {
    if (key.type()->id() == arrow::Type::NA) return;
    if (!key.validity().all()) nullable.push_back(key.validity());
  }
  const Entry first = first_entries_[batch];
  const auto rows = static_cast<std::uint32_t>(batches_[batch].rows);
  if (nullable.empty()) {
    for (std::uint32_t row = 0; row < rows; ++row) visit(row, first + row);
    return;
  }
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (std::ranges::all_of(nullable, [=](const Validity& valid) { return valid[row]; }))
      visit(row, first + row);
  }
}

Status JoinTable::Load(std::int64_t index) {
  Part& part = parts_[index];
  for (std::uint32_t batch = part.first_batch; batch < part.end_batch; ++batch) {
    const Batch& rows = batches_[batch];
    const Entry first = first_entries_[batch];
    for (std::uint32_t row = 0; row < rows.rows; ++row) rows_[first + row] = {row, batch};
    if (!keys_are_words_) {
      EqualityKeys& keys = key_bytes_[batch].emplace(options_.pool, options_.collide);
      TANDEM_RETURN_IF_ERROR(keys.Load(std::span(rows.columns).first(key_count_), rows.rows));
      keys.Hash(words_.data() + first);
      continue;
    }
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr key, Flatten(rows.columns[0], options_.pool));
    ToWords(*key, words_.data() + first);
    std::uint64_t low = part.low;
    std::uint64_t high = part.high;
    ForEachKeyedRow(batch, [&, words = words_.data()](std::uint32_t, Entry entry) {
      low = std::min(low, words[entry]);
      high = std::max(high, words[entry]);
    });
    part.low = low;
    part.high = high;
  }
  return absl::OkStatus();
}

Status JoinTable::Index() {
  TANDEM_ASSIGN_OR_RETURN(gatherer_, Gatherer::Make(batches_, options_.pool));
  for (const Part& part : parts_) {
    low_ = std::min(low_, part.low);
    high_ = std::max(high_, part.high);
  }
  const auto count = static_cast<std::uint64_t>(rows());
  if (low_ <= high_ &&
      high_ - low_ <
          std::max(kBitsPerRow * count, std::min(kCheapBits, kCheapBitsPerRow * count)) &&
      !options_.collide) {
    IndexByRank();
  } else {
    const std::uint64_t buckets = std::min(std::bit_ceil(2 * count + 2), std::uint64_t{kMaxRows});
    shift_ = 64 - std::countr_zero(buckets);
    heads_.resize(static_cast<std::int64_t>(buckets) + 1, 0);
  }
  return absl::OkStatus();
}

void JoinTable::IndexByRank() {
  bits_.resize(static_cast<std::int64_t>((high_ - low_) / 64) + 1, 0);
  for (std::uint32_t batch = 0; batch < batches_.size(); ++batch) {
    ForEachKeyedRow(batch, [bits = bits_.data(), words = words_.data(), low = low_](std::uint32_t,
                                                                                    Entry entry) {
      const std::uint64_t value = words[entry] - low;
      bits[value / 64] |= std::uint64_t{1} << (value % 64);
    });
  }
  ranks_.resize(bits_.size());
  std::uint32_t keys = 0;
  for (std::int64_t i = 0; i < bits_.size(); ++i)
    ranks_[i] = std::exchange(keys, keys + std::popcount(bits_[i]));
  heads_.resize(std::int64_t{keys} + 1, 0);
}

void JoinTable::Bucket(const std::uint64_t* words, std::int64_t count,
                       std::uint32_t* buckets) const {
  if (!bits_.empty())
    return simd::RankKeys({bits_.data(), ranks_.data(), low_, high_ - low_ + 1}, words, count,
                          buckets);
  const EqualityKeys hasher(options_.pool, options_.collide);
  for (std::int64_t i = 0; i < count; ++i)
    buckets[i] = 1 + ((keys_are_words_ ? hasher.HashWord(words[i]) : words[i]) >> shift_);
}

void JoinTable::Link(std::int64_t part) {
  for (std::uint32_t batch = parts_[part].first_batch; batch < parts_[part].end_batch; ++batch) {
    PodVector<std::uint32_t> buckets(options_.pool, batches_[batch].rows + kPrefetchRows, 0);
    Bucket(words_.data() + first_entries_[batch], batches_[batch].rows, buckets.data());
    ForEachKeyedRow(batch, [&, heads = heads_.data()](std::uint32_t row, Entry entry) {
      __builtin_prefetch(heads + buckets[row + kPrefetchRows], /*rw=*/1);
      next_[entry] =
          std::atomic_ref(heads[buckets[row]]).exchange(entry, std::memory_order_relaxed);
    });
  }
}

PodVector<RowRef> JoinTable::RowsOf(std::span<const Entry> entries) const {
  PodVector<RowRef> rows(options_.pool, std::ssize(entries));
  std::ranges::transform(entries, rows.begin(),
                         [all = rows_.data()](Entry entry) { return all[entry]; });
  return rows;
}

ArrayPtr JoinTable::KeyRange() const {
  if (low_ > high_) return nullptr;
  return FromWords(batches_[0].columns[0].type(), std::array{low_, high_}, nullptr, options_.pool);
}

Status JoinTable::FindCandidates(std::span<const Column> keys, std::int64_t rows,
                                 EqualityKeys& loaded, PodVector<std::uint64_t>& hashes,
                                 Entry* heads) const {
  TANDEM_RETURN_IF_ERROR(loaded.Load(keys, rows));
  if (!keys_are_words_) loaded.Hash(hashes.Extend(rows));
  Bucket(keys_are_words_ ? loaded.words() : hashes.data(), rows, heads);
  const Entry* const all = heads_.data();
  const Validity valid = loaded.validity();
  for (std::int64_t row = 0; row < rows; ++row) heads[row] = all[valid[row] ? heads[row] : 0];
  return absl::OkStatus();
}

void JoinTable::Mark(std::span<const Entry> entries) {
  for (const Entry entry : entries) {
    if (!IsMarked(entry)) std::atomic_ref(marks_[entry]).store(true, std::memory_order_relaxed);
  }
}

JoinProbe::JoinProbe(const JoinTable& table, Wanted wanted)
    : table_(table),
      wanted_(wanted),
      keys_(table.options_.pool, table.options_.collide),
      hashes_(table.options_.pool),
      heads_(table.options_.pool) {}

Status JoinProbe::Start(std::span<const Column> keys, std::int64_t rows) {
  return table_.FindCandidates(keys, rows, keys_, hashes_, heads_.Extend(rows));
}

template <class Equal>
std::int64_t JoinProbe::Walk(std::int64_t max_pairs, std::int32_t* rows, JoinTable::Entry* entries,
                             Equal equal) {
  const JoinTable::Entry* const next = table_.next_.data();
  JoinTable::Entry* const heads = heads_.data();
  const std::int64_t count = heads_.size();
  std::int64_t pairs = 0;
  for (std::int64_t row = row_; row < count; ++row) {
    if (row + kPrefetchRows < count) {
      __builtin_prefetch(next + heads[row + kPrefetchRows]);
      if (table_.bits_.empty())
        __builtin_prefetch(table_.words_.data() + heads[row + kPrefetchRows]);
    }
    bool matched = std::exchange(mid_chain_, false);
    for (JoinTable::Entry entry = heads[row]; entry != 0; entry = next[entry]) {
      if (!equal(row, entry)) continue;
      // Whoever marked the first of a key's entries goes on to mark the rest.
      if (wanted_ == Wanted::kUnmarked && !matched && table_.IsMarked(entry)) break;
      if (pairs == max_pairs) {
        row_ = row;
        heads[row] = entry;
        mid_chain_ = matched;
        return pairs;
      }
      rows[pairs] = static_cast<std::int32_t>(row);
      entries[pairs++] = entry;
      matched = true;
      if (wanted_ == Wanted::kFirst) break;
    }
  }
  row_ = count;
  return pairs;
}

// In separate passes, so that the cache misses of different pairs overlap.
std::int64_t JoinProbe::KeepEqualKeys(std::int64_t pairs, std::int32_t* rows,
                                      JoinTable::Entry* entries) const {
  const PodVector<RowRef> places = table_.RowsOf(std::span(entries, pairs));
  PodVector<std::string_view> keys(table_.options_.pool, pairs);
  std::ranges::transform(places, keys.begin(), [this](RowRef place) { return KeyOf(place); });
  std::int64_t kept = 0;
  for (std::int64_t i = 0; i < pairs; ++i) {
    if (i + kPrefetchRows < pairs) __builtin_prefetch(keys[i + kPrefetchRows].data());
    rows[kept] = rows[i];
    entries[kept] = entries[i];
    kept += static_cast<int>(keys[i] == keys_.bytes(rows[i]));
  }
  return kept;
}

void JoinProbe::Next(std::int64_t max_pairs, PodVector<std::int32_t>& rows,
                     PodVector<JoinTable::Entry>& entries) {
  rows.resize(max_pairs + 1);
  entries.resize(max_pairs + 1);
  const std::uint64_t* const words = table_.words_.data();
  const auto walk = [&](auto equal) { return Walk(max_pairs, rows.data(), entries.data(), equal); };
  std::int64_t pairs = 0;
  if (!table_.bits_.empty() &&
      (table_.heads_.size() == table_.rows_.size() || wanted_ == Wanted::kFirst)) {
    // At most one match each, and every candidate is one: no chains, and so no branches.
    for (const std::int64_t end = std::min(heads_.size(), row_ + max_pairs); row_ < end; ++row_) {
      rows[pairs] = static_cast<std::int32_t>(row_);
      entries[pairs] = heads_[row_];
      pairs += static_cast<int>(heads_[row_] != 0);
    }
  } else if (!table_.bits_.empty()) {
    pairs = walk([](std::int64_t, JoinTable::Entry) { return true; });
  } else if (table_.keys_are_words_) {
    pairs = walk([words, own = keys_.words()](std::int64_t row, JoinTable::Entry entry) {
      return words[entry] == own[row];
    });
  } else if (wanted_ == Wanted::kAll) {
    pairs = walk(
        [&](std::int64_t row, JoinTable::Entry entry) { return words[entry] == hashes_[row]; });
    pairs = KeepEqualKeys(pairs, rows.data(), entries.data());
  } else {
    pairs = walk([&](std::int64_t row, JoinTable::Entry entry) {
      return words[entry] == hashes_[row] && KeyOf(table_.rows_[entry]) == keys_.bytes(row);
    });
  }
  rows.resize(pairs);
  entries.resize(pairs);
}

}  // namespace tandem::acero_lite
