// The build side of a hash join: its rows, chained by key. Rows with a null key match nothing, and
// with no keys at all, every row matches.
//
// Integer keys that lie close together are found by their rank in a bitmap, which is small enough
// to stay in cache and needs no comparing of keys. Others are hashed.
//
//   Load(i) for every part;  Index();  Link(i) for every part;  then probe.
//
// Threading: calls for different parts may run in parallel, and so may probes and marks.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tandem/acero_lite/compute/group_index.h"
#include "tandem/acero_lite/data/gatherer.h"

namespace tandem::acero_lite {

class JoinTable {
 public:
  // An entry is a row's number, counting from 1.
  using Entry = std::uint32_t;

  // About what the table needs per row, beside the row.
  static constexpr std::int64_t kExtraRowBytes = 40;
  static constexpr std::int64_t kMaxRows = std::int64_t{1} << 31;

  // The keys are the first `key_count` columns of `batches`, of which there is at least one.
  JoinTable(std::vector<Batch> batches, std::size_t key_count, const HashOptions& options);

  std::int64_t parts() const { return std::ssize(parts_); }
  Status Load(std::int64_t part);
  Status Index();
  void Link(std::int64_t part);

  // All the steps on this thread.
  Status Build();

  std::int64_t rows() const { return rows_.size() - 1; }
  const std::vector<Batch>& batches() const { return batches_; }
  std::int64_t row_bytes() const { return gatherer_->row_bytes(); }
  PodVector<RowRef> RowsOf(std::span<const Entry> entries) const;
  const Gatherer& gatherer() const { return *gatherer_; }

  // The least and the greatest key, as two rows, if it is one word and some row has one.
  ArrayPtr KeyRange() const;

  // The first entry that each key might match, or zero if it surely matches none.
  Status FindCandidates(std::span<const Column> keys, std::int64_t rows, EqualityKeys& loaded,
                        PodVector<std::uint64_t>& hashes, Entry* heads) const;

  void Mark(std::span<const Entry> entries);
  bool IsMarked(Entry entry) const {
    return std::atomic_ref(const_cast<bool&>(marks_[entry])).load(std::memory_order_relaxed);
  }

  const HashOptions& options() const { return options_; }

 private:
  friend class JoinProbe;

  // Consecutive batches.
  struct Part {
    std::uint32_t first_batch;
    std::uint32_t end_batch;
    std::uint64_t low = ~std::uint64_t{0};
    std::uint64_t high = 0;
  };

  template <class Visit>
  void ForEachKeyedRow(std::uint32_t batch, Visit visit) const;
  void IndexByRank();
  void Bucket(const std::uint64_t* words, std::int64_t count, std::uint32_t* buckets) const;

  std::vector<Batch> batches_;
  const std::size_t key_count_;
  const HashOptions options_;
  const bool keys_are_words_;
  std::vector<Entry> first_entries_;  // By batch.
  std::vector<Part> parts_;
  std::vector<std::optional<EqualityKeys>> key_bytes_;  // By batch, unless the keys are words.
  std::optional<Gatherer> gatherer_;

  // By entry.
  PodVector<RowRef> rows_;
  PodVector<std::uint64_t> words_;  // The key, or else its hash.
  PodVector<Entry> next_;
  PodVector<bool> marks_;

  std::uint64_t low_ = ~std::uint64_t{0};
  std::uint64_t high_ = 0;
  PodVector<std::uint64_t> bits_;  // Empty if the keys are hashed.
  PodVector<std::uint32_t> ranks_;
  int shift_ = 0;
  PodVector<Entry> heads_;  // By bucket. Bucket zero is always empty.
};

// The matches of one probe batch, a bounded number at a time.
class JoinProbe {
 public:
  enum class Wanted {
    kAll,
    kFirst,     // Only whether each probe row has a match.
    kUnmarked,  // Only enough for the caller to mark every entry that has one.
  };

  JoinProbe(const JoinTable& table, Wanted wanted);

  Status Start(std::span<const Column> keys, std::int64_t rows);
  bool done() const { return row_ == heads_.size(); }

  // Replaces the two lists with up to `max_pairs` more pairs, in order of probe row.
  void Next(std::int64_t max_pairs, PodVector<std::int32_t>& rows,
            PodVector<JoinTable::Entry>& entries);

 private:
  template <class Equal>
  std::int64_t Walk(std::int64_t max_pairs, std::int32_t* rows, JoinTable::Entry* entries,
                    Equal equal);
  std::int64_t KeepEqualKeys(std::int64_t pairs, std::int32_t* rows,
                             JoinTable::Entry* entries) const;
  std::string_view KeyOf(RowRef row) const { return table_.key_bytes_[row.batch]->bytes(row.row); }

  const JoinTable& table_;
  Wanted wanted_;
  EqualityKeys keys_;
  PodVector<std::uint64_t> hashes_;
  PodVector<JoinTable::Entry> heads_;  // By probe row: where its chain goes on.
  std::int64_t row_ = 0;
  bool mid_chain_ = false;
};

}  // namespace tandem::acero_lite
