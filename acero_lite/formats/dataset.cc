#include "tandem/acero_lite/formats/dataset.h"

#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "arrow/filesystem/filesystem.h"

#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/expr/binder.h"
#include "tandem/acero_lite/formats/schema_union.h"
#include "tandem/acero_lite/io/decoded_stream.h"

namespace tandem::acero_lite {
namespace {

constexpr std::int64_t kFooterCacheBytes = 48 * kMiB;

struct Found {
  Location location;
  Listing listing;
  SchemaPtr key_types = arrow::schema({});
  bool has_all_keys = false;
};

// Blocks.
StatusOr<Found> Find(const ScanSource& source, int connections) {
  Found found;
  TANDEM_ASSIGN_OR_RETURN(found.location,
                          ResolveLocation(source.uri, source.filesystem, connections));
  if (source.snapshot != nullptr) {
    return Found{found.location,
                 {source.snapshot->base, source.snapshot->files},
                 source.snapshot->partition_schema,
                 true};
  }
  TANDEM_ASSIGN_OR_RETURN(found.listing, ListFiles(found.location));
  if (const std::string& path = found.listing.manifest; !path.empty()) {
    TANDEM_ASSIGN_OR_RETURN(const std::string manifest,
                            ReadSmallFile(*found.location.filesystem, path));
    StatusOr<SchemaPtr> keys = ParseManifest(manifest);
    TANDEM_RETURN_IF_ERROR(
        Annotate(keys.status(), absl::StrCat("'", found.location.Display(path), "'")));
    found.key_types = *std::move(keys);
    found.has_all_keys = RelativeTo(found.listing.base, path) == kManifestName;
  }
  return found;
}

// The rows of `partitions.values` that pass every filter that mentions only keys.
PodVector<std::int32_t> SurvivingFiles(const Partitions& partitions, std::span<const Expr> filters,
                                       Pool* pool) {
  Scope scope;
  Layout layout;
  for (const FieldPtr& key : partitions.schema->fields())
    layout.Add(scope.emplace_back(layout.size(), key).id);
  std::vector<int> votes(partitions.values.rows);
  int voters = 0;
  for (const Expr& filter : filters) {
    const StatusOr<BoundPtr> bound =
        scope.empty() ? UsageError("no keys") : BindPredicate(filter, scope);
    if (!bound.ok() || (*bound)->traits().varies || (*bound)->columns().empty()) continue;
    // An error is left to the scan, where an earlier filter may spare the row.
    const StatusOr<Column> verdicts = (*bound)->Evaluate({partitions.values, layout, pool});
    if (!verdicts.ok()) continue;
    ++voters;
    for (const std::int32_t row : TrueRows(*verdicts, pool)) ++votes[row];
  }
  PodVector<std::int32_t> survivors(pool);
  for (std::int32_t row = 0; row < partitions.values.rows; ++row) {
    if (votes[row] == voters) survivors.push_back(row);
  }
  return survivors;
}

class Opener {
 public:
  Opener(QueryContext& context, ScanSource source)
      : context_(context), source_(std::move(source)) {}

  Future<std::shared_ptr<Dataset>> Run(std::vector<Expr> filters) {
    TANDEM_CO_ASSIGN_OR_RETURN(const bool first_only, TakeSchemaOption());
    const auto find = [source = source_, connections = context_.io().capacity()] {
      return Find(source, connections);
    };
    TANDEM_CO_ASSIGN_OR_RETURN(const Found found,
                               co_await RunIoWithRetries(context_, "list", find));
    TANDEM_CO_RETURN_IF_ERROR(ChooseFiles(found, filters));
    // Even with every file ruled out, the columns have to come from one.
    const bool none_left = dataset_->files.empty() && source_.snapshot == nullptr;
    if (none_left) dataset_->files.push_back({found.listing.files[0]});
    TANDEM_CO_RETURN_IF_ERROR(co_await ChooseFormat());
    if (source_.snapshot != nullptr) {
      dataset_->file_schema = source_.snapshot->file_schema;
    } else {
      TANDEM_CO_RETURN_IF_ERROR(
          co_await UniteSchemas(first_only ? 1 : std::ssize(dataset_->files)));
      TANDEM_CO_RETURN_IF_ERROR(CheckDeclaredNames());
    }
    if (none_left) {
      dataset_->files.clear();
      dataset_->rows = dataset_->row_groups = 0;
    }
    co_return dataset_;
  }

 private:
  StatusOr<bool> TakeSchemaOption() {
    const auto option = source_.options.extract("schema");
    if (!option || option.mapped() == std::vector<std::string>{"union"}) return false;
    if (option.mapped() == std::vector<std::string>{"first"}) return true;
    return UsageError("schema must be 'union' or 'first'");
  }

