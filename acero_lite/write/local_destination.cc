// Everything is written under a hidden name beside the destination, flushed, and then put in its
// place by one rename. A mode that keeps old files links them into the new directory first, so that
// appending is a single step too.
//
// A writer holds a lock on its staging directory, so one that can be locked was left by a dead
// writer. A lock on the parent directory makes writers take turns to start and to commit.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include "arrow/filesystem/filesystem.h"

#include "tandem/acero_lite/formats/partitioning.h"
#include "tandem/acero_lite/write/destination.h"

namespace tandem::acero_lite {
namespace {

namespace fs = std::filesystem;

Status SystemError(std::string_view action, const fs::path& path) {
  return absl::UnknownError(absl::StrCat("cannot ", action, " '", path.string(),
                                         "': ", std::generic_category().message(errno)));
}

class Descriptor {
 public:
  static StatusOr<Descriptor> Open(const fs::path& path, int flags) {
    const int value = open(path.c_str(), flags | O_CLOEXEC, 0666);
    if (value < 0) return SystemError("open", path);
    return Descriptor(value);
  }

  // Held until the descriptor goes.
  static StatusOr<Descriptor> Lock(const fs::path& directory, int flags = 0) {
    TANDEM_ASSIGN_OR_RETURN(Descriptor opened,
                            Open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    while (flock(*opened, LOCK_EX | flags) != 0) {
      if (errno != EINTR) return SystemError("lock", directory);
    }
    return opened;
  }

  Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Descriptor() {
    if (value_ >= 0) close(value_);
  }

  int operator*() const { return value_; }

 private:
  explicit Descriptor(int value) : value_(value) {}
  int value_;
};

Status Flush(const fs::path& path) {
  TANDEM_ASSIGN_OR_RETURN(const Descriptor file, Descriptor::Open(path, O_RDONLY));
  return fsync(*file) == 0 ? absl::OkStatus() : SystemError("flush", path);
}

// std::filesystem reports by throwing.
template <class Fn>
auto CatchFileErrors(Fn fn) -> decltype(fn()) {
  try {
    return fn();
  } catch (const fs::filesystem_error& error) {
    return absl::UnknownError(error.what());
  }
}

// Holds no descriptor between calls, so any number of files can be open.
class LocalFile final : public OutputFile {
 public:
  explicit LocalFile(fs::path path) : path_(std::move(path)) {}

  Status Append(std::span<const BufferPtr> buffers) override {
    TANDEM_ASSIGN_OR_RETURN(const Descriptor file,
                            Descriptor::Open(path_, O_WRONLY | O_CREAT | O_APPEND));
    for (const BufferPtr& buffer : buffers) {
      for (std::string_view rest(*buffer); !rest.empty();) {
        const ssize_t written = write(*file, rest.data(), rest.size());
        if (written < 0 && errno != EINTR) return SystemError("write", path_);
        rest.remove_prefix(std::max<ssize_t>(written, 0));
      }
    }
    // Starts the disk on it now, which leaves little for Close to wait for. It is only a hint.
    sync_file_range(*file, 0, 0, SYNC_FILE_RANGE_WRITE);
    return absl::OkStatus();
  }

  Status Close() override { return Flush(path_); }

 private:
  fs::path path_;
};

class LocalDestination final : public Destination {
 public:
  explicit LocalDestination(WriteTarget target)
      : target_(std::move(target)),
        path_(fs::weakly_canonical(fs::absolute(target_.location.path))),
        staging_prefix_(absl::StrCat(".", path_.filename().string().substr(0, 128), ".tandem-")),
        staging_(path_.parent_path() / (staging_prefix_ + token_)),
        staged_(staging_ / "new") {}

  Status Open() {
    if (!fs::exists(path_.parent_path())) return absl::OkStatus();
    TANDEM_ASSIGN_OR_RETURN(const Descriptor turn, Descriptor::Lock(path_.parent_path()));
    for (const fs::directory_entry& entry : fs::directory_iterator(path_.parent_path())) {
      if (entry.path().filename().string().starts_with(staging_prefix_) &&
          Descriptor::Lock(entry.path(), LOCK_NB).ok())
        fs::remove_all(entry.path());
    }
    return Survey(nullptr).status();
  }

  StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& directory,
                                               std::int64_t number) override {
    return CatchFileErrors([&]() -> StatusOr<std::unique_ptr<OutputFile>> {
      TANDEM_RETURN_IF_ERROR(Stage(directory));
      if (!is_directory()) return std::make_unique<LocalFile>(staged_);
      for (const fs::path& name : fs::path(directory)) {
        if (name.native().size() > NAME_MAX)
          return DataError("the partition '", name.native().substr(0, 40),
                           "...' needs a name longer than the ", NAME_MAX,
                           " bytes that a directory can have");
      }
      fs::create_directories(staged_ / directory);
      // Beside old files, the token keeps names apart, and puts the new rows after the old.
      const bool alone = target_.mode == WriteMode::kError || target_.mode == WriteMode::kOverwrite;
      return std::make_unique<LocalFile>(
          staged_ / directory /
          absl::StrCat("part-", alone ? "" : token_ + "-", number, target_.extension));
    });
  }

