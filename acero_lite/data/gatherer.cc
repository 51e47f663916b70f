#include "tandem/acero_lite/data/gatherer.h"

#include <limits>
#include <map>

#include "absl/container/flat_hash_map.h"

#include "tandem/acero_lite/data/copy_rows.h"

namespace tandem::acero_lite {

// One column across all the batches.
class Gatherer::Chunks {
 public:
  explicit Chunks(Pool* pool) : pool_(pool) {}

  Status Load(std::span<const Batch> batches, std::size_t column) {
    TANDEM_RETURN_IF_ERROR(TryJoinDictionaries(batches, column));
    for (const Batch& batch : batches) {
      const Column& part = batch.columns[column];
      TANDEM_ASSIGN_OR_RETURN(ArrayPtr array,
                              dictionary_ != nullptr ? part.data() : Flatten(part, pool_));
      Add(std::move(array));
    }
    return absl::OkStatus();
  }

  StatusOr<Column> Gather(std::span<const RowRef> rows) const {
    if (views_.empty()) return GatherWithArrow(rows);
    const std::int64_t count = std::ssize(rows);
    const copying::ManyArrays source{views_.data(), rows.data()};
    const auto is_valid = [&](std::int64_t i) { return source.view(i).validity[source.row(i)]; };
    BufferPtr validity = nullable_ ? MakeBitmap(count, pool_, is_valid) : nullptr;
    const TypePtr& type = arrays_.front()->type;
    if (copying::IsList(*type)) return GatherLists(rows, std::move(validity));
    if (type->id() == arrow::Type::STRUCT)
      return WithChildren(arrow::ArrayData::Make(type, count, {std::move(validity)}), rows);
    if (dictionary_ == nullptr)
      return copying::Copy(type, source, count, std::move(validity), pool_);
    PodVector<std::int32_t> codes = copying::CopyFlat<std::int32_t>(source, count, pool_);
    for (std::int64_t i = 0; i < count; ++i) codes[i] += first_codes_[rows[i].batch];
    return Column(MakeFlat(arrow::int32(), std::move(codes), std::move(validity)), dictionary_);
  }

 private:
  void Add(ArrayPtr array) {
    const bool is_struct = array->type->id() == arrow::Type::STRUCT;
    if (is_struct || copying::IsList(*array->type) || copying::IsCopiedHere(*array->type)) {
      nullable_ |= !views_.emplace_back(*array).validity.all();
      children_.resize(array->child_data.size(), Chunks(pool_));
      for (std::size_t i = 0; i < children_.size(); ++i) {
        const ArrayPtr& child = array->child_data[i];
        children_[i].Add(is_struct ? child->Slice(array->offset, array->length) : child);
      }
    }
    arrays_.push_back(std::move(array));
  }

  StatusOr<Column> WithChildren(ArrayPtr parent, std::span<const RowRef> rows) const {
    for (const Chunks& child : children_) {
      TANDEM_ASSIGN_OR_RETURN(const Column gathered, child.Gather(rows));
      parent->child_data.push_back(gathered.data());
    }
    return Column(std::move(parent));
  }

  StatusOr<Column> GatherLists(std::span<const RowRef> rows, BufferPtr validity) const {
    PodVector<std::int32_t> offsets(pool_, 1, 0);
    PodVector<RowRef> elements(pool_);
    const copying::ManyArrays source{views_.data(), rows.data()};
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      copying::Prefetch<std::int32_t>(source, i, std::ssize(rows));
      const copying::View& view = source.view(i);
      const auto first = view.Load<std::uint32_t>(rows[i].row);
      const auto end =
          view.validity[rows[i].row] ? view.Load<std::uint32_t>(rows[i].row + 1) : first;
      if (elements.size() + (end - first) > std::numeric_limits<std::int32_t>::max())
        return absl::ResourceExhaustedError("a batch's lists have more than 2^31 elements");
      for (std::uint32_t row = first; row < end; ++row) elements.push_back({row, rows[i].batch});
      offsets.push_back(static_cast<std::int32_t>(elements.size()));
    }
    return WithChildren(arrow::ArrayData::Make(arrays_.front()->type, std::ssize(rows),
                                               {std::move(validity), std::move(offsets).Finish()}),
                        elements);
  }

