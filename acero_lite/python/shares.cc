#include "tandem/acero_lite/python/shares.h"

#include <filesystem>

#include "absl/strings/escaping.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/dictionary.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "nlohmann/json.hpp"

namespace tandem::acero_lite::python {
namespace {

using nlohmann::json;

// Of stored data, so that a share's rows fit comfortably in a worker.
constexpr std::int64_t kShareBytes = 64 * kMiB;

StatusOr<std::string> SchemaText(const arrow::Schema& schema) {
  TANDEM_ASSIGN_OR_RETURN(const BufferPtr bytes, arrow::ipc::SerializeSchema(schema));
  return absl::Base64Escape(std::string_view(*bytes));
}

StatusOr<SchemaPtr> SchemaFrom(const std::string& text) {
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes)) return DataError("the share is corrupt");
  arrow::io::BufferReader reader(arrow::Buffer::FromString(std::move(bytes)));
  arrow::ipc::DictionaryMemo dictionaries;
  return AsStatusOr(arrow::ipc::ReadSchema(&reader, &dictionaries));
}

}  // namespace

StatusOr<std::vector<std::string>> SplitIntoShares(Runtime& runtime, const Declaration& pipeline,
                                                   std::optional<int> count) {
  using namespace stages;
  if (count.value_or(1) < 1) return UsageError("the number of partitions must be positive");
  std::vector<Expr> filters;
  const Declaration* step = &pipeline;
  for (; !step->inputs().empty(); step = step->inputs().data()) {
    if (!step->IsOneOf<Where, Select, Extend, Set, Rename, Drop, Alias>()) {
      return step->position().Error(
          "this stage needs all the rows, so it would be wrong on each share; aggregate, sort, "
          "limit and join in Dask instead");
    }
    if (!step->IsOneOf<Where, Alias>()) filters.clear();
    if (const auto* where = std::get_if<Where>(&step->stage()))
      std::ranges::copy(Conjuncts(where->predicate), std::back_inserter(filters));
  }
  const auto* scan = std::get_if<Scan>(&step->stage());
  if (scan == nullptr || scan->source.uri == "-") return UsageError("only files can be shared out");
  ScanSource source = scan->source;
  // Workers have working directories of their own.
  if (source.uri.find("://") == std::string::npos)
    source.uri = std::filesystem::absolute(source.uri);
  TANDEM_ASSIGN_OR_RETURN(const auto dataset,
                          runtime.Wait(Inspect(runtime, source, std::move(filters))));

  json share = {{"uri", source.uri},
                {"base", dataset->base},
                {"format", FormatName(dataset->format_name)},
                {"files", json::array()}};
  TANDEM_ASSIGN_OR_RETURN(share["file_schema"], SchemaText(*dataset->file_schema));
  TANDEM_ASSIGN_OR_RETURN(share["partition_schema"], SchemaText(*dataset->partitions.schema));
  const std::int64_t total = std::max<std::int64_t>(dataset->bytes(), 1);
  const std::int64_t wanted = count ? *count : total / kShareBytes + 1;
  // A file goes to the share in which its middle falls.
  std::vector<std::string> shares;
  std::int64_t before = 0;
  std::int64_t current = 0;
  for (const DataFile& file : dataset->files) {
    const auto index =
        static_cast<std::int64_t>(Int128{before + file.entry.size / 2} * wanted / total);
    if (std::exchange(current, index) != index && !share["files"].empty()) {
      shares.push_back(share.dump());
      share["files"].clear();
    }
    share["files"].push_back({file.entry.path, file.entry.size, file.entry.modified_nanos});
    before += file.entry.size;
  }
  shares.push_back(share.dump());
  return shares;
}

StatusOr<Declaration> OnShare(const Declaration& pipeline, const std::string& share) {
  if (!pipeline.inputs().empty()) {
    TANDEM_ASSIGN_OR_RETURN(Declaration input, OnShare(pipeline.inputs()[0], share));
    return Declaration(pipeline.stage(), {std::move(input)}, pipeline.position());
  }
  const json fields = json::parse(share);
  auto snapshot = std::make_shared<DatasetSnapshot>(
      fields.at("base"), FormatNamed(fields.at("format").get<std::string>()).value());
  for (const json& file : fields.at("files"))
    snapshot->files.push_back({file.at(0), file.at(1), file.at(2)});
  TANDEM_ASSIGN_OR_RETURN(snapshot->file_schema, SchemaFrom(fields.at("file_schema")));
  TANDEM_ASSIGN_OR_RETURN(snapshot->partition_schema, SchemaFrom(fields.at("partition_schema")));
  ScanSource source = std::get<stages::Scan>(pipeline.stage()).source;
  source.uri = fields.at("uri");
  source.snapshot = std::move(snapshot);
  return Declaration::Scan(std::move(source));
}

}  // namespace tandem::acero_lite::python
