#include "tandem/acero_lite/io/listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/filesystem/filesystem.h"
#include "arrow/io/interfaces.h"

namespace tandem::acero_lite {
namespace {

using arrow::fs::FileInfo;
using arrow::fs::FileType;
using Segments = std::span<const std::string>;

constexpr std::string_view kWildcards = "*?[";

std::string ParentOf(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(
      slash == std::string_view::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1)));
}

bool IsDocumentation(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const std::string_view stem = absl::StripSuffix(lower, ".txt");
  return stem == "readme" || stem == "license" || lower.ends_with(".md") ||
         lower.ends_with(".crc") || lower.ends_with("_$folder$");
}

bool NameMatches(const std::string& pattern, std::string_view name) {
  if (IsHiddenName(name) && !IsHiddenName(pattern)) return false;
  return fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

// `pattern` follows a "**". It may match from any depth, and may end at a directory above the file.
bool MatchesBelow(Segments pattern, Segments names) {
  const auto any_depth = std::ranges::find(pattern, "**");
  const Segments run(pattern.begin(), any_depth);
  const auto found = std::ranges::search(
      names, run,
      [](const std::string& name, const std::string& glob) { return NameMatches(glob, name); });
  if (found.empty() && !run.empty()) return false;
  return any_depth == pattern.end() ||
         MatchesBelow({any_depth + 1, pattern.end()}, {found.end(), names.end()});
}

class Lister {
 public:
  explicit Lister(const Location& location) : location_(location) {}

  StatusOr<Listing> Run() && {
    const std::string& path = location_.path;
    TANDEM_ASSIGN_OR_RETURN(const FileInfo info, location_.filesystem->GetFileInfo(path));
    const std::size_t wildcard = path.find_first_of(kWildcards);
    if (info.IsDirectory()) {
      listing_.base = path;
      TANDEM_RETURN_IF_ERROR(Expand(path, {}));
    } else if (info.type() != FileType::NotFound) {
      Add(info);
      listing_.base = ParentOf(path);
      return std::move(listing_);
    } else if (wildcard != std::string::npos) {
      listing_.base = ParentOf(path.substr(0, wildcard));
      const std::vector<std::string> pattern =
          absl::StrSplit(path.substr(path.rfind('/', wildcard) + 1), '/', absl::SkipEmpty());
      TANDEM_RETURN_IF_ERROR(Expand(listing_.base, pattern));
    } else {
      return absl::NotFoundError("no such file or directory");
    }
    TANDEM_RETURN_IF_ERROR(CheckEnclosingTable());
    if (listing_.files.empty())
      return absl::NotFoundError(info.IsDirectory() ? "the directory holds no data files"
                                                    : "no files match");
    std::ranges::sort(listing_.files, NaturalLess, &FileEntry::path);
    return std::move(listing_);
  }

 private:
  void Add(const FileInfo& file) {
    listing_.files.push_back({std::string(absl::StripPrefix(file.path(), "./")),
                              file.IsFile() ? file.size() : FileEntry::kPipe,
                              file.mtime().time_since_epoch().count()});
  }

  // Every listing passes through here, so that no way of naming a table's files gets round the
  // checks.
  StatusOr<std::vector<FileInfo>> List(const std::string& directory, bool recursive) {
    arrow::fs::FileSelector selector;
    selector.base_dir = directory;
    selector.recursive = recursive;
    selector.allow_not_found = true;
    TANDEM_ASSIGN_OR_RETURN(std::vector<FileInfo> entries,
                            location_.filesystem->GetFileInfo(selector));
    for (const FileInfo& entry : entries) TANDEM_RETURN_IF_ERROR(Check(entry));
    return entries;
  }

  Status Check(const FileInfo& entry) {
    const std::string_view name = BaseName(entry.path());
    const char* table = name == "_delta_log" ? "Delta Lake" : name == ".hoodie" ? "Hudi" : nullptr;
    if (name.ends_with(".metadata.json") && BaseName(ParentOf(entry.path())) == "metadata")
      table = "Iceberg";
    if (table != nullptr) {
      return absl::FailedPreconditionError(absl::StrCat(
          "this is part of a ", table, " table, whose bare files include deleted rows"));
    }
    if (name.starts_with(kPendingMarkerPrefix)) {
      return absl::FailedPreconditionError(absl::StrCat("a write is in progress or was killed ('",
                                                        location_.Display(entry.path()),
                                                        "'); wait for it, or run it again"));
    }
    if (name == kManifestName && entry.path().size() <= listing_.base.size() + 1 + name.size())
      listing_.manifest = entry.path();
    return absl::OkStatus();
  }

  Status Expand(const std::string& directory, Segments pattern) {
    const bool recursive = pattern.empty() || pattern[0] == "**";
    TANDEM_ASSIGN_OR_RETURN(const std::vector<FileInfo> entries, List(directory, recursive));
    for (const FileInfo& entry : entries) {
      const std::vector<std::string> names =
          absl::StrSplit(RelativeTo(directory, entry.path()), '/');
      if (recursive) {
        const bool wanted = std::ranges::none_of(names, IsHiddenName) &&
                            !IsDocumentation(names.back()) && MatchesBelow(pattern, names);
        if (wanted && entry.IsFile()) Add(entry);
      } else if (NameMatches(pattern[0], names[0])) {
        if (entry.IsDirectory()) TANDEM_RETURN_IF_ERROR(Expand(entry.path(), pattern.subspan(1)));
        if (entry.IsFile() && pattern.size() == 1) Add(entry);
      }
    }
    return absl::OkStatus();
  }

  // The base may be one partition of a dataset, or the data directory of an Iceberg table.
  Status CheckEnclosingTable() {
    std::string root = listing_.base;
    while (absl::StrContains(BaseName(root), '=')) root = ParentOf(root);
    if (root != listing_.base) TANDEM_RETURN_IF_ERROR(List(root, false));
    if (BaseName(root) == "data" && (location_.on_local_disk() || absl::StrContains(root, '/'))) {
      const Status metadata = List(ParentOf(root) + "/metadata", false).status();
      if (absl::StrContains(metadata.message(), "Iceberg")) return metadata;
    }
    return absl::OkStatus();
  }

  const Location& location_;
  Listing listing_;
};

// Takes a leading run of digits, without its leading zeros.
std::string_view TakeNumber(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

StatusOr<Listing> ListFiles(const Location& location) {
  if (location.path == "-") return Listing{.files = {{"-", FileEntry::kPipe}}};
  StatusOr<Listing> listing = Lister(location).Run();
  if (!listing.ok())
    return Annotate(listing.status(), absl::StrCat("'", location.Display(location.path), "'"));
  return listing;
}

bool NaturalLess(std::string_view a, std::string_view b) {
  std::string_view x = a;
  std::string_view y = b;
  while (!x.empty() && !y.empty()) {
    if (absl::ascii_isdigit(x[0]) && absl::ascii_isdigit(y[0])) {
      const std::string_view m = TakeNumber(x);
      const std::string_view n = TakeNumber(y);
      if (m != n) return std::pair(m.size(), m) < std::pair(n.size(), n);
    } else if (x[0] == y[0]) {
      x.remove_prefix(1);
      y.remove_prefix(1);
    } else {
      break;
    }
  }
  return x == y ? a < b : x < y;
}

std::string_view RelativeTo(std::string_view base, std::string_view path) {
  path = absl::StripPrefix(absl::StripPrefix(path, "./"),
                           base == "." ? "" : absl::StripPrefix(base, "./"));
  return absl::StripPrefix(path, "/");
}

StatusOr<std::string> ReadSmallFile(arrow::fs::FileSystem& filesystem, const std::string& path) {
  TANDEM_ASSIGN_OR_RETURN(const auto file, filesystem.OpenInputFile(path));
  TANDEM_ASSIGN_OR_RETURN(const std::int64_t size, file->GetSize());
  TANDEM_ASSIGN_OR_RETURN(const BufferPtr bytes, file->ReadAt(0, std::min(size, 256 * kMiB)));
  return bytes->ToString();
}

}  // namespace tandem::acero_lite
