#include "runtime/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "gyre/device.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace gyre {
namespace {

namespace fs = std::filesystem;

// An entry is the magic, its key, a checksum of the content, then the content.
constexpr std::string_view magic = "GYRECCH1", extension = ".gyrecache";
constexpr std::size_t digest_bytes = 32, header_bytes = magic.size() + 2 * digest_bytes;

struct CachedFile {
  fs::file_time_type used;
  std::uint64_t bytes;
  fs::path path;
};

/// Entries, and the temporary files of writers that were killed.
std::vector<CachedFile> own_files(const std::string& folder) {
  std::vector<CachedFile> files;
  std::error_code ignored;
  for (fs::directory_iterator file(folder, ignored); file != fs::directory_iterator(); file.increment(ignored)) {
    const std::string name = file->path().filename();
    const std::string_view rest = std::string_view(name).substr(std::min(name.size(), 2 * digest_bytes));
    const bool is_own = name.find_first_not_of("0123456789abcdef") == 2 * digest_bytes &&
                        (rest == extension || (rest.starts_with(extension) && rest.ends_with(".tmp")));
    if (!is_own) continue;
    std::error_code vanished;
    const std::uint64_t bytes = file->file_size(vanished);
    if (!vanished) files.push_back({file->last_write_time(vanished), bytes, file->path()});
  }
  return files;
}

CacheUsage usage_of(const std::vector<CachedFile>& files) {
  CacheUsage usage{files.size()};
  for (const CachedFile& file : files) usage.bytes += file.bytes;
  return usage;
}

/// Whoever can write the folder can make this process run their machine code.
bool is_private(const std::string& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

std::string default_cache_folder() {
  const auto variable = [](const char* name) { return secure_getenv(name); };
  if (const char* chosen = variable("GYRE_CACHE_DIR")) return chosen;
  if (const char* base = variable("XDG_CACHE_HOME"); base != nullptr && *base == '/') return concat(base, "/gyre");
  const char* home = variable("HOME");
  return home != nullptr && *home == '/' ? concat(home, "/.cache/gyre") : "";
}

CacheUsage cache_usage(const std::string& folder) { return usage_of(own_files(folder)); }

CacheUsage clear_cache(const std::string& folder) {
  const std::vector<CachedFile> files = own_files(folder);
  for (const CachedFile& file : files) {
    std::error_code failure;
    if (fs::remove(file.path, failure); failure) {
      throw Error(ErrorKind::Io, concat("cannot delete ", ticked(file.path.string()), ": ", failure.message()),
                  "check the folder's permissions");
    }
  }
  return usage_of(files);
}

namespace runtime {

struct DiskCache::Writer {
  [[nodiscard]] std::string path(const Digest& key) const { return concat(folder, '/', hex(key.view()), extension); }

  [[nodiscard]] bool make_folder() const {
    std::error_code ignored;
    fs::create_directories(fs::path(folder).parent_path(), ignored);
    mkdir(folder.c_str(), S_IRWXU);
    return is_private(folder) && access(folder.c_str(), W_OK) == 0;
  }

  void write(const Digest& key, const std::string& bytes) {
    const std::scoped_lock one_at_a_time(writing);
    if (!make_folder()) return;
    write_file(path(key), {magic, key.view(), blake3(bytes).view(), bytes}, Durability::Disposable);
    // Other processes add to the folder too, so its size is counted afresh now and then.
    const std::uint64_t added = header_bytes + bytes.size();
    if (room >= added) {
      room -= added;
      return;
    }
    std::error_code ignored;
    std::vector<CachedFile> files = own_files(folder);
    std::ranges::sort(files, {}, &CachedFile::used);
    std::uint64_t total = usage_of(files).bytes;
    for (auto oldest = files.begin(); total > most_bytes; total -= (oldest++)->bytes) fs::remove(oldest->path, ignored);
    room = std::min(most_bytes - total, most_bytes / 16);
  }

  std::string folder;
  std::uint64_t most_bytes = 0, room = 0;
  std::mutex writing, mutex;
  std::condition_variable finished;
  std::size_t pending = 0;
};

DiskCache::DiskCache(std::string folder, std::uint64_t most_bytes)
    : writer_(std::make_shared<Writer>()), generation_(fork_generation()) {
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  writer_->folder = std::move(folder);
  writer_->most_bytes = most_bytes;
}

bool DiskCache::is_usable() const { return writer_->make_folder(); }

void DiskCache::flush() const {
  if (generation_ != fork_generation()) return;
  std::unique_lock lock(writer_->mutex);
  writer_->finished.wait(lock, [&] { return writer_->pending == 0; });
}

std::optional<std::string> DiskCache::find(const Digest& key) const {
  const std::string path = writer_->path(key);
  struct stat status{};
  if (!is_private(writer_->folder) || lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  std::string file;
  try {
    file = read_file(path, writer_->most_bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (file.size() < header_bytes) return std::nullopt;
  std::string content = file.substr(header_bytes);
  if (!file.starts_with(concat(magic, key.view(), blake3(content).view()))) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return content;
}

void DiskCache::store(const Digest& key, std::string bytes) {
  if (writer_->folder.empty()) return;
  const std::scoped_lock lock(writer_->mutex);
  run_in_background([writer = writer_, key, bytes = std::move(bytes)] {
    try {
      writer->write(key, bytes);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the entry is simply made again next time.
    }
    const std::scoped_lock done(writer->mutex);
    --writer->pending;
    writer->finished.notify_all();
  });
  ++writer_->pending;
}

}  // namespace runtime
}  // namespace gyre
