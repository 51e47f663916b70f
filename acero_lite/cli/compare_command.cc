// `tandem compare`: the same plan on each backend, and on the design in which CPU threads do the
// reading.

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "arrow/record_batch.h"

#include "tandem/acero_lite/cli/commands.h"
#include "tandem/acero_lite/cli/compare_support.h"
#include "tandem/acero_lite/cli/terminal.h"
#include "tandem/acero_lite/planner/plan_report.h"
#include "tandem/backends/all.h"
#include "tandem/backends/default.h"
#include "tandem/core/machine.h"

namespace tandem::acero_lite::cli {
namespace {

constexpr auto kSampleLatency = std::chrono::milliseconds(5);
constexpr int kBarColumns = 20;

struct Contender {
  const Backend* cpu;
  const Backend* io;
  RuntimeOptions threads;
  Duration latency;
  std::vector<double> seconds;  // Ascending, once all runs are done.
  std::int64_t bytes = 0;

  double median() const { return seconds[seconds.size() / 2]; }
  bool blocks() const { return io == &kInlineBackend || cpu == &kSerialBackend; }
  bool IsWithinNoiseOf(const Contender& best) const {
    return seconds.front() <= best.seconds.back();
  }
};

std::vector<Contender> Contenders(const Arguments& arguments, int io_threads, Duration latency) {
  const int threads = arguments.threads.cpu_threads.value_or(AvailableCores());
  const Backend* usual_cpu =
      DefaultCpuBackend().make_executor != nullptr ? &DefaultCpuBackend() : &kStealingBackend;
  const Backend* usual_io = DefaultIoBackend().serves_io ? &DefaultIoBackend() : &kAsioBackend;
  std::vector<Contender> all;
  for (const Backend* cpu : AllBackends()) {
    if (cpu->serves_cpu && cpu->make_executor != nullptr)
      all.push_back({cpu, usual_io, {threads, io_threads}, latency});
  }
  for (const Backend* io : AllBackends()) {
    if (io->serves_io && io->make_executor != nullptr && io != usual_io)
      all.push_back({usual_cpu, io, {threads, io_threads}, latency});
  }
  all.push_back({usual_cpu, &kInlineBackend, {threads, 0}, latency});
  all.push_back({usual_cpu,
                 &kInlineBackend,
                 {std::min(threads + io_threads, Executor::kMaxCapacity), 0},
                 latency});
  all.push_back({&kSerialBackend, &kSerialBackend, {1, 0}, latency});
  return all;
}

// Runs the contenders in rotation, so that a change in the machine's load falls on all alike. The
// first round warms the caches, and checks the results instead of timing them.
Status Race(std::vector<Contender>& contenders, const Declaration& pipeline, QueryOptions options,
            int runs) {
  std::optional<ResultDigest> expected;
  for (int round = 0; round <= runs; ++round) {
    for (Contender& contender : contenders) {
      TANDEM_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime,
                              MakeRuntime(*contender.cpu, *contender.io, contender.threads));
      options.stats = std::make_shared<QueryStats>();
      options.read_latency = contender.latency;
      ResultDigest digest;
      const BatchConsumer consume = [&](const RecordBatchPtr& batch) {
        return round == 0 ? digest.Add(*batch) : absl::OkStatus();
      };
      const TimePoint start = Clock::now();
      TANDEM_RETURN_IF_ERROR(runtime->Wait(Consume(*runtime, pipeline, consume, options)));
      if (round > 0)
        contender.seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
      contender.bytes = options.stats->bytes_read;
      if (!expected) expected = digest;
      if (round == 0 && !digest.AgreesWith(*expected)) {
        return DataError(
            "the result on ", contender.cpu->name, " and ", contender.io->name,
            " differs from the first; a LIMIT on unordered rows, or random(), would do that");
      }
    }
  }
  for (Contender& contender : contenders) std::ranges::sort(contender.seconds);
  return absl::OkStatus();
}

const Contender& Fastest(std::span<const Contender> contenders) {
  return *std::ranges::min_element(contenders, {}, &Contender::median);
}

std::string Section(std::span<const Contender> contenders) {
  const Contender& best = Fastest(contenders);
  const Duration latency = best.latency;
  std::string text = latency == Duration::zero()
                         ? "\nNo added latency\n"
                         : absl::StrCat("\nEvery read delayed by ",
                                        absl::FormatDuration(absl::FromChrono(latency)), "\n");
  for (const Contender& each : contenders) {
    std::string bar;
    const int length =
        std::max(1, static_cast<int>(std::lround(kBarColumns * best.median() / each.median())));
    for (int i = 0; i < kBarColumns; ++i) bar += i >= length ? " " : each.blocks() ? "░" : "█";
    const std::string threads =
        each.blocks() ? absl::StrCat(*each.threads.cpu_threads)
                      : absl::StrCat(*each.threads.cpu_threads, "+", *each.threads.io_threads);
    const std::string verdict =
        &each == &best ? "fastest"
        : each.IsWithinNoiseOf(best)
            ? "within noise"
            : absl::StrFormat("%.1fx slower", each.median() / best.median());
    absl::StrAppendFormat(&text, "  %-9s%-7s%7s%9.1f%5.0f%%%7.0f  %s %s\n", each.cpu->name,
                          each.io->name, threads, 1e3 * each.median(),
                          100 * (each.seconds.back() - each.seconds.front()) / each.median(),
                          static_cast<double>(each.bytes) / 1e6 / each.median(), bar, verdict);
  }
  return text;
}

std::string AsJson(std::span<const Contender> contenders, std::size_t per_section) {
  std::string json = R"({"results_agree": true, "results": [)";
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const Contender& each = contenders[i];
    absl::StrAppendFormat(
        &json,
        R"(%s{"cpu": "%s", "io": "%s", "threads": %d, "io_threads": %d, "latency_ms": %g, "seconds": %.6f, "min_seconds": %.6f, )"
        R"("max_seconds": %.6f, "bytes_per_second": %.0f, "within_noise_of_fastest": %v})",
        i == 0 ? "\n  " : ",\n  ", each.cpu->name, each.io->name, *each.threads.cpu_threads,
        *each.threads.io_threads, std::chrono::duration<double, std::milli>(each.latency).count(),
        each.median(), each.seconds.front(), each.seconds.back(),
        static_cast<double>(each.bytes) / each.median(),
        each.IsWithinNoiseOf(Fastest(contenders.subspan(i - i % per_section, per_section))));
  }
  return json + "\n]}\n";
}

}  // namespace

