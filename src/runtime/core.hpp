#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/pool.hpp"
#include "support/fork_safe_mutex.hpp"

namespace gyre::runtime {

class Job;
class Core;

/// What a job has to itself while it runs.
struct Workspace {
  Block status, mailbox, table, table_copy;
  std::size_t table_words = 0;
  bool are_statuses_clear = false;
  std::unique_ptr<Stream> stream;
};

/// One use of memory by one item of a job.
struct User {
  static constexpr std::size_t several = ~std::size_t{0};  ///< Items of a batch that write views of one buffer.

  std::shared_ptr<Job> job;
  std::size_t item = 0;
};

/// Resident memory, and the unfinished jobs that touch it.
struct Allocation {
  Allocation(std::shared_ptr<Core> core, std::uint64_t bytes);
  Allocation(std::shared_ptr<Core> core, std::uint64_t address, std::shared_ptr<void> owner);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  std::shared_ptr<Core> core;
  Block block;
  std::shared_ptr<void> owner;  ///< Of memory that is the caller's.
  std::uint64_t address = 0, bytes = 0;
  bool is_wrapped = false;  ///< It is the caller's.

  // Only Place touches these, under its lock.
  User writer;
  std::vector<std::shared_ptr<Job>> readers;
  std::optional<Error> spoilt_by;  ///< The error of a writer that nobody waited for.
};

[[nodiscard]] DeviceOptions with_default_sinks(DeviceOptions options);

/// The Error for whatever is being thrown.
[[nodiscard]] Error current_error();

/// What all users of one open device share.
class Core : public std::enable_shared_from_this<Core> {
 public:
  /// Both of the options' sinks must be set.
  Core(std::unique_ptr<Backend> opened, DeviceOptions options);

  /// Throws if the device is lost, or this is a forked child that cannot use it.
  void require_usable() const;
  void mark_lost(const Error& cause);

  /// Waits in the driver for all that is in the stream, and counts that.
  void await(Stream& stream);

  std::unique_ptr<Workspace> acquire_workspace();
  void release_workspace(std::unique_ptr<Workspace> workspace);

  /// New pinned memory, or `own` made so.
  std::shared_ptr<void> pinned_memory(void* own, std::uint64_t bytes);
  /// What keeps a range pinned, if it is.
  std::shared_ptr<void> find_pinned(const void* data, std::uint64_t bytes);

  const std::unique_ptr<Backend> backend;
  const DeviceOptions options;
  Meters& meters;
  Pool device_pool, pinned_pool;

  std::atomic<std::size_t> unfinished_jobs = 0;

 private:
  struct PinnedRange {
    std::uint64_t end;
    std::weak_ptr<void> owner;
  };

  ForkSafeMutex mutex_;
  std::atomic<bool> is_lost_ = false;
  std::string why_lost_;
  std::vector<std::unique_ptr<Workspace>> idle_workspaces_;
  std::map<std::uint64_t, PinnedRange> pinned_;
};

}  // namespace gyre::runtime
