#include "tandem/acero_lite/write/write_job.h"

#include <filesystem>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "arrow/filesystem/filesystem.h"
#include "arrow/util/compression.h"

#include "tandem/acero_lite/expr/scope.h"
#include "tandem/acero_lite/expr/type_names.h"
#include "tandem/acero_lite/formats/dataset.h"
#include "tandem/acero_lite/formats/schema_union.h"

namespace tandem::acero_lite {
namespace {

using arrow::Compression;
using Shape = WriteTarget::Shape;

bool IsText(Format format) { return format == Format::kCsv || format == Format::kJsonLines; }

StatusOr<Compression::type> CompressionOf(const WriteOptions& options, Format format) {
  const Compression::type by_name = absl::EndsWithIgnoreCase(options.uri, ".gz") ? Compression::GZIP
                                    : absl::EndsWithIgnoreCase(options.uri, ".zst")
                                        ? Compression::ZSTD
                                        : Compression::UNCOMPRESSED;
  const std::string name = absl::AsciiStrToLower(options.compression);
  if (name.empty())
    return IsText(format)               ? by_name
           : format == Format::kParquet ? Compression::SNAPPY
                                        : Compression::UNCOMPRESSED;
  const auto codec = arrow::util::Codec::GetCompressionType(name == "none"  ? "uncompressed"
                                                            : name == "lz4" ? "lz4_raw"
                                                                            : name);
  if (!codec.ok())
    return UsageError("unknown compression '", name,
                      "'; choose from none, snappy, zstd, gzip, lz4, brotli");
  return *codec;
}

// Blocks.
StatusOr<WriteTarget> TargetOf(const WriteOptions& options, const QueryContext& context) {
  const std::optional<Format> by_name =
      options.uri.ends_with('/') ? std::nullopt : FormatOfPath(options.uri);
  WriteTarget target{.format = options.format.value_or(by_name.value_or(Format::kParquet)),
                     .mode = options.mode,
                     .stop = context.stop_token()};
  TANDEM_ASSIGN_OR_RETURN(
      target.location, ResolveLocation(options.uri, options.filesystem, context.io().capacity()));
  TANDEM_ASSIGN_OR_RETURN(const Compression::type codec, CompressionOf(options, target.format));
  const bool compressed_text = IsText(target.format) && codec != Compression::UNCOMPRESSED;
  target.extension = absl::StrCat(".", FormatName(target.format),
                                  !compressed_text             ? ""
                                  : codec == Compression::GZIP ? ".gz"
                                                               : ".zst");

  std::error_code missing;
  const auto there = target.location.on_local_disk()
                         ? std::filesystem::status(target.location.path, missing)
                         : std::filesystem::file_status();
  const bool several =
      !options.partition_by.empty() || options.max_rows_per_file || options.target_file_bytes;
  const bool keeps_old =
      options.mode == WriteMode::kAppend || options.mode == WriteMode::kOverwritePartitions;
  // Such as `-o out.txt --format csv`.
  const bool names_a_file =
      by_name ||
      (options.format && !options.uri.ends_with('/') &&
       absl::StrContains(BaseName(options.uri).substr(std::min<std::size_t>(1, options.uri.size())),
                         '.'));
  if (options.uri == "-" || std::filesystem::is_other(there)) {
    target.shape = Shape::kStream;
  } else {
    target.shape =
        several || !names_a_file ||
                (std::filesystem::is_directory(there) && options.mode != WriteMode::kError)
            ? Shape::kDirectory
            : Shape::kFile;
  }
  if (target.shape == Shape::kStream && several)
    return UsageError("partitions and file sizes need a directory to write to");
  if (target.shape == Shape::kFile && keeps_old)
    return UsageError(
        "a single file cannot be added to; write to a directory, or use --mode overwrite");
  if (options.mode == WriteMode::kOverwritePartitions && options.partition_by.empty())
    return UsageError("overwrite-partitions needs --partition-by");
  if (options.max_rows_per_file.value_or(1) < 1 || options.target_file_bytes.value_or(1) < 1)
    return UsageError("a file's rows and size must be positive");
  return target;
}

char DelimiterOf(std::string_view name) {
  name = absl::StripSuffix(absl::StripSuffix(name, ".gz"), ".zst");
  if (name.ends_with(".tsv") || name.ends_with(".tab")) return '\t';
  return name.ends_with(".psv") ? '|' : ',';
}

}  // namespace

Future<std::shared_ptr<WriteJob>> WriteJob::Open(QueryContext& context, WriteOptions options) {
  const auto job = std::make_shared<WriteJob>();
  job->options = std::move(options);
  const auto open = [&]() -> Status {
    TANDEM_ASSIGN_OR_RETURN(job->target, TargetOf(job->options, context));
    const WriteTarget& target = job->target;
    const bool local = target.location.on_local_disk();
    TANDEM_ASSIGN_OR_RETURN(job->destination, target.shape == Shape::kStream
                                                  ? OpenStreamDestination(target)
                                              : local ? OpenLocalDestination(target)
                                                      : OpenStoreDestination(target));
    return absl::OkStatus();
  };
  TANDEM_CO_RETURN_IF_ERROR(co_await context.RunIo("open destination", open));
  if (job->options.mode != WriteMode::kAppend &&
      job->options.mode != WriteMode::kOverwritePartitions)
    co_return job;

  // A context of its own, so that a dataset which is missing or being written stops nothing.
  TANDEM_CO_ASSIGN_OR_RETURN(const auto probe,
                             QueryContext::Make(context.runtime(), {.stop = context.stop_token()}));
  ScanSource source{.uri = job->options.uri,

                    .filesystem = job->options.filesystem};
  const StatusOr<std::shared_ptr<Dataset>> old =
      co_await OpenDataset(*probe, std::move(source), {});
  if (old.ok()) {
    job->kept_schema = (*old)->file_schema;
    job->kept_is_empty = (*old)->rows == 0;
  }
  TANDEM_CO_RETURN_IF_ERROR(co_await probe->Close());
  co_return job;
}

Status WriteJob::Prepare(const SchemaPtr& declared, Pool* pool) {
  arrow::FieldVector key_fields;
  for (const std::string& name : options.partition_by) {
    const StatusOr<int> index = FindName("column", name, declared->field_names());
    if (!index.ok()) return UsageError("cannot partition: ", index.status().message());
    const FieldPtr& field = declared->field(key_columns.emplace_back(*index));
    if (!IsPartitionType(*WorkingType(field->type())) || field->name().empty())
      return UsageError("cannot partition by '", field->name(), "' of type ",
                        TypeName(*field->type()), "; cast it to text, a number or a date");
    if (std::ranges::count(key_columns, *index) > 1)
      return UsageError("cannot partition by '", name, "' twice");
    key_fields.push_back(arrow::field(field->name(), WorkingType(field->type())));
  }
  keys = arrow::schema(std::move(key_fields));
  arrow::FieldVector fields;
  absl::flat_hash_set<std::string> names;
  for (int i = 0; i < declared->num_fields(); ++i) {
    if (!names.insert(declared->field(i)->name()).second &&
        (target.shape != Shape::kStream || target.format == Format::kJsonLines)) {
      return UsageError("two columns are named '", declared->field(i)->name(),
                        "'; rename or drop one");
    }
    if (std::ranges::count(key_columns, i) == 0)
      fields.push_back(declared->field(data_columns.emplace_back(i)));
  }
  if (fields.empty() && target.format != Format::kArrow)
    return UsageError("there is no column to write, beside the partition keys");

  EncoderOptions encoding{.schema = arrow::schema(std::move(fields)), .pool = pool};
  if (kept_schema != nullptr && !IsText(target.format)) {
    SchemaUnion united(/*text_settles=*/false);
    TANDEM_RETURN_IF_ERROR(united.Add(kept_schema, options.uri));
    TANDEM_RETURN_IF_ERROR(united.Add(encoding.schema, "the new rows"));
  }
  TANDEM_ASSIGN_OR_RETURN(encoding.compression, CompressionOf(options, target.format));
  const std::string name = absl::AsciiStrToLower(BaseName(options.uri));
  const bool is_file = target.shape == Shape::kFile;
  TANDEM_ASSIGN_OR_RETURN(encoder,
                          target.format == Format::kParquet ? MakeParquetEncoder(encoding)
                          : target.format == Format::kArrow
                              ? MakeIpcEncoder(encoding, target.shape == Shape::kStream ||
                                                             (is_file && name.ends_with(".arrows")))
                          : target.format == Format::kCsv
                              ? MakeCsvEncoder(encoding, is_file ? DelimiterOf(name) : ',')
                              : MakeJsonEncoder(encoding));
  return absl::OkStatus();
}

Future<> WriteJob::Finish(QueryContext& context, Status outcome) {
  // Not skipped by a stop, which is when cleaning up matters most.
  const auto finish = [this, outcome = std::move(outcome)] {
    // Other readers refuse partitions beside the file that stood for the dataset while it was
    // empty.
    const bool supersedes_top = kept_is_empty && !key_columns.empty() && rows > 0;
    const Status committed = outcome.ok() ? destination->Commit(*keys, supersedes_top) : outcome;
    destination->CleanUp();
    return committed;
  };
  return context.Track(context.io().Submit(finish, {.name = "commit"}));
}

}  // namespace tandem::acero_lite
