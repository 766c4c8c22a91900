#pragma once

#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/backend.hpp"
#include "support/fork_safe_mutex.hpp"

namespace gyre::runtime {

class Pool;

/// Memory on loan from a pool, which must outlive it. Whoever queues work on a block holds it until that work has
/// ended, so a block that comes back can be reused at once, on any stream.
class Block {
 public:
  Block() = default;
  Block(Pool& pool, std::uint64_t address, std::uint64_t bytes) : pool_(&pool), address_(address), bytes_(bytes) {}
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(address_, other.address_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  Pool* pool_ = nullptr;
  std::uint64_t address_ = 0, bytes_ = 0;
};

class Pool {
 public:
  Pool(Backend& backend, Memory kind, std::uint64_t budget) : backend_(backend), kind_(kind), budget_(budget) {}
  ~Pool() { trim(); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// At least `bytes`, aligned to 256; for 0, an empty block. Throws Error (OutOfMemory).
  [[nodiscard]] Block acquire(std::uint64_t bytes);
  /// How much more the budget allows.
  [[nodiscard]] std::uint64_t room();
  /// Gives the idle blocks back to the device, which may put off freeing them.
  void trim() noexcept;

 private:
  friend Block;
  void release(std::uint64_t address, std::uint64_t bytes) noexcept;
  std::uint64_t allocate(std::uint64_t bytes);

  Backend& backend_;
  Memory kind_;
  std::uint64_t budget_;
  ForkSafeMutex mutex_;  ///< Never held in a call of the driver, which may get stuck.
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> idle_;  ///< Addresses, by size.
  std::uint64_t idle_bytes_ = 0, used_bytes_ = 0, peak_bytes_ = 0;
};

}  // namespace gyre::runtime