  Status ChooseFiles(const Found& found, std::span<const Expr> filters) {
    dataset_->location = found.location;
    dataset_->base = found.listing.base;
    std::vector<std::string_view> paths;
    for (const FileEntry& file : found.listing.files)
      paths.push_back(RelativeTo(found.listing.base, file.path));
    TANDEM_ASSIGN_OR_RETURN(
        dataset_->partitions,
        ParsePartitions(paths, *found.key_types, found.has_all_keys, context_.pool()));
    for (const std::int32_t row : SurvivingFiles(dataset_->partitions, filters, context_.pool())) {
      DataFile& file = dataset_->files.emplace_back(found.listing.files[row], row);
      if (file.entry.size == FileEntry::kPipe) file.pipe = dataset_->Open(context_, file);
    }
    dataset_->files_skipped = std::ssize(paths) - std::ssize(dataset_->files);
    return absl::OkStatus();
  }

  Future<Format> SniffFormat(const DataFile& file) {
    const std::unique_ptr<ByteStream> stream =
        Decompress(dataset_->Open(context_, file)->Stream(InputFile::Pass::kPeek), context_.pool());
    const StatusOr<BufferPtr> head = co_await stream->Next();
    if (!head.ok()) co_return dataset_->Blame(file, head.status());
    const std::string_view bytes = *head == nullptr ? "" : std::string_view(**head);
    if (bytes.starts_with("PAR1")) co_return Format::kParquet;
    if (bytes.starts_with("ARROW1") || bytes.starts_with("\xFF\xFF\xFF\xFF"))
      co_return Format::kArrow;
    co_return absl::StripLeadingAsciiWhitespace(absl::StripPrefix(bytes, "\xEF\xBB\xBF"))
            .starts_with('{')
        ? Format::kJsonLines
        : Format::kCsv;
  }

  Future<> ChooseFormat() {
    std::optional<Format> format =
        source_.snapshot != nullptr ? source_.snapshot->format : source_.format;
    const DataFile* named_by = nullptr;
    for (const DataFile& file : dataset_->files) {
      const std::optional<Format> own = FormatOfPath(file.entry.path);
      if (!own || (format && named_by == nullptr)) continue;
      if (format && own != format) {
        co_return DataError("'", named_by->entry.path, "' and '", file.entry.path,
                            "' are in different formats; choose files with a glob, such as '*.",
                            FormatName(*format), "'");
      }
      format = own;
      named_by = &file;
    }
    // A stray file, such as a.csv.bak, would pass for text unnoticed.
    for (const DataFile& file : dataset_->files) {
      const std::string& path = file.entry.path;
      if (named_by != nullptr && (format == Format::kCsv || format == Format::kJsonLines) &&
          !FormatOfPath(path) && absl::StrContains(BaseName(path), '.')) {
        co_return DataError("'", path, "' is not named as ", FormatName(*format),
                            "; choose files with a glob, such as '*.", FormatName(*format), "'");
      }
    }
    if (!format) {
      TANDEM_CO_ASSIGN_OR_RETURN(format, co_await SniffFormat(dataset_->files[0]));
    }
    dataset_->format_name = *format;
    TANDEM_CO_ASSIGN_OR_RETURN(dataset_->format, MakeFormat(*format));
    co_return absl::OkStatus();
  }

  StatusOr<FileFormatPtr> MakeFormat(Format format) const {
    if (format == Format::kCsv) return MakeCsvFormat(source_.options);
    if (format == Format::kJsonLines) return MakeJsonFormat(source_.options);
    if (format == Format::kParquet) return MakeParquetFormat(source_.options);
    if (!source_.options.empty())
      return UsageError(FormatName(format), " has no option '", source_.options.begin()->first,
                        "'; it takes only schema");
    return MakeIpcFormat();
  }

  // A key's values come from the paths, which would hide those of a file outside its directories.
  Status CheckKeys(const DataFile& file, const arrow::Schema& schema) const {
    const Partitions& partitions = dataset_->partitions;
    for (int i = 0; i < partitions.schema->num_fields(); ++i) {
      const std::string& key = partitions.schema->field(i)->name();
      if (!partitions.values.columns[i].validity()[file.partition_row] &&
          schema.GetFieldIndex(key) >= 0 &&
          !HasPartitionKey(RelativeTo(dataset_->base, file.entry.path), key)) {
        return DataError("it has a column '", key, "', but is in no ", key,
                         "= directory as the other files are; read it apart, with UNION ALL");
      }
    }
    return absl::OkStatus();
  }

  Future<> Inspect(DataFile& file, InputFilePtr input, FileSummary& summary) {
    file.inspected = true;
    ++context_.stats().files_opened;
    StatusOr<FileSummary> inspected = co_await dataset_->format->Inspect(std::move(input));
    if (!inspected.ok()) co_return dataset_->Blame(file, inspected.status());
    summary = *std::move(inspected);
    if (const Status keyed = CheckKeys(file, *summary.schema); !keyed.ok())
      co_return dataset_->Blame(file, keyed);
    const std::int64_t cached = cached_bytes_ += summary.details_bytes;
    if (cached <= std::min(kFooterCacheBytes, context_.memory_limit_bytes() / 8) ||
        file.pipe != nullptr) {
      file.details = summary.details;
    }
    summary.details = nullptr;
    co_return absl::OkStatus();
  }

