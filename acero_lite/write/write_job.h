// One write, from checking its destination to publishing its files. It outlives its plan, so that
// nothing is published unless the whole query succeeds.
#pragma once

#include <memory>

#include "tandem/acero_lite/plan/exec_plan.h"
#include "tandem/acero_lite/write/destination.h"
#include "tandem/acero_lite/write/encoder.h"

namespace tandem::acero_lite {

struct WriteJob {
  // Call it before the query's sources are listed: they may be what a killed write left unreadable.
  static Future<std::shared_ptr<WriteJob>> Open(QueryContext& context, WriteOptions options);

  // Fails if the format cannot hold `declared`, or the data that the mode keeps conflicts with it.
  Status Prepare(const SchemaPtr& declared, Pool* pool);

  // Publishes if `outcome` is OK, and cleans up either way.
  Future<> Finish(QueryContext& context, Status outcome);

  WriteSummary summary() const { return {files, rows, bytes}; }

  WriteOptions options;
  WriteTarget target;
  std::unique_ptr<Destination> destination;
  SchemaPtr kept_schema;  // Of the old data that the mode keeps, if there is any.
  bool kept_is_empty = false;

  // Set by Prepare.
  std::vector<int> key_columns;
  std::vector<int> data_columns;
  SchemaPtr keys;
  std::unique_ptr<Encoder> encoder;

  Counter files = 0;
  Counter rows = 0;
  Counter bytes = 0;
};

// Writes its input. As a tee it also passes the input on, and otherwise it is the plan's sink.
ExecNode* AddWriteNode(ExecPlan& plan, ExecNode* input, std::shared_ptr<WriteJob> job, bool tee);

}  // namespace tandem::acero_lite
