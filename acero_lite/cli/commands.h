// The commands of `tandem`, and their arguments as they were typed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tandem/acero_lite/planner/query.h"
#include "tandem/backends/backend.h"

namespace tandem::acero_lite::cli {

struct Arguments {
  std::string pipeline;  // For `schema`, a path.
  std::string pipeline_file;
  std::vector<std::string> parameters;

  std::string output;
  std::string format;
  std::string mode = "error";
  WriteOptions write;
  std::string target_file_size;

  std::string cpu;
  std::string io;
  RuntimeOptions threads;
  std::string memory_limit;
  std::string spill_dir;
  std::string shard;
  std::string latency;
  std::optional<int> batch_rows;
  std::vector<std::string> stress;

  bool analyze = false;
  std::string stats_file;
  std::string trace_file;
  int runs = 5;
};

Status RunQuery(const Arguments& arguments, const StopToken& stop);
Status RunExplain(const Arguments& arguments, const StopToken& stop);
Status RunSchema(const Arguments& arguments, const StopToken& stop);
Status RunCompare(const Arguments& arguments, const StopToken& stop);

// arguments.cc: what they come to.
StatusOr<Declaration> PipelineOf(const Arguments& arguments);
StatusOr<QueryOptions> QueryOptionsOf(const Arguments& arguments, const StopToken& stop);
StatusOr<WriteOptions> WriteOptionsOf(const Arguments& arguments);
MadeRuntime RuntimeOf(const Arguments& arguments, bool uses_object_store);

// To standard output. Fails if that does.
Status Print(std::string_view text);

}  // namespace tandem::acero_lite::cli
