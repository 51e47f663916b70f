#include <cstdio>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"

#include "tandem/acero_lite/cli/commands.h"
#include "tandem/acero_lite/formats/text/text_reader.h"
#include "tandem/acero_lite/sql/parser.h"
#include "tandem/acero_lite/write/destination.h"
#include "tandem/backends/all.h"
#include "tandem/backends/default.h"

namespace tandem::acero_lite::cli {
namespace {

StatusOr<Stress> StressOf(const std::vector<std::string>& names) {
  Stress stress;
  for (const std::string& name : names) {
    stress.spill |= name == "spill";
    stress.collide_hashes |= name == "collide";
    stress.library_parquet |= name == "library";
    if (name == "blocks") stress.text_block_bytes = 37;
    if (name != "spill" && name != "collide" && name != "library" && name != "blocks")
      return UsageError("--stress takes spill, collide, library and blocks");
  }
  return stress;
}

}  // namespace

StatusOr<Declaration> PipelineOf(const Arguments& arguments) {
  std::string text = arguments.pipeline;
  if (!arguments.pipeline_file.empty()) {
    std::ifstream file(arguments.pipeline_file == "-" ? "/dev/stdin" : arguments.pipeline_file);
    text.resize(kMaxPipelineBytes + 1);
    file.read(text.data(), std::ssize(text));
    if (!file.is_open() || file.bad())
      return UsageError(
          absl::ErrnoToStatus(errno, absl::StrCat("cannot read '", arguments.pipeline_file, "'"))
              .message());
    text.resize(file.gcount());
  } else if (text.empty()) {
    return UsageError("give a pipeline, such as \"FROM 'sales.parquet' |> LIMIT 10\", or -f FILE");
  }
  PipelineInputs inputs;
  for (const std::string& parameter : arguments.parameters) {
    const std::size_t equals = parameter.find('=');
    if (equals == std::string::npos) return UsageError("--param takes name=value");
    inputs.parameters.insert_or_assign(parameter.substr(0, equals),
                                       Expr(parameter.substr(equals + 1)));
  }
  return ParsePipeline(text, inputs);
}

StatusOr<QueryOptions> QueryOptionsOf(const Arguments& arguments, const StopToken& stop) {
  QueryOptions options{.spill_dir = arguments.spill_dir,
                       .batch_rows = arguments.batch_rows,
                       .stop = stop,
                       .analyze = arguments.analyze,
                       .stats = std::make_shared<QueryStats>()};
  if (!arguments.memory_limit.empty()) {
    TANDEM_ASSIGN_OR_RETURN(options.memory_limit_bytes, ParseByteSize(arguments.memory_limit));
  }
  if (!arguments.shard.empty()) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(arguments.shard, absl::MaxSplits('/', 1));
    if (!absl::SimpleAtoi(parts.first, &options.shard.index) ||
        !absl::SimpleAtoi(parts.second, &options.shard.count))
      return UsageError("--shard takes i/n, such as 0/4");
  }
  absl::Duration latency;
  if (!arguments.latency.empty() && (!absl::ParseDuration(arguments.latency, &latency) ||
                                     latency < absl::ZeroDuration() || latency > absl::Hours(1))) {
    return UsageError("--latency takes a time of up to an hour, such as 20ms");
  }
  options.read_latency = absl::ToChronoNanoseconds(latency);
  TANDEM_ASSIGN_OR_RETURN(options.stress, StressOf(arguments.stress));
  return options;
}

StatusOr<WriteOptions> WriteOptionsOf(const Arguments& arguments) {
  WriteOptions options = arguments.write;
  options.uri = arguments.output.empty() ? "-" : arguments.output;
  options.format =
      arguments.format.empty() && options.uri == "-" ? Format::kCsv : FormatNamed(arguments.format);
  if (!options.format && !arguments.format.empty())
    return UsageError("unknown format '", arguments.format,
                      "'; choose from csv, jsonl, arrow, parquet and, without -o, table");
  TANDEM_ASSIGN_OR_RETURN(options.mode, ParseWriteMode(arguments.mode));
  if (!arguments.target_file_size.empty()) {
    TANDEM_ASSIGN_OR_RETURN(options.target_file_bytes, ParseByteSize(arguments.target_file_size));
  }
  return options;
}

MadeRuntime RuntimeOf(const Arguments& arguments, bool uses_object_store) {
  TANDEM_ASSIGN_OR_RETURN(const Backend* cpu, arguments.cpu.empty()
                                                  ? &DefaultCpuBackend()
                                                  : FindBackend(arguments.cpu, Role::kCpu));
  // A build that has no threads by default has no I/O backend of its own to offer.
  const Backend* usual_io = DefaultIoBackend().serves_io ? &DefaultIoBackend() : &kAsioBackend;
  TANDEM_ASSIGN_OR_RETURN(
      const Backend* io,
      arguments.io.empty() || (cpu->make_runtime != nullptr && arguments.io == cpu->name)
          ? usual_io
          : FindBackend(arguments.io, Role::kIo));
  RuntimeOptions threads = arguments.threads;
  if (uses_object_store || IsObjectStoreUri(arguments.output))
    threads.io_threads = threads.io_threads.value_or(kObjectStoreIoThreads);
  return MakeRuntime(*cpu, *io, threads);
}

Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return absl::OkStatus();
  return OutputError(errno);
}

}  // namespace tandem::acero_lite::cli
