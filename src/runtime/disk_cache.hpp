#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "support/hash.hpp"

namespace gyre::runtime {

/// Opaque bytes by key, in a folder that many processes may share. Nothing here ever fails: a folder that is missing,
/// full, read-only or open to others' writes is a cache that holds nothing.
class DiskCache {
 public:
  /// An empty `folder` is no cache.
  DiskCache(std::string folder, std::uint64_t most_bytes);
  ~DiskCache() { flush(); }
  DiskCache(const DiskCache&) = delete;
  DiskCache& operator=(const DiskCache&) = delete;

  [[nodiscard]] std::optional<std::string> find(const Digest& key) const;
  /// Writes and evicts on a helper thread, so that a cold run does not wait for the disk.
  void store(const Digest& key, std::string bytes);

  /// Waits for what is being stored.
  void flush() const;
  /// Whether anything could be stored. It makes the folder if need be.
  [[nodiscard]] bool is_usable() const;

 private:
  struct Writer;
  std::shared_ptr<Writer> writer_;
  unsigned generation_;
};

}  // namespace gyre::runtime
