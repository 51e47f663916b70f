// Finds the files that a path, directory or glob names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/acero_lite/io/location.h"

namespace tandem::acero_lite {

struct FileEntry {
  static constexpr std::int64_t kPipe = -1;

  std::string path;
  std::int64_t size = 0;  // kPipe for what can be read only once, from start to end.
  std::int64_t modified_nanos = 0;
};

struct Listing {
  std::string base;              // The directory that partition keys count from.
  std::vector<FileEntry> files;  // In natural order. There is at least one.
  std::string manifest;          // The path of the dataset's manifest, if it has one.
};

// What a write leaves in a dataset beside its data. See docs/writing.md.
inline constexpr std::string_view kManifestName = "_tandem.json";
inline constexpr std::string_view kPendingMarkerPrefix = "_tandem_pending_";

// Skips hidden names and documentation. Refuses the tables of Delta, Iceberg and Hudi, and a
// dataset with an unfinished write. "-" is standard input. Blocks.
StatusOr<Listing> ListFiles(const Location& location);

// Compares runs of digits as numbers, so that part-2 comes before part-10.
bool NaturalLess(std::string_view a, std::string_view b);

inline bool IsHiddenName(std::string_view name) {
  return name.starts_with('.') || name.starts_with('_');
}
inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// `path` without the directory `base` that it lies in.
std::string_view RelativeTo(std::string_view base, std::string_view path);

// A small file, whole. Blocks.
StatusOr<std::string> ReadSmallFile(arrow::fs::FileSystem& filesystem, const std::string& path);

}  // namespace tandem::acero_lite
