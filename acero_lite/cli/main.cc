// The `tandem` command: its flags, signals and exit codes.

#include <unistd.h>

#include <clocale>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "CLI/CLI.hpp"

#include "tandem/acero_lite/cli/commands.h"
#include "tandem/acero_lite/planner/plan_report.h"
#include "tandem/acero_lite/version.h"
#include "tandem/acero_lite/write/destination.h"
#include "tandem/backends/default.h"
#include "tandem/core/signal_stop.h"

namespace tandem::acero_lite::cli {
namespace {

constexpr int kRunFailed = 1;
constexpr int kWrongUsage = 2;
constexpr int kSignalBase = 128;

SignalStop* interrupt = nullptr;
volatile std::sig_atomic_t received_signal = 0;

// Gives the query a moment to clean up. A read that hangs cannot be interrupted, so then just
// leaves.
void OnSignal(int number) {
  constexpr useconds_t kGraceMicroseconds = 700'000;
  if (received_signal != 0) _exit(kSignalBase + received_signal);
  received_signal = number;
  interrupt->Fire();
  ualarm(kGraceMicroseconds, 0);
}

void AddPipeline(CLI::App& command, Arguments& arguments) {
  auto* text = command.add_option("pipeline", arguments.pipeline, "A pipeline in SQL pipe syntax");
  command.add_option("-f,--file", arguments.pipeline_file, "Read the pipeline from a file")
      ->type_name("FILE")
      ->excludes(text);
  command.add_option("--param", arguments.parameters, "Give $name a value; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  auto* run = command.add_option_group("Running");
  run->add_option("--threads", arguments.threads.cpu_threads,
                  "CPU threads (default: the cores allowed)")
      ->type_name("N");
  run->add_option("--io-threads", arguments.threads.io_threads,
                  "I/O threads (default: 8, or 64 for S3)")
      ->type_name("N");
  run->add_option("--memory-limit", arguments.memory_limit,
                  "Such as 256MiB (default: half of what is allowed)")
      ->type_name("SIZE");
  run->add_option("--spill-dir", arguments.spill_dir, "Where to spill (default: $TMPDIR)")
      ->type_name("DIR");
  run->add_option("--shard", arguments.shard,
                  "Read share i of n of the first source, counting from 0")
      ->type_name("I/N");
  run->add_option("--latency", arguments.latency, "Delay every read, such as by 20ms")
      ->type_name("TIME");
  run->add_option("--batch-rows", arguments.batch_rows, "The most rows in a batch (default: 4096)")
      ->type_name("N");
  run->add_option("--stress", arguments.stress, "For testing: spill, collide, library, blocks")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void AddOneRun(CLI::App& command, Arguments& arguments) {
  AddPipeline(command, arguments);
  auto* run = command.get_option_group("Running");
  run->add_option("--cpu", arguments.cpu,
                  absl::StrCat("fifo, stealing, tbb, asio, serial or sim (default: ",
                               DefaultCpuBackend().name, ")"))
      ->type_name("NAME");
  run->add_option("--io", arguments.io,
                  absl::StrCat("fifo, asio or inline (default: ", DefaultIoBackend().name, ")"))
      ->type_name("NAME");
  auto* looking = command.add_option_group("Looking into a run");
  looking->add_flag("--analyze", arguments.analyze,
                    "Run it, and show what each node did and what bounded it");
  looking->add_option("--stats", arguments.stats_file, "Write the run's figures as JSON")
      ->type_name("FILE");
  looking->add_option("--trace", arguments.trace_file, "Write a trace for ui.perfetto.dev")
      ->type_name("FILE");
}

void AddOutput(CLI::App& command, Arguments& arguments) {
  auto* group = command.add_option_group("Output");
  auto* path = group
                   ->add_option("-o,--output", arguments.output,
                                "A file, or a directory for a dataset; local or s3://")
                   ->type_name("PATH");
  group
      ->add_option("--format", arguments.format,
                   "table, csv, jsonl, arrow or parquet (default: by -o; else table or csv)")
      ->type_name("NAME");
  group->add_option("--mode", arguments.mode, "error, append, overwrite or overwrite-partitions")
      ->type_name("NAME")
      ->needs(path);
  group->add_option("--partition-by", arguments.write.partition_by, "Make key=value directories")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(path);
  group
      ->add_option("--compression", arguments.write.compression,
                   "none, snappy, zstd, gzip, lz4 or brotli")
      ->type_name("NAME");
  group
      ->add_option("--max-rows-per-file", arguments.write.max_rows_per_file,
                   "Start a new file after this many rows")
      ->type_name("N")
      ->needs(path);
  group
      ->add_option("--target-file-size", arguments.target_file_size,
                   "Start a new file at about this size")
      ->type_name("SIZE")
      ->needs(path);
}

using Command = Status (*)(const Arguments&, const StopToken&);

void Describe(CLI::App& app, Arguments& arguments, Command& chosen) {
  const auto add = [&](const char* name, const char* purpose, Command run,
                       std::string_view examples) -> CLI::App& {
    return *app.add_subcommand(name, purpose)
                ->footer(absl::StrCat("Examples:\n", examples))
                ->callback([&chosen, run] { chosen = run; });
  };
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version",
                       absl::StrCat("tandem ", kVersion, " (cpu: ", DefaultCpuBackend().name,
                                    ", io: ", DefaultIoBackend().name, ")"));
  app.footer(
      "Examples:\n  tandem query \"FROM 'sales/' |> AGGREGATE sum(amount) GROUP BY city\"\n  "
      "tandem schema sales/\n  tandem compare");
  app.require_subcommand(0, 1);

  CLI::App& query = add("query", "Run a pipeline", RunQuery,
                        "  tandem query \"FROM 'sales/' |> WHERE amount > 100 |> LIMIT 10\"\n"
                        "  tandem query \"FROM 'sales.csv'\" -o sales/ --partition-by city\n"
                        "  tandem query -f report.sql --param since=2026-01-01 --format jsonl");
  AddOutput(query, arguments);
  AddOneRun(query, arguments);

  AddOneRun(add("explain", "Show a pipeline's plan", RunExplain,
                "  tandem explain \"FROM 'sales/' |> WHERE day >= '2026-01-01'\"\n"
                "  tandem explain -f report.sql --analyze"),
            arguments);

  CLI::App& compare =
      add("compare", "Time a pipeline, or a built-in sample, on each backend", RunCompare,
          "  tandem compare\n"
          "  tandem compare \"FROM 'sales/' |> AGGREGATE sum(amount)\" --latency 20ms");
  AddPipeline(compare, arguments);
  compare.add_option("--format", arguments.format, "table or json")->type_name("NAME");
  compare.add_option("--runs", arguments.runs, "Timed runs of each (default: 5)")
      ->type_name("N")
      ->check(CLI::Range(1, 1000).description(""));

  add("schema", "Show a dataset's columns, partitions and size", RunSchema,
      "  tandem schema sales/\n"
      "  tandem schema \"csv('export.txt', delimiter => ';')\"")
      .add_option("path", arguments.pipeline, "A file, directory, glob or s3:// URI")
      ->required();
}

int Main(int argc, char** argv) {
  // `bazel run` starts programs elsewhere, and says where its caller was.
  if (const char* caller = std::getenv("BUILD_WORKING_DIRECTORY"))
    std::filesystem::current_path(caller);
  std::setlocale(LC_CTYPE, "C.UTF-8");
  Arguments arguments;
  Command command = nullptr;
  CLI::App app("Streams Parquet, Arrow, CSV and JSON through SQL pipelines.", "tandem");
  Describe(app, arguments, command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << "tandem: " << Printable(error.what()) << "\nSee tandem --help.\n";
    return kWrongUsage;
  }
  if (command == nullptr) {
    std::cerr << app.help();
    return kWrongUsage;
  }

  const StopSource stop;
  SignalStop on_signal(stop, absl::CancelledError("interrupted"));
  interrupt = &on_signal;
  for (const int number : {SIGINT, SIGTERM, SIGALRM}) std::signal(number, OnSignal);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);  // Both become errors.
  const Status outcome = command(arguments, stop.token());
  ShutDownObjectStores();
  for (const int number : {SIGINT, SIGTERM, SIGALRM}) std::signal(number, SIG_IGN);
  if (outcome.ok() || IsClosedPipe(outcome)) return 0;
  if (received_signal != 0) return kSignalBase + received_signal;
  std::cerr << "tandem: " << Printable(outcome.message(), /*keep_newlines=*/true) << "\n";
  return absl::IsInvalidArgument(outcome) ? kWrongUsage : kRunFailed;
}

}  // namespace
}  // namespace tandem::acero_lite::cli

int main(int argc, char** argv) {
  try {
    return tandem::acero_lite::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "tandem: " << error.what() << "\n";
    return 1;
  }
}
