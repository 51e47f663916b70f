// An object store cannot rename, so a dataset's files are written in place, under names that carry
// the write's token. A marker makes scans refuse the dataset meanwhile, and tells a later write how
// to resolve one that was killed: remove its files or, if it lists old ones to go, finish removing
// those.

#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>

#include "absl/strings/match.h"
#include "arrow/filesystem/filesystem.h"
#include "arrow/io/interfaces.h"
#include "nlohmann/json.hpp"

#include "tandem/acero_lite/formats/partitioning.h"
#include "tandem/acero_lite/write/destination.h"

namespace tandem::acero_lite {
namespace {

using arrow::fs::FileInfo;
using nlohmann::json;

constexpr int kMarkerVersion = 1;
// A writer renews its marker as it goes. One on another machine is taken for dead after a long
// silence.
constexpr auto kRenewalPeriod = std::chrono::minutes(1);
constexpr auto kLongSilence = std::chrono::minutes(15);

// Process ids mean the same thing only within one boot of one container.
std::string ThisHost() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  std::array<char, 64> pid_space{};
  std::ignore = readlink("/proc/self/ns/pid", pid_space.data(), pid_space.size() - 1);
  return absl::StrCat(name.data(), " ", pid_space.data());
}

class StoreDestination final : public Destination {
 public:
  explicit StoreDestination(WriteTarget target)
      : target_(std::move(target)), store_(*target_.location.filesystem) {}

  Status Open() { return Survey(nullptr).status(); }

  bool buffers_files() const override { return true; }

  StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& directory,
                                               std::int64_t number) override {
    std::string path = target_.location.path;
    if (is_directory()) {
      path = PathOf(absl::StrCat(directory, directory.empty() ? "" : "/", "part-", token_, "-",
                                 number, target_.extension));
      TANDEM_RETURN_IF_ERROR(RenewMarker());
      // Real object stores need no directories, and would keep an empty object for each.
      if (store_.type_name() != "s3") TANDEM_RETURN_IF_ERROR(store_.CreateDir(PathOf(directory)));
    }
    TANDEM_ASSIGN_OR_RETURN(auto stream, store_.OpenOutputStream(path));
    const std::scoped_lock lock(mutex_);
    written_.insert(directory);
    created_.push_back(path);
    return std::make_unique<File>(*this, streams_.emplace_back(std::move(stream)));
  }

  Status Commit(const arrow::Schema& keys, bool supersedes_top) override {
    if (created_.empty()) return absl::OkStatus();
    TANDEM_ASSIGN_OR_RETURN(const ExistingDataset old, Survey(&keys));
    TANDEM_RETURN_IF_ERROR(target_.stop.status());
    if (!is_directory()) return AsStatus(streams_[0]->Close());
    const std::vector<std::string> written(written_.begin(), written_.end());
    json plan = {{"remove", json::array()}};
    std::vector<std::string> rowless;  // These hold the schema until the write is sure to stand.
    for (const std::string& file : old.files) {
      if (IsReplaced(target_.mode, file, written, /*supersedes_top=*/false)) {
        plan["remove"].push_back(file);
      } else if (IsReplaced(target_.mode, file, written, supersedes_top)) {
        rowless.push_back(file);
      }
    }
    if (keys.num_fields() > 0 && (target_.mode == WriteMode::kOverwrite || !old.has_data()))
      plan["manifest"] = FormatManifest(keys);
    // Once old files start to go there is no way back. Any other write is undone unless its marker
    // is gone, since a rerun would otherwise add its rows twice.
    if (target_.mode == WriteMode::kOverwrite || target_.mode == WriteMode::kOverwritePartitions) {
      TANDEM_RETURN_IF_ERROR(PutMarker(plan));
      committed_ = true;
    }
    TANDEM_RETURN_IF_ERROR(Complete(plan, marker_));
    committed_ = true;
    for (const std::string& file : rowless) Remove(PathOf(file)).IgnoreError();
    return absl::OkStatus();
  }

  void CleanUp() override {
    // A stream that is merely dropped would publish what it has.
    for (const auto& stream : streams_) {
      if (!stream->closed()) ARROW_UNUSED(stream->Abort());
    }
    if (committed_ || !renewed_) return;
    // If any of this fails, the marker stays for the next write to act on. It must not say to go
    // on.
    Status removed = PutMarker(nullptr);
    for (const std::string& path : created_) {
      if (removed.ok()) removed = Remove(path);
    }
    if (removed.ok()) Remove(marker_).IgnoreError();
  }

 private:
  class File final : public OutputFile {
   public:
    File(StoreDestination& owner, std::shared_ptr<arrow::io::OutputStream> stream)
        : owner_(owner), stream_(std::move(stream)) {}

