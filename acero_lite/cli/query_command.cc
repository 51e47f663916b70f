// `tandem query`, `explain` and `schema`.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "arrow/record_batch.h"

#include "tandem/acero_lite/cli/commands.h"
#include "tandem/acero_lite/cli/terminal.h"
#include "tandem/acero_lite/planner/plan_report.h"
#include "tandem/acero_lite/sql/parser.h"
#include "tandem/acero_lite/write/destination.h"

namespace tandem::acero_lite::cli {
namespace {

// Opened before the run, so that a wrong path is not found out after it.
StatusOr<std::ofstream> OpenReport(const std::string& path) {
  std::ofstream file;
  if (path.empty()) return file;
  // Standard output may be a file that has more in it, or is about to.
  const bool is_stream = path.starts_with("/dev/") || path.starts_with("/proc/");
  if (std::error_code ignored; !is_stream && std::filesystem::is_regular_file(path, ignored)) {
    if (const int first = std::ifstream(path).get(); first != EOF && first != '{' && first != '[')
      return UsageError("refusing to replace '", path, "', which is not an earlier report");
  }
  file.open(path, is_stream ? std::ios::app : std::ios::trunc);
  if (file.fail())
    return absl::UnknownError(
        absl::ErrnoToStatus(errno, absl::StrCat("cannot write '", path, "'")).message());
  return file;
}

void WriteStats(const QueryStats& stats, Duration elapsed, const Runtime& runtime,
                std::ostream& out) {
  out << absl::StreamFormat(
      R"({"seconds": %.6f, "cpu_backend": "%s", "io_backend": "%s", "threads": %d, "io_threads": %d)",
      std::chrono::duration<double>(elapsed).count(), runtime.cpu().name(),
      &runtime.io() == &runtime.cpu() ? "inline" : runtime.io().name(), runtime.cpu().capacity(),
      runtime.io().capacity());
  for (const auto& [name, counter] : std::initializer_list<std::pair<const char*, const Counter&>>{
           {"rows", stats.rows},
           {"bytes_read", stats.bytes_read},
           {"read_requests", stats.read_requests},
           {"files_opened", stats.files_opened},
           {"row_groups_read", stats.row_groups_read},
           {"row_groups_skipped", stats.row_groups_skipped},
           {"peak_bytes", stats.peak_bytes},
           {"spilled_bytes", stats.spilled_bytes}}) {
    out << absl::StreamFormat(R"(, "%s": %d)", name, counter.load());
  }
  out << "}\n";
}

Status PrintTable(Runtime& runtime, const Declaration& pipeline, const QueryOptions& options) {
  std::optional<Progress> progress(std::in_place, *options.stats);
  TANDEM_ASSIGN_OR_RETURN(const auto result, ResultStream::Open(runtime, pipeline, options));
  TablePrinter table(*result->schema(), TerminalWidth());
  while (true) {
    TANDEM_ASSIGN_OR_RETURN(const RecordBatchPtr batch, runtime.Wait(result->Next()));
    TANDEM_ASSIGN_OR_RETURN(const std::string text,
                            batch == nullptr ? table.Finish() : table.Add(*batch));
    if (!text.empty()) progress.reset();
    TANDEM_RETURN_IF_ERROR(Print(text));
    if (batch == nullptr) return absl::OkStatus();
  }
}

Status WriteResult(const Arguments& arguments, Runtime& runtime, const Declaration& pipeline,
                   const QueryOptions& options) {
  const bool to_terminal = arguments.output.empty() && isatty(STDOUT_FILENO) != 0;
  if (arguments.output.empty() &&
      (arguments.format == "table" || (arguments.format.empty() && to_terminal)))
    return PrintTable(runtime, pipeline, options);
  TANDEM_ASSIGN_OR_RETURN(const WriteOptions destination, WriteOptionsOf(arguments));
  if (to_terminal &&
      (destination.format == Format::kParquet || destination.format == Format::kArrow)) {
    return UsageError("that format is binary; send it to a file with -o, or down a pipe");
  }
  std::optional<Progress> progress;
  // What goes down a pipe may well come out on the same terminal.
  std::error_code ignored;
  if (!to_terminal && (destination.uri != "-" || !std::filesystem::is_fifo("/dev/stdout", ignored)))
    progress.emplace(*options.stats);
  TANDEM_ASSIGN_OR_RETURN(const WriteSummary written,
                          runtime.Wait(Write(runtime, pipeline, destination, options)));
  progress.reset();
  if (destination.uri == "-") return absl::OkStatus();
  std::cerr << "Wrote " << FormatCount(written.files)
            << (written.files == 1 ? " file, " : " files, ") << FormatCount(written.rows)
            << (written.rows == 1 ? " row, " : " rows, ") << FormatBytes(written.bytes) << " to "
            << Printable(destination.uri) << "\n";
  return absl::OkStatus();
}

using Action = absl::FunctionRef<Status(Runtime&, const Declaration&, const QueryOptions&)>;

// Runs `action` with the trace and the figures that the arguments ask for.
Status Measured(const Arguments& arguments, const StopToken& stop, Action action) {
  TANDEM_ASSIGN_OR_RETURN(const Declaration pipeline, PipelineOf(arguments));
  TANDEM_ASSIGN_OR_RETURN(const QueryOptions options, QueryOptionsOf(arguments, stop));
  TANDEM_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime,
                          RuntimeOf(arguments, pipeline.uses_object_store()));
  TANDEM_ASSIGN_OR_RETURN(std::ofstream stats, OpenReport(arguments.stats_file));
  TANDEM_ASSIGN_OR_RETURN(std::ofstream trace, OpenReport(arguments.trace_file));
  TANDEM_RETURN_IF_ERROR(InitializeArrow());
  if (trace.is_open()) TANDEM_RETURN_IF_ERROR(StartTracing());
  const TimePoint start = Clock::now();
  Status outcome = action(*runtime, pipeline, options);
  if (stats.is_open()) WriteStats(*options.stats, Clock::now() - start, *runtime, stats);
  outcome.Update(runtime->Shutdown());
  if (trace.is_open()) StopTracing(trace);
  if (stats.flush().bad() || trace.flush().bad())
    outcome.Update(absl::UnknownError("cannot finish writing the --stats or --trace file"));
  return outcome;
}

std::string Describe(const Dataset& dataset) {
  arrow::FieldVector fields = dataset.file_schema->fields();
  const arrow::Schema& keys = *dataset.partitions.schema;
  std::erase_if(fields,
                [&](const FieldPtr& field) { return keys.GetFieldIndex(field->name()) >= 0; });
  fields.insert(fields.end(), keys.fields().begin(), keys.fields().end());
  int width = 0;
  for (const FieldPtr& field : fields)
    width = std::max(width, DisplayWidth(Printable(field->name())));
  std::string text;
  for (const FieldPtr& field : fields) {
    const std::string name = Printable(field->name());
    absl::StrAppend(&text, name, std::string(width + 2 - DisplayWidth(name), ' '),
                    Printable(field->type()->ToString()),
                    keys.GetFieldIndex(field->name()) >= 0 ? "  (partition key)" : "", "\n");
  }
  absl::StrAppend(&text, "\nformat      ", FormatName(dataset.format_name), "\nfiles       ",
                  dataset.files.size(), "\nsize        ", FormatBytes(dataset.bytes()), "\n");
  if (keys.num_fields() > 0) {
    std::set<std::string_view> directories;
    for (const DataFile& file : dataset.files)
      directories.insert(std::string_view(file.entry.path).substr(0, file.entry.path.rfind('/')));
    absl::StrAppend(&text, "partitions  ", directories.size(), " by ",
                    Printable(absl::StrJoin(keys.field_names(), ", ")), "\n");
  }
  if (dataset.row_groups) absl::StrAppend(&text, "row groups  ", *dataset.row_groups, "\n");
  absl::StrAppend(&text, "rows        ",
                  dataset.rows ? absl::StrCat(*dataset.rows)
                               : "not stored; count them with |> AGGREGATE count(*)",
                  "\n");
  return text;
}

}  // namespace

