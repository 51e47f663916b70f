#include "tandem/acero_lite/compute/sorter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>

#include "hwy/contrib/sort/vqsort.h"

namespace tandem::acero_lite {
namespace {

// A bucket's entries fit a core's own cache. See `sort` in //bench:queries.
constexpr std::int64_t kBucketRows = 24'576;
constexpr std::int64_t kMaxBuckets = 1024;
constexpr std::int64_t kSamplesPerBucket = 16;
constexpr std::int64_t kStripeRows = 262'144;
// Fewer tied entries than this are compared key against key.
constexpr std::size_t kFewEntries = 12;

}  // namespace

Sorter::Sorter(std::span<const Batch> batches, SortKeys keys, Pool* pool)
    : batches_(batches), keys_(std::move(keys)), pool_(pool) {
  for (std::size_t i = 0; i < keys_.columns.size(); ++i) {
    keys_.orders[i].nullable = std::ranges::any_of(batches, [&](const Batch& batch) {
      return !batch.columns[keys_.columns[i]].validity().all();
    });
  }
  std::int64_t stripe_rows = kStripeRows;
  for (std::uint32_t batch = 0; batch < batches.size(); ++batch) {
    encoded_.emplace_back(pool);
    if (stripe_rows >= kStripeRows) {
      stripes_.push_back({batch, batch, PodVector<Entry>(pool)});
      stripe_rows = 0;
    }
    stripe_rows += batches[batch].rows;
    ++stripes_.back().end_batch;
  }
}

StatusOr<PodVector<RowRef>> Sorter::SortAll(std::span<const Batch> batches, const SortKeys& keys,
                                            Pool* pool) {
  Sorter sorter(batches, keys, pool);
  for (std::int64_t i = 0; i < sorter.stripes(); ++i) TANDEM_RETURN_IF_ERROR(sorter.Encode(i));
  sorter.ChooseBuckets();
  for (std::int64_t i = 0; i < sorter.stripes(); ++i) sorter.Deal(i);
  PodVector<RowRef> sorted(pool);
  sorted.reserve(TotalRows(batches));
  for (std::int64_t i = 0; i < sorter.buckets(); ++i) sorted.Append(sorter.SortBucket(i));
  return sorted;
}

Status Sorter::Encode(std::int64_t stripe) {
  for (std::uint32_t i = stripes_[stripe].first_batch; i < stripes_[stripe].end_batch; ++i) {
    TANDEM_RETURN_IF_ERROR(
        encoded_[i].Encode(batches_[i].Pick(keys_.columns), keys_.orders, batches_[i].rows));
  }
  return absl::OkStatus();
}

// The word is the key's eight bytes from `depth`, padded with zeros.
inline Sorter::Entry Sorter::EntryOf(RowRef row, std::size_t depth) const {
  const std::string_view key = KeyOf(row);
  std::uint64_t word = 0;
  std::memcpy(&word, key.data() + depth, sizeof(word));  // Within the slack, at worst.
  word = __builtin_bswap64(word);
  const std::size_t length = key.size() - depth;
  return {row, length >= 8 ? word : word & ~(~std::uint64_t{0} >> (8 * length))};
}

inline bool Sorter::Less(const Entry& a, const Entry& b, std::size_t depth) const {
  if (a.word != b.word) return a.word < b.word;
  const int order =
      word_is_key_ ? 0 : KeyOf(a.row).substr(depth).compare(KeyOf(b.row).substr(depth));
  return order != 0 ? order < 0
                    : std::bit_cast<std::uint64_t>(a.row) < std::bit_cast<std::uint64_t>(b.row);
}

void Sorter::ChooseBuckets() {
  word_is_key_ = std::ranges::all_of(encoded_, &KeyBytes::fits_word);
  const std::int64_t rows = TotalRows(batches_);
  const std::int64_t buckets = std::min(rows / kBucketRows, kMaxBuckets);
  if (buckets < 2) return;
  std::vector<Entry> sample;
  std::minstd_rand
      jitter;  // NOLINT(bugprone-random-generator-seed): it need only avoid the input's rhythm.
  const std::int64_t stride = rows / (buckets * kSamplesPerBucket);
  std::int64_t next = 0;
  for (std::uint32_t batch = 0; batch < batches_.size(); next -= batches_[batch++].rows) {
    for (; next < batches_[batch].rows;
         next += stride / 2 + 1 + static_cast<std::int64_t>(jitter()) % stride) {
      sample.push_back(EntryOf({static_cast<std::uint32_t>(next), batch}));
    }
  }
  std::ranges::sort(sample, [this](const Entry& a, const Entry& b) { return Less(a, b); });
  for (std::int64_t i = 1; i < buckets; ++i)
    splitter_words_.push_back(splitters_.emplace_back(sample[i * sample.size() / buckets]).word);
  splitter_words_.resize(std::bit_ceil(splitters_.size() + 1), ~std::uint64_t{0});
}

inline std::uint32_t Sorter::BucketOf(const Entry& entry) const {
  const std::uint64_t* const words = splitter_words_.data();
  std::size_t below = 0;
  for (std::size_t step = splitter_words_.size() / 2; step > 0; step /= 2)
    below += words[below + step - 1] < entry.word ? step : 0;
  if (below == splitters_.size() || words[below] != entry.word) return below;
  return std::partition_point(splitters_.begin() + static_cast<std::ptrdiff_t>(below),
                              splitters_.end(),
                              [&](const Entry& splitter) { return Less(splitter, entry); }) -
         splitters_.begin();
}

void Sorter::Deal(std::int64_t index) {
  Stripe& stripe = stripes_[index];
  const auto for_each_entry = [&](auto visit) {
    for (std::uint32_t batch = stripe.first_batch; batch < stripe.end_batch; ++batch) {
      for (std::uint32_t row = 0, rows = batches_[batch].rows; row < rows; ++row)
        visit(EntryOf({row, batch}));
    }
  };
  stripe.entries.resize(
      TotalRows(batches_.subspan(stripe.first_batch, stripe.end_batch - stripe.first_batch)));
  PodVector<std::uint16_t> bucket_of(pool_, stripe.entries.size());
  std::vector<std::int64_t>& cursors = stripe.bucket_ends;
  cursors.resize(buckets());
  std::uint16_t* bucket = bucket_of.data();
  for_each_entry([&](const Entry& entry) { ++cursors[*bucket++ = BucketOf(entry)]; });
  std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), std::int64_t{0});
  bucket = bucket_of.data();
  for_each_entry([&](const Entry& entry) { stripe.entries[cursors[*bucket++]++] = entry; });
  for (std::uint32_t batch = stripe.first_batch; word_is_key_ && batch < stripe.end_batch; ++batch)
    encoded_[batch] = KeyBytes(pool_);
}

