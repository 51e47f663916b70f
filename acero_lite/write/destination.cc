#include "tandem/acero_lite/write/destination.h"

#include <algorithm>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"

#include "tandem/acero_lite/formats/partitioning.h"

namespace tandem::acero_lite {
namespace {

// What Spark, Hadoop, Dask and desktops leave beside the data.
bool IsSidecar(std::string_view name) {
  return name == kManifestName || name == "_SUCCESS" || name == "_metadata" ||
         name == "_common_metadata" || name == ".DS_Store" ||
         (name.starts_with('.') && name.ends_with(".crc"));
}

bool IsData(std::string_view path) {
  const std::vector<std::string_view> names = absl::StrSplit(path, '/');
  return std::ranges::none_of(names, IsHiddenName) && FormatOfPath(path);
}

// The keys, as paths spell them, or nothing if some directory is not a partition's.
std::optional<std::vector<std::string>> KeysOf(std::string_view path) {
  std::vector<std::string> keys = absl::StrSplit(path, '/');
  keys.pop_back();
  for (std::string& key : keys) {
    if (!absl::StrContains(key, '=')) return std::nullopt;
    key.resize(key.find('='));
  }
  return keys;
}

// As with month=01, which a write of the integer 1 would neither join nor replace.
bool RespellsAnInteger(std::string_view path, const arrow::Schema& keys) {
  const std::vector<std::string_view> levels = absl::StrSplit(path, '/');
  for (int i = 0; i < keys.num_fields(); ++i) {
    const std::string_view text = levels[i].substr(levels[i].find('=') + 1);
    std::int64_t value = 0;
    if (arrow::is_integer(keys.field(i)->type()->id()) && absl::SimpleAtoi(text, &value) &&
        absl::StrCat(value) != text)
      return true;
  }
  return false;
}

}  // namespace

StatusOr<WriteMode> ParseWriteMode(std::string_view name) {
  if (name == "error") return WriteMode::kError;
  if (name == "append") return WriteMode::kAppend;
  if (name == "overwrite") return WriteMode::kOverwrite;
  if (name == "overwrite-partitions") return WriteMode::kOverwritePartitions;
  return UsageError("unknown mode '", name,
                    "'; choose from error, append, overwrite, overwrite-partitions");
}

Status ExistsError(const WriteTarget& target) {
  return absl::AlreadyExistsError(
      absl::StrCat(target.Display(), " already exists; choose another path, or set --mode"));
}

bool ExistingDataset::has_data() const { return std::ranges::any_of(files, IsData); }

Status ExistingDataset::Check(const WriteTarget& target, const arrow::Schema* keys) const {
  if (files.empty()) return absl::OkStatus();
  if (target.mode == WriteMode::kError) return ExistsError(target);
  const auto refuse = [&](auto... why) {
    return absl::FailedPreconditionError(
        absl::StrCat("refusing to write to ", target.Display(), ": ", why...));
  };
  std::vector<std::string> new_keys;
  for (int i = 0; keys != nullptr && i < keys->num_fields(); ++i)
    new_keys.push_back((*KeysOf(PartitionDirectory(keys->field(i)->name(), "") + "/"))[0]);
  for (const std::string& file : files) {
    const auto old_keys = KeysOf(file);
    if (!old_keys || !(IsData(file) || IsSidecar(BaseName(file))))
      return refuse("it holds '", file, "', which is not part of a dataset");
    // A dataset may be overwritten in another format, but not a folder of someone's own files.
    if (!IsData(file) ||
        (target.mode == WriteMode::kOverwrite &&
         (FormatOfPath(file) == target.format || BaseName(file).starts_with("part-"))))
      continue;
    if (FormatOfPath(file) != target.format)
      return refuse("it holds '", file, "', which is not ", FormatName(target.format));
    // A partitioned dataset with no rows has one file at its top, for the schema.
    if (keys != nullptr && *old_keys != new_keys && (manifest.empty() || !old_keys->empty())) {
      return refuse("it is partitioned by (", absl::StrJoin(*old_keys, ", "), "), not (",
                    absl::StrJoin(new_keys, ", "), ")");
    }
    if (keys != nullptr && *old_keys == new_keys && RespellsAnInteger(file, *keys))
      return refuse("the partition of '", file, "' is text, and the new rows' is an integer");
  }
  if (keys == nullptr || manifest.empty() || target.mode == WriteMode::kOverwrite)
    return absl::OkStatus();
  TANDEM_ASSIGN_OR_RETURN(const SchemaPtr old_keys, ParseManifest(manifest));
  if (old_keys->Equals(*keys)) return absl::OkStatus();
  return refuse("its partition keys are ", arrow::StructType(old_keys->fields()).ToString(),
                ", not ", arrow::StructType(keys->fields()).ToString());
}

bool IsReplaced(WriteMode mode, std::string_view path, std::span<const std::string> written,
                bool supersedes_top) {
  // The summaries that other writers keep would no longer list every file.
  if (mode == WriteMode::kOverwrite || path == "_metadata") return true;
  const std::size_t slash = path.rfind('/');
  if (supersedes_top && slash == std::string_view::npos && IsData(path)) return true;
  return mode == WriteMode::kOverwritePartitions &&
         std::ranges::binary_search(written, CanonicalDirectories(path.substr(
                                                 0, slash == std::string_view::npos ? 0 : slash)));
}

std::string NewWriteToken() {
  std::random_device random;
  return absl::StrFormat("%d-%08x%08x", absl::ToUnixMicros(absl::Now()), random(), random());
}

}  // namespace tandem::acero_lite