Status RunCompare(const Arguments& given, const StopToken& stop) {
  Arguments arguments = given;
  const bool json = arguments.format == "json";
  if (!json && !arguments.format.empty() && arguments.format != "table")
    return UsageError("compare prints a table, or --format json");
  TANDEM_ASSIGN_OR_RETURN(const QueryOptions options, QueryOptionsOf(arguments, stop));
  std::vector<Duration> latencies = {options.read_latency};
  std::string scratch;
  const absl::Cleanup remove_sample = [&] {
    std::error_code ignored;
    if (!scratch.empty()) std::filesystem::remove_all(scratch, ignored);
  };
  if (arguments.pipeline.empty() && arguments.pipeline_file.empty()) {
    std::string pattern = std::filesystem::temp_directory_path() / "tandem-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr)
      return absl::ErrnoToStatus(errno, "cannot make a directory for the sample");
    scratch = pattern;
    TANDEM_ASSIGN_OR_RETURN(const std::unique_ptr<Runtime> runtime, RuntimeOf(arguments, false));
    TANDEM_ASSIGN_OR_RETURN(arguments.pipeline, WriteSample(*runtime, scratch + "/sales", stop));
    latencies = {Duration::zero(),
                 arguments.latency.empty() ? kSampleLatency : options.read_latency};
    if (!json)
      TANDEM_RETURN_IF_ERROR(
          Print("Filtering and aggregating a made-up sample of 6.4 million sales in 64 Parquet "
                "files...\n"));
  }
  TANDEM_ASSIGN_OR_RETURN(const Declaration pipeline, PipelineOf(arguments));
  const int io_threads = arguments.threads.io_threads.value_or(
      pipeline.uses_object_store() ? kObjectStoreIoThreads : kDefaultIoThreads);
  std::vector<Contender> contenders;
  for (const Duration latency : latencies)
    std::ranges::copy(Contenders(arguments, io_threads, latency), std::back_inserter(contenders));
  TANDEM_RETURN_IF_ERROR(Race(contenders, pipeline, options, arguments.runs));

  const std::size_t per_section = contenders.size() / latencies.size();
  if (json) return Print(AsJson(contenders, per_section));
  std::string text =
      absl::StrFormat("\n  %-9s%-7s%7s%9s%6s%7s", "cpu", "io", "threads", "ms", "±", "MB/s");
  for (std::size_t first = 0; first < contenders.size(); first += per_section)
    text += Section(std::span(contenders).subspan(first, per_section));
  return Print(absl::StrCat(
      text, "\nAll results agree. Times are medians of ", arguments.runs,
      " runs, and ± is their spread.\n█ reads on I/O threads while CPU threads compute. ░ blocks a "
      "CPU thread for each\n"
      "read, so with slow storage it needs many more threads than there are cores.\n"));
}

}  // namespace tandem::acero_lite::cli