void Sorter::SortEntries(std::span<Entry> entries) const {
  struct Tie {
    std::span<Entry> entries;
    std::size_t depth;  // The bytes that their keys are known to share.
  };
  for (std::vector<Tie> ties = {{entries, 0}}; !ties.empty();) {
    const auto [tied, depth] = ties.back();
    ties.pop_back();
    if (depth > 0) {
      for (Entry& entry : tied) entry = EntryOf(entry.row, depth);
    }
    if (tied.size() < kFewEntries) {
      std::ranges::sort(
          tied, [&, from = depth](const Entry& a, const Entry& b) { return Less(a, b, from); });
      continue;
    }
    const auto by_word = [](const Entry& a, const Entry& b) { return a.word < b.word; };
    if (!std::ranges::is_sorted(tied,
                                by_word)) {  // Rows come in input order, so ties are already right.
      hwy::VQSort(reinterpret_cast<hwy::uint128_t*>(tied.data()), tied.size(),
                  hwy::SortAscending());
    }
    for (std::size_t first = 0, end = 0; !word_is_key_ && first < tied.size(); first = end) {
      while (end < tied.size() && tied[end].word == tied[first].word) ++end;
      // No key is a prefix of another, so if one of these ends here, all do.
      if (end - first > 1 && KeyOf(tied[first].row).size() > depth + 8)
        ties.push_back({tied.subspan(first, end - first), depth + 8});
    }
  }
}

PodVector<RowRef> Sorter::SortBucket(std::int64_t bucket) const {
  const auto share_of = [bucket](const Stripe& stripe) {
    const std::int64_t first = bucket == 0 ? 0 : stripe.bucket_ends[bucket - 1];
    return std::span(stripe.entries).subspan(first, stripe.bucket_ends[bucket] - first);
  };
  PodVector<Entry> entries(pool_);
  entries.reserve(
      std::transform_reduce(stripes_.begin(), stripes_.end(), std::int64_t{0}, std::plus(),
                            [&](const Stripe& stripe) { return std::ssize(share_of(stripe)); }));
  for (const Stripe& stripe : stripes_) entries.Append(share_of(stripe));
  SortEntries(entries);
  PodVector<RowRef> rows(pool_, entries.size());
  std::ranges::transform(entries, rows.begin(), &Entry::row);
  return rows;
}

}  // namespace tandem::acero_lite