  Status Commit(const arrow::Schema& keys, bool supersedes_top) override {
    return CatchFileErrors([&]() -> Status {
      if (!staging_lock_) return absl::OkStatus();  // There was nothing to add.
      TANDEM_ASSIGN_OR_RETURN(const Descriptor turn, Descriptor::Lock(path_.parent_path()));
      TANDEM_ASSIGN_OR_RETURN(const ExistingDataset old, Survey(&keys));
      if (is_directory()) TANDEM_RETURN_IF_ERROR(CompleteDirectory(old, keys, supersedes_top));
      if (fs::exists(path_)) fs::permissions(staged_, fs::status(path_).permissions());
      TANDEM_RETURN_IF_ERROR(target_.stop.status());
      // A plain rename replaces a file or an empty directory, and works on every filesystem.
      const bool swaps = fs::is_directory(path_) && !fs::is_empty(path_);
      if (renameat2(AT_FDCWD, staged_.c_str(), AT_FDCWD, path_.c_str(),
                    swaps ? RENAME_EXCHANGE : 0) != 0)
        return SystemError("publish", path_);
      // The new data is there for all to see, so an error now would invite a rerun that adds it
      // twice.
      fsync(*turn);
      return absl::OkStatus();
    });
  }

  void CleanUp() override {
    std::error_code ignored;  // The next write will try again.
    if (staging_lock_) fs::remove_all(staging_, ignored);
    staging_lock_.reset();
  }

 private:
  bool is_directory() const { return target_.shape == WriteTarget::Shape::kDirectory; }

  Status Stage(const std::string& directory) {
    const std::scoped_lock lock(mutex_);
    written_.insert(directory);
    if (staging_lock_) return absl::OkStatus();
    fs::create_directories(path_.parent_path());
    TANDEM_ASSIGN_OR_RETURN(const Descriptor turn, Descriptor::Lock(path_.parent_path()));
    if (mkdir(staging_.c_str(), 0700) != 0) return SystemError("create", staging_);
    TANDEM_ASSIGN_OR_RETURN(staging_lock_, Descriptor::Lock(staging_));
    return absl::OkStatus();
  }

  StatusOr<ExistingDataset> Survey(const arrow::Schema* keys) const {
    ExistingDataset old;
    if (!fs::exists(path_)) return old;
    if (fs::is_directory(path_) != is_directory()) {
      if (target_.mode == WriteMode::kError) return ExistsError(target_);
      return absl::FailedPreconditionError(absl::StrCat(
          "refusing to replace ", target_.Display(),
          is_directory() ? ", a file, with a directory" : ", a directory, with a file"));
    }
    if (!is_directory())
      return target_.mode == WriteMode::kError ? StatusOr<ExistingDataset>(ExistsError(target_))
                                               : old;
    struct stat own{};
    struct stat parent{};
    if (stat(path_.c_str(), &own) == 0 && stat(path_.parent_path().c_str(), &parent) == 0 &&
        own.st_dev != parent.st_dev) {
      return absl::FailedPreconditionError(
          absl::StrCat(target_.Display(),
                       " is a mount point, which cannot be replaced in one step; write to a "
                       "directory within it"));
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_)) {
      if (entry.is_symlink() || !entry.is_directory())
        old.files.push_back(entry.path().lexically_relative(path_));
      if (!old.files.empty() && target_.mode == WriteMode::kError) break;
    }
    if (const fs::path manifest = path_ / kManifestName; fs::exists(manifest)) {
      TANDEM_ASSIGN_OR_RETURN(old.manifest, ReadSmallFile(*target_.location.filesystem, manifest));
    }
    TANDEM_RETURN_IF_ERROR(old.Check(target_, keys));
    return old;
  }

  Status CompleteDirectory(const ExistingDataset& old, const arrow::Schema& keys,
                           bool supersedes_top) const {
    const std::vector<std::string> written(written_.begin(), written_.end());
    for (const std::string& file : old.files) {
      if (IsReplaced(target_.mode, file, written, supersedes_top)) continue;
      fs::create_directories((staged_ / file).parent_path());
      fs::create_hard_link(path_ / file, staged_ / file);
    }
    // Old data without a manifest has its keys' types inferred, and must go on doing so.
    if (keys.num_fields() > 0 && !fs::exists(staged_ / kManifestName) &&
        (target_.mode == WriteMode::kOverwrite || !old.has_data())) {
      LocalFile manifest(staged_ / kManifestName);
      TANDEM_RETURN_IF_ERROR(manifest.Append(
          std::array<BufferPtr, 1>{arrow::Buffer::FromString(FormatManifest(keys))}));
      TANDEM_RETURN_IF_ERROR(manifest.Close());
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staged_)) {
      if (entry.is_directory()) TANDEM_RETURN_IF_ERROR(Flush(entry.path()));
    }
    return Flush(staged_);
  }

  const WriteTarget target_;
  const std::string token_ = NewWriteToken();
  const fs::path path_;
  const std::string staging_prefix_;
  const fs::path staging_;
  const fs::path staged_;  // Within staging_: what is to become the destination.

  std::mutex mutex_;  // Guards all below while files are being written.
  std::optional<Descriptor> staging_lock_;
  std::set<std::string> written_;
};

}  // namespace

StatusOr<std::unique_ptr<Destination>> OpenLocalDestination(const WriteTarget& target) {
  return CatchFileErrors([&]() -> StatusOr<std::unique_ptr<Destination>> {
    auto destination = std::make_unique<LocalDestination>(target);
    TANDEM_RETURN_IF_ERROR(destination->Open());
    return destination;
  });
}

}  // namespace tandem::acero_lite
