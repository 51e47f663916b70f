// What is drawn for a person at a terminal: tables and progress.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tandem/acero_lite/data/exchange.h"
#include "tandem/acero_lite/plan/query_options.h"
#include "tandem/core/internal/notification.h"

namespace tandem::acero_lite::cli {

// In columns, with wide characters counting two.
int DisplayWidth(std::string_view text);

// Of standard output or, if that is no terminal, $COLUMNS or else no limit.
int TerminalWidth();

// Breaks the lines that are too wide between words, and keeps a tree's branches unbroken beside
// them.
std::string WrapTree(std::string_view text, int width);

// Lays rows out under their names and types. The first rows set the widths, and the rest stream.
class TablePrinter {
 public:
  TablePrinter(const arrow::Schema& schema, int width);

  // Each returns the text that is ready to print.
  StatusOr<std::string> Add(const arrow::RecordBatch& batch);
  std::string Finish();

 private:
  using Row = std::vector<std::string>;

  void ChooseWidths();
  std::string Flush();
  std::string Line(const Row& row) const;

  int width_;
  Row names_;
  Row types_;
  std::vector<bool> numeric_;
  std::vector<int> widths_;  // Of the columns that are shown. Empty until chosen.
  std::vector<Row> pending_;
  std::int64_t rows_ = 0;
};

// A line on standard error, if that is a terminal, from a second into a run until its destruction.
class Progress {
 public:
  explicit Progress(const QueryStats& stats);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  internal::Notification done_;
  std::jthread thread_;
};

}  // namespace tandem::acero_lite::cli
