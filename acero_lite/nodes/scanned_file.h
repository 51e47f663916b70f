// One open file of a scan. It presents the file's columns as the dataset's: missing ones as null,
// narrower ones widened, and partition keys and the path as constants.
//
// Threading: after Open, const methods may be called concurrently.
// Failure:   errors in the data name the file.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tandem/acero_lite/nodes/scan_node.h"
#include "tandem/acero_lite/plan/producer_node.h"

namespace tandem::acero_lite {

class ScannedFile {
 public:
  // The context and the spec must outlive it.
  ScannedFile(QueryContext& context, const ScanSpec& spec, const Layout& layout,
              const DataFile& file);

  Status LoadConstants();
  Future<> Open();
  Future<std::optional<ScanUnit>> NextUnit();

  // Of one of the scan's columns: in a unit, or else in the whole file.
  ColumnFacts FactsOf(int column, const ScanUnit* unit) const;

  // Whether some row could pass all of `tests`: in a unit, or else anywhere in the file. The second
  // needs only LoadConstants.
  bool MayMatch(std::span<const BoundPtr> tests, const ScanUnit* unit) const;

  // Fetches a unit, and gives a stream of its rows that pass `filter`. This must outlive it.
  Future<BatchStream> Load(ScanUnit& unit, std::shared_ptr<const RowFilter> filter) const;

 private:
  // Where one of the scan's columns comes from. With neither, it is null.
  struct Source {
    int selected = -1;       // Its index among the columns selected from the file.
    bool same_scale = true;  // The file's statistics are in the dataset's units.
    DictionaryPtr constant;
  };

  Status SelectColumns();
  StatusOr<Column> Fetch(UnitReader& reader, int column, std::int64_t rows,
                         Selection selection) const;
  Status Blame(const Status& status) const { return spec_.dataset->Blame(file_, status); }

  QueryContext& context_;
  const ScanSpec& spec_;
  const Layout& layout_;
  const DataFile& file_;
  std::vector<Source> sources_;
  FileScannerPtr scanner_;
};

}  // namespace tandem::acero_lite