Status RunQuery(const Arguments& arguments, const StopToken& stop) {
  return Measured(
      arguments, stop,
      [&](Runtime& runtime, const Declaration& pipeline, const QueryOptions& options) -> Status {
        const TimePoint start = Clock::now();
        TANDEM_RETURN_IF_ERROR(WriteResult(arguments, runtime, pipeline, options));
        if (options.analyze)
          std::cerr << FormatAnalysis(*options.stats, Clock::now() - start,
                                      runtime.cpu().capacity());
        return absl::OkStatus();
      });
}

Status RunExplain(const Arguments& arguments, const StopToken& stop) {
  return Measured(
      arguments, stop,
      [&](Runtime& runtime, const Declaration& pipeline, const QueryOptions& options) -> Status {
        std::optional<Progress> progress(std::in_place, *options.stats);
        TANDEM_ASSIGN_OR_RETURN(const std::string text,
                                runtime.Wait(Explain(runtime, pipeline, options)));
        progress.reset();
        return Print(isatty(STDOUT_FILENO) != 0 ? WrapTree(text, TerminalWidth()) : text);
      });
}

Status RunSchema(const Arguments& arguments, const StopToken& /*stop*/) {
  ScanSource source{.uri = arguments.pipeline};
  // Such as csv('x.txt', delimiter => ';').
  if (source.uri.ends_with(')') && FormatNamed(source.uri.substr(0, source.uri.find('(')))) {
    TANDEM_ASSIGN_OR_RETURN(const Declaration call, ParsePipeline("FROM " + source.uri));
    if (const auto* scan = std::get_if<stages::Scan>(&call.stage())) source = scan->source;
  }
  TANDEM_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime,
                          RuntimeOf(arguments, IsObjectStoreUri(source.uri)));
  TANDEM_ASSIGN_OR_RETURN(const auto dataset, runtime->Wait(Inspect(*runtime, std::move(source))));
  return Print(Describe(*dataset));
}

}  // namespace tandem::acero_lite::cli