    Status Append(std::span<const BufferPtr> buffers) override {
      if (owner_.is_directory()) TANDEM_RETURN_IF_ERROR(owner_.RenewMarker());
      for (const BufferPtr& buffer : buffers) TANDEM_RETURN_IF_ERROR(stream_->Write(buffer));
      return absl::OkStatus();
    }

    // Closing publishes, so for a single file it waits for Commit.
    Status Close() override {
      return owner_.is_directory() ? AsStatus(stream_->Close()) : absl::OkStatus();
    }

   private:
    StoreDestination& owner_;
    std::shared_ptr<arrow::io::OutputStream> stream_;
  };

  bool is_directory() const { return target_.shape == WriteTarget::Shape::kDirectory; }
  std::string PathOf(std::string_view relative) const {
    return absl::StrCat(target_.location.path, relative.empty() ? "" : "/", relative);
  }

  arrow::Result<std::vector<FileInfo>> ListAll() {
    arrow::fs::FileSelector selector;
    selector.base_dir = target_.location.path;
    selector.recursive = selector.allow_not_found = true;
    return store_.GetFileInfo(selector);
  }

  Status Put(const std::string& path, std::string_view text) {
    TANDEM_ASSIGN_OR_RETURN(const auto stream, store_.OpenOutputStream(path));
    const arrow::Status written = stream->Write(text);
    const arrow::Status ended = written.ok() ? stream->Close() : stream->Abort();
    return AsStatus(written & ended);
  }

  Status Remove(const std::string& path) {
    const arrow::Status removed = store_.DeleteFile(path);
    if (removed.ok()) return absl::OkStatus();
    TANDEM_ASSIGN_OR_RETURN(const FileInfo info, store_.GetFileInfo(path));
    return info.IsFile() ? AsStatus(removed) : absl::OkStatus();
  }

  Status PutMarker(const json& plan) {
    return Put(
        marker_,
        json{{"version", kMarkerVersion}, {"host", ThisHost()}, {"pid", getpid()}, {"commit", plan}}
            .dump());
  }

  Status RenewMarker() {
    const std::scoped_lock lock(mutex_);
    if (renewed_ && Clock::now() - *renewed_ < kRenewalPeriod) return absl::OkStatus();
    if (!renewed_ && store_.type_name() != "s3")
      TANDEM_RETURN_IF_ERROR(store_.CreateDir(target_.location.path));
    renewed_ = Clock::now();
    return PutMarker(nullptr);
  }

  Status Complete(const json& plan, const std::string& marker) {
    for (const json& file : plan.at("remove")) {
      const auto relative = file.get<std::string>();
      if (absl::StrContains("/" + relative, "/../"))
        return DataError("the marker '", marker, "' names a file outside the dataset");
      TANDEM_RETURN_IF_ERROR(Remove(PathOf(relative)));
    }
    if (plan.contains("manifest"))
      TANDEM_RETURN_IF_ERROR(Put(PathOf(kManifestName), plan["manifest"].get<std::string>()));
    return Remove(marker);
  }

  static std::string_view TokenOf(std::string_view marker) {
    const std::string_view name = BaseName(marker).substr(kPendingMarkerPrefix.size());
    return name.substr(0, name.find('.'));
  }

  // Nothing if it has gone. Anything but an object if it was never finished.
  StatusOr<std::optional<json>> ReadMarker(const std::string& path) {
    const StatusOr<std::string> text = ReadSmallFile(store_, path);
    if (text.ok()) return std::optional(json::parse(*text, nullptr, /*allow_exceptions=*/false));
    TANDEM_ASSIGN_OR_RETURN(const FileInfo info, store_.GetFileInfo(path));
    return info.IsFile() ? text.status() : StatusOr<std::optional<json>>(std::optional<json>());
  }

  static bool IsAlive(const FileInfo& marker, const json& state) {
    const int pid = state.value("pid", 0);
    if (state.value("host", "") != ThisHost() || pid <= 0)
      return std::chrono::system_clock::now() - marker.mtime() < kLongSilence;
    return pid == getpid() ? Live().Has(TokenOf(marker.path()))
                           : kill(pid, 0) == 0 || errno == EPERM;
  }

