// Finds the fields of CSV text, 64 bytes at a time. Arrow's parser, which goes byte by byte and
// copies every field, took longer than the whole query should.
//
// A quote opens a field only at its start, so the one in `5" nail` is an ordinary character.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tandem/acero_lite/data/pod_vector.h"

namespace tandem::acero_lite {

// The delimiters and line breaks that lie outside quotes, a bit per byte.
class CsvMarks {
 public:
  // `text` starts at a record, and has kSlackBytes readable after it.
  CsvMarks(std::string_view text, char delimiter, Pool* pool);

  // Just past the last line break, or zero. A CR at the very end does not count: an LF may follow.
  std::int64_t EndOfLastRecord() const { return end_; }

 private:
  friend class CsvRecords;

  PodVector<std::uint64_t> separators_;  // Both kinds.
  PodVector<std::uint64_t> breaks_;
  std::int64_t end_ = 0;
};

// The records of the text up to EndOfLastRecord, less those with nothing in any field.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, const CsvMarks& marks, char delimiter, Pool* pool);

  std::int64_t size() const { return records_.size(); }
  int width(std::int64_t record) const { return records_[record].width; }
  std::int64_t offset(std::int64_t record) const { return ends_[records_[record].before] + 1; }

  // As it stands in the text, quotes and all. Past the record's width, it is empty.
  std::string_view Raw(std::int64_t record, int field) const {
    const Record& entry = records_[record];
    if (field >= entry.width) return {};
    const std::int32_t* end = ends_.data() + entry.before + field;
    return {text_ + (end[0] + 1), text_ + end[1]};
  }

 private:
  struct Record {
    std::int32_t before;  // The index in ends_ of the break before it.
    std::int32_t width;
  };

  const char* text_;
  PodVector<std::int32_t> ends_;  // Starts with -1.
  PodVector<Record> records_;
};

struct CsvField {
  std::string_view text;
  bool quoted;
};

// Takes off the quotes. The text is in `scratch` if any were doubled.
CsvField UnquoteSlowly(std::string_view raw, std::string& scratch);

inline CsvField Unquote(std::string_view raw, std::string& scratch) {
  if (raw.empty() || (raw[0] != '"' && raw[0] != ' ')) return {raw, false};
  return UnquoteSlowly(raw, scratch);
}

}  // namespace tandem::acero_lite
