// Hive partitioning: directories named key=value, and the manifest that records the keys' types.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/acero_lite/data/batch.h"

namespace tandem::acero_lite {

struct Partitions {
  SchemaPtr schema;
  Batch values;  // A row per file. A key that a file's path lacks is null.
};

// `paths` are relative to the dataset. Keys that `known` does not type are BIGINT or DATE if all
// their values are spelled just as those types print, and otherwise text. Its keys are there even
// if no path has them, when `complete`.
StatusOr<Partitions> ParsePartitions(std::span<const std::string_view> paths,
                                     const arrow::Schema& known, bool complete, Pool* pool);

// Whether some directory of the relative `path` gives `key` a value, or null.
bool HasPartitionKey(std::string_view path, std::string_view key);

// One level of a path. Whatever the text, it is a single visible name that reads back the same.
std::string PartitionDirectory(std::string_view key, std::optional<std::string_view> value);

// Directories as PartitionDirectory would spell them, however their writer escaped them.
std::string CanonicalDirectories(std::string_view directories);

// Whether values of this working type survive being written into a path.
bool IsPartitionType(const arrow::DataType& type);

// Of a type that IsPartitionType. Null stays null.
StatusOr<ArrayPtr> PartitionTexts(const Column& values, Pool* pool);

std::string FormatManifest(const arrow::Schema& keys);
StatusOr<SchemaPtr> ParseManifest(std::string_view text);

}  // namespace tandem::acero_lite