  Future<> InspectGroup(std::span<DataFile> files, std::span<FileSummary> summaries) {
    std::vector<InputFilePtr> inputs;
    for (const DataFile& file : files) inputs.push_back(dataset_->Open(context_, file));
    if (inputs.size() > 1)
      TANDEM_CO_RETURN_IF_ERROR(co_await InputFile::PrefetchTails(context_, inputs));
    for (std::size_t i = 0; i < files.size(); ++i)
      TANDEM_CO_RETURN_IF_ERROR(co_await Inspect(files[i], std::move(inputs[i]), summaries[i]));
    co_return absl::OkStatus();
  }

  // Waking an I/O thread takes longer than reading a footer from a local disk's cache, so files go
  // in groups, as long as there are enough to keep every thread busy.
  std::int64_t GroupSize(std::int64_t files, int width) const {
    constexpr std::int64_t kLargestGroup = 16;
    if (dataset_->format_name != Format::kParquet || !dataset_->location.on_local_disk() ||
        context_.options().read_latency > Duration::zero()) {
      return 1;
    }
    return std::clamp<std::int64_t>(files / width / 4, 1, kLargestGroup);
  }

  // In waves, so that only so many schemas are held at a time, and in order, so that errors repeat.
  Future<> UniteSchemas(std::int64_t count) {
    constexpr std::int64_t kWaveFiles = 1024;
    const bool is_text =
        dataset_->format_name == Format::kCsv || dataset_->format_name == Format::kJsonLines;
    const int width = is_text && dataset_->location.on_local_disk()
                          ? context_.lanes()
                          : context_.io().capacity() + context_.threads();
    SchemaUnion united(dataset_->format->guesses_types());
    const auto add = [](std::optional<std::int64_t>& total, std::optional<std::int64_t> more) {
      total = total && more ? std::optional(*total + *more) : std::nullopt;
    };
    if (count == std::ssize(dataset_->files)) dataset_->rows = dataset_->row_groups = 0;
    for (std::int64_t first = 0; first < count; first += kWaveFiles) {
      std::vector<FileSummary> summaries(std::min(kWaveFiles, count - first));
      const std::int64_t group = GroupSize(std::ssize(summaries), width);
      const auto inspect = [&](std::int64_t i) {
        const std::int64_t size = std::min(group, std::ssize(summaries) - i * group);
        return InspectGroup(std::span(dataset_->files).subspan(first + i * group, size),
                            std::span(summaries).subspan(i * group, size));
      };
      const Status inspected = co_await context_.ForEach(
          "read schema", (std::ssize(summaries) + group - 1) / group, width, inspect);
      if (!inspected.ok()) co_return context_.stop_token().status();
      for (std::int64_t i = 0; i < std::ssize(summaries); ++i) {
        TANDEM_CO_RETURN_IF_ERROR(
            united.Add(summaries[i].schema,
                       dataset_->location.Display(dataset_->files[first + i].entry.path)));
        if (united.schema()->num_fields() > kMaxColumns) {
          co_return absl::ResourceExhaustedError(absl::StrCat(
              "'", source_.uri, "' has more than the limit of ", kMaxColumns, " columns"));
        }
        add(dataset_->rows, summaries[i].rows);
        add(dataset_->row_groups, summaries[i].row_groups);
      }
    }
    dataset_->file_schema = united.schema();
    if (is_text && united.schema()->num_fields() == 0)
      co_return DataError("'", source_.uri, "' is empty, so it has no columns");
    co_return absl::OkStatus();
  }

  Status CheckDeclaredNames() const {
    const auto types = source_.options.find("types");
    for (std::size_t i = 0; types != source_.options.end() && i < types->second.size(); i += 2) {
      const Status found =
          FindName("column", types->second[i], dataset_->file_schema->field_names()).status();
      if (!found.ok()) return UsageError("in types: ", found.message());
    }
    return absl::OkStatus();
  }

  QueryContext& context_;
  ScanSource source_;
  std::shared_ptr<Dataset> dataset_ = std::make_shared<Dataset>();
  Counter cached_bytes_ = 0;
};

}  // namespace

std::int64_t Dataset::bytes() const {
  std::int64_t total = 0;
  for (const DataFile& file : files) total += std::max<std::int64_t>(file.entry.size, 0);
  return total;
}

InputFilePtr Dataset::Open(QueryContext& context, const DataFile& file) const {
  return file.pipe != nullptr ? file.pipe
                              : std::make_shared<InputFile>(context, location, file.entry);
}

Status Dataset::Blame(const DataFile& file, const Status& status) const {
  if (absl::IsCancelled(status)) return status;
  return Annotate(status, file.entry.path == "-"
                              ? "standard input"
                              : absl::StrCat("'", location.Display(file.entry.path), "'"));
}

Future<std::shared_ptr<Dataset>> OpenDataset(QueryContext& context, ScanSource source,
                                             std::vector<Expr> filters) {
  Opener opener(context, std::move(source));
  co_return co_await opener.Run(std::move(filters));
}

}  // namespace tandem::acero_lite