  // If every batch is coded, lays their dictionaries end to end, so that codes can stay codes.
  Status TryJoinDictionaries(std::span<const Batch> batches, std::size_t column) {
    constexpr std::int64_t kMaxJoinedBytes = kMiB;
    absl::flat_hash_map<const Dictionary*, std::int32_t> first_code_of;
    std::vector<ArrayPtr> parts;
    std::int64_t size = 0;
    std::int64_t bytes = 0;
    for (const Batch& batch : batches) {
      const Dictionary* dictionary = batch.columns[column].dictionary().get();
      if (dictionary == nullptr) return absl::OkStatus();
      const auto [entry, added] = first_code_of.try_emplace(dictionary, size);
      first_codes_.push_back(entry->second);
      if (!added) continue;
      parts.push_back(dictionary->values());
      size += dictionary->size();
      bytes += dictionary->size() * dictionary->longest_value_bytes();
      if (bytes > kMaxJoinedBytes) return absl::OkStatus();
    }
    TANDEM_ASSIGN_OR_RETURN(ArrayPtr values, copying::ConcatenateArrays(parts, pool_));
    dictionary_ = std::make_shared<Dictionary>(std::move(values), TotalRows(batches));
    return absl::OkStatus();
  }

  // Takes each batch's share, joins the shares, and puts their rows in the order asked for.
  StatusOr<Column> GatherWithArrow(std::span<const RowRef> rows) const {
    if (rows.empty()) return Column(arrays_.front()->Slice(0, 0));
    std::map<std::uint32_t, std::vector<std::int32_t>> wanted_by_batch;
    for (std::int32_t i = 0; i < std::ssize(rows); ++i) wanted_by_batch[rows[i].batch].push_back(i);
    std::vector<ArrayPtr> shares;
    std::vector<std::int32_t> order(rows.size());
    std::int32_t next = 0;
    for (auto& [batch, wanted] : wanted_by_batch) {
      for (std::int32_t& i : wanted) {
        order[i] = next++;
        i = static_cast<std::int32_t>(rows[i].row);
      }
      TANDEM_ASSIGN_OR_RETURN(const Column share, Take(Column(arrays_[batch]), wanted, pool_));
      shares.push_back(share.data());
    }
    TANDEM_ASSIGN_OR_RETURN(const ArrayPtr joined, copying::ConcatenateArrays(shares, pool_));
    return Take(Column(joined), order, pool_);
  }

  Pool* pool_;
  std::vector<ArrayPtr> arrays_;
  std::vector<copying::View> views_;  // Empty for a type that Arrow copies.
  std::vector<Chunks> children_;
  bool nullable_ = false;
  DictionaryPtr dictionary_;
  std::vector<std::int32_t> first_codes_;  // Where each batch's values start in dictionary_.
};

StatusOr<Gatherer> Gatherer::Make(std::span<const Batch> batches, Pool* pool) {
  Gatherer gatherer;
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    auto chunks = std::make_shared<Chunks>(pool);
    TANDEM_RETURN_IF_ERROR(chunks->Load(batches, column));
    gatherer.columns_.push_back(std::move(chunks));
  }
  for (const Batch& batch : batches) {
    gatherer.row_bytes_ = std::max(gatherer.row_bytes_, batch.row_bytes());
  }
  return gatherer;
}

StatusOr<Column> Gatherer::Gather(int column, std::span<const RowRef> rows) const {
  return columns_[column]->Gather(rows);
}

StatusOr<Batch> Gatherer::Gather(std::span<const RowRef> rows) const {
  Batch batch{.rows = std::ssize(rows)};
  for (const auto& chunks : columns_) {
    TANDEM_ASSIGN_OR_RETURN(batch.columns.emplace_back(), chunks->Gather(rows));
  }
  return batch;
}

}  // namespace tandem::acero_lite