  // Finishes or undoes the write of a dead process, and returns false if it is alive.
  StatusOr<bool> TryResolve(const FileInfo& marker) {
    TANDEM_ASSIGN_OR_RETURN(std::optional<json> state, ReadMarker(marker.path()));
    if (state && state->is_object()) {
      if (state->value("version", 0) != kMarkerVersion)
        return absl::UnimplementedError("the dataset has a marker from a newer version of Tandem");
      if (IsAlive(marker, *state)) return false;
      // It may have got further before it ended.
      TANDEM_ASSIGN_OR_RETURN(state, ReadMarker(marker.path()));
    }
    if (!state) return true;
    if (state->is_object() && state->value("commit", json()).is_object()) {
      TANDEM_RETURN_IF_ERROR(Complete(state->at("commit"), marker.path()));
      return true;
    }
    TANDEM_ASSIGN_OR_RETURN(const std::vector<FileInfo> entries, ListAll());
    for (const FileInfo& entry : entries) {
      if (entry.IsFile() &&
          BaseName(entry.path()).starts_with(absl::StrCat("part-", TokenOf(marker.path()), "-")))
        TANDEM_RETURN_IF_ERROR(Remove(entry.path()));
    }
    TANDEM_RETURN_IF_ERROR(Remove(marker.path()));
    return true;
  }

  // What is there, other than the files of writes under way.
  StatusOr<ExistingDataset> Survey(const arrow::Schema* keys) {
    TANDEM_ASSIGN_OR_RETURN(const FileInfo info, store_.GetFileInfo(target_.location.path));
    if (!is_directory() || info.IsFile()) {
      if (info.type() == arrow::fs::FileType::NotFound ||
          (keys != nullptr && store_.type_name() != "s3"))
        return ExistingDataset();
      if (target_.mode == WriteMode::kError || is_directory() || !info.IsFile())
        return ExistsError(target_);
      return ExistingDataset();
    }
    TANDEM_ASSIGN_OR_RETURN(const std::vector<FileInfo> entries, ListAll());

    std::vector<std::string_view> under_way = {token_};
    std::size_t own_entries = 0;
    for (const FileInfo& entry : entries) {
      if (absl::StrContains(entry.path(), token_)) {
        ++own_entries;
      } else if (BaseName(entry.path()).starts_with(kPendingMarkerPrefix)) {
        TANDEM_ASSIGN_OR_RETURN(const bool resolved, TryResolve(entry));
        if (resolved) return Survey(keys);
        if (target_.mode != WriteMode::kAppend)
          return absl::AbortedError(
              absl::StrCat("another write to ", target_.Display(), " is in progress"));
        under_way.push_back(TokenOf(entry.path()));
      }
    }
    if (keys != nullptr && own_entries != created_.size() + 1)
      return absl::AbortedError("another write took this one for dead, and removed its files");
    ExistingDataset old;
    for (const FileInfo& entry : entries) {
      const auto is_part_of = [&](std::string_view token) {
        return absl::StrContains(entry.path(), token);
      };
      if (!entry.IsFile() || std::ranges::any_of(under_way, is_part_of)) continue;
      if (old.files.emplace_back(RelativeTo(target_.location.path, entry.path())) != kManifestName)
        continue;
      TANDEM_ASSIGN_OR_RETURN(old.manifest, ReadSmallFile(store_, entry.path()));
    }
    // A write that failed at its last step leaves the manifest alone.
    if (old.files.size() == 1 && old.files[0] == kManifestName) return ExistingDataset();
    TANDEM_RETURN_IF_ERROR(old.Check(target_, keys));
    return old;
  }

  // The tokens of this process's writes that are under way.
  class LiveTokens {
   public:
    std::shared_ptr<void> Add(const std::string& token) {
      const std::scoped_lock lock(mutex_);
      return {this, [this, entry = tokens_.insert(token).first](void*) {
                const std::scoped_lock inner(mutex_);
                tokens_.erase(entry);
              }};
    }
    bool Has(std::string_view token) {
      const std::scoped_lock lock(mutex_);
      return tokens_.contains(token);
    }

   private:
    std::mutex mutex_;
    std::set<std::string, std::less<>> tokens_;
  };
  static LiveTokens& Live() { return internal::PerProcess<LiveTokens>(); }

  const WriteTarget target_;
  arrow::fs::FileSystem& store_;
  const std::string token_ = NewWriteToken();
  const std::shared_ptr<void> live_ = Live().Add(token_);
  const std::string marker_ = PathOf(absl::StrCat(kPendingMarkerPrefix, token_, ".json"));
  bool committed_ = false;

  std::mutex mutex_;  // Guards all below while files are being written.
  std::optional<TimePoint> renewed_;
  std::set<std::string> written_;
  std::vector<std::string> created_;
  std::vector<std::shared_ptr<arrow::io::OutputStream>> streams_;
};

}  // namespace

StatusOr<std::unique_ptr<Destination>> OpenStoreDestination(const WriteTarget& target) {
  auto destination = std::make_unique<StoreDestination>(target);
  TANDEM_RETURN_IF_ERROR(destination->Open());
  return destination;
}

}  // namespace tandem::acero_lite
