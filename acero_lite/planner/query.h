// Runs a Declaration.
//
//   StatusOr<TablePtr> table = runtime.Wait(ToTable(runtime, declaration));
//
// Each function binds first, so a mistake is reported, as InvalidArgument, before any row is read.
// When its future completes, in success, failure or a stop, no task of the query is left, and
// nothing is held but the results.
//
// Threading: any number of queries may share a runtime, which must outlive them.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tandem/acero_lite/planner/declaration.h"

namespace tandem::acero_lite {

using TablePtr = std::shared_ptr<arrow::Table>;

Future<TablePtr> ToTable(Runtime& runtime, Declaration declaration, QueryOptions options = {});

// Calls `consume` for each batch in turn, on the CPU executor. The query pauses while it lags.
using BatchConsumer = std::function<Future<>(RecordBatchPtr)>;
Future<> Consume(Runtime& runtime, Declaration declaration, BatchConsumer consume,
                 QueryOptions options = {});

// A result that is pulled a batch at a time. The query starts at the first Next, pauses while its
// results go unread, and stops if this is dropped.
//
// Threading: belongs to one thread at a time, which must not be running a task, since Open and the
//            destructor block.
class ResultStream {
 public:
  static StatusOr<std::unique_ptr<ResultStream>> Open(Runtime& runtime, Declaration declaration,
                                                      QueryOptions options = {});
  static Future<std::unique_ptr<ResultStream>> OpenAsync(Runtime& runtime, Declaration declaration,
                                                         QueryOptions options = {});
  virtual ~ResultStream() = default;

  virtual const SchemaPtr& schema() const = 0;

  // Null at the end. One call at a time.
  virtual Future<RecordBatchPtr> Next() = 0;
};

// The same, behind Arrow's interface, whose reads block.
StatusOr<std::shared_ptr<arrow::RecordBatchReader>> ToReader(Runtime& runtime,
                                                             Declaration declaration,
                                                             QueryOptions options = {});

Future<WriteSummary> Write(Runtime& runtime, Declaration declaration, WriteOptions destination,
                           QueryOptions options = {});

// The plan as a tree. With QueryOptions::analyze, runs it, discards the rows, and adds what each
// node did and what bounded the run.
Future<std::string> Explain(Runtime& runtime, Declaration declaration, QueryOptions options = {});

// Lists and inspects a source without reading its rows.
Future<std::shared_ptr<const Dataset>> Inspect(Runtime& runtime, ScanSource source,
                                               std::vector<Expr> filters = {});

}  // namespace tandem::acero_lite
