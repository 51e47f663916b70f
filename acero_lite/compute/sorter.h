// A stable sort of rows that are all in memory, in steps that can each run in parallel.
//
// Rows are dealt into buckets by a sample of their keys, so that each bucket can be sorted and
// emitted by itself, with no merge. Within one, rows are sorted by the first eight bytes of their
// key, and ties by the next eight.
//
//   Encode(i) for every stripe;  ChooseBuckets();  Deal(i) for every stripe;  SortBucket(i)...
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/acero_lite/data/gatherer.h"
#include "tandem/acero_lite/data/keys.h"

namespace tandem::acero_lite {

struct SortKeys {
  std::vector<int> columns;
  std::vector<KeyOrder> orders;
};

class Sorter {
 public:
  // About what sorting needs per row, beside the row.
  static constexpr std::int64_t kExtraRowBytes = 32;

  // `batches` are in input order, and must outlive the sorter.
  Sorter(std::span<const Batch> batches, SortKeys keys, Pool* pool);

  // All the steps on this thread.
  static StatusOr<PodVector<RowRef>> SortAll(std::span<const Batch> batches, const SortKeys& keys,
                                             Pool* pool);

  std::int64_t stripes() const { return std::ssize(stripes_); }
  Status Encode(std::int64_t stripe);
  void ChooseBuckets();
  void Deal(std::int64_t stripe);

  std::int64_t buckets() const { return std::ssize(splitters_) + 1; }
  PodVector<RowRef> SortBucket(std::int64_t bucket) const;

 private:
  // As one 128-bit integer, it orders by word and then by place in the input.
  struct alignas(16) Entry {
    RowRef row;
    std::uint64_t word;
  };

  // Consecutive batches, and their entries by bucket.
  struct Stripe {
    std::uint32_t first_batch;
    std::uint32_t end_batch;
    PodVector<Entry> entries;
    std::vector<std::int64_t> bucket_ends;
  };

  std::string_view KeyOf(RowRef row) const { return encoded_[row.batch][row.row]; }
  Entry EntryOf(RowRef row, std::size_t depth = 0) const;
  bool Less(const Entry& a, const Entry& b, std::size_t depth = 0) const;
  std::uint32_t BucketOf(const Entry& entry) const;
  void SortEntries(std::span<Entry> entries) const;

  std::span<const Batch> batches_;
  SortKeys keys_;
  Pool* pool_;
  std::vector<KeyBytes> encoded_;  // By batch.
  std::vector<Stripe> stripes_;
  std::vector<Entry> splitters_;
  std::vector<std::uint64_t> splitter_words_;  // Padded to one less than a power of two.
  bool word_is_key_ = false;
};

}  // namespace tandem::acero_lite
