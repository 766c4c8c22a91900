#include "runtime/pool.hpp"

#include <algorithm>
#include <bit>

#include "runtime/waiting.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre::runtime {
namespace {

constexpr std::uint64_t least_block = 256;

/// Sixteen sizes to each power of two, so that like requests share blocks and little is wasted.
std::uint64_t size_class(std::uint64_t bytes) {
  return round_up(bytes, std::max(std::bit_floor(bytes) / 16, least_block));
}

}  // namespace

Block::~Block() {
  if (pool_ != nullptr) pool_->release(address_, bytes_);
}

Block Pool::acquire(std::uint64_t bytes) {
  if (bytes == 0) return {};
  std::uint64_t size = bytes > budget_ ? bytes : size_class(bytes);
  bool is_hoarding = false;
  bool may_fit = false;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto like = idle_.find(size); like != idle_.end() && !like->second.empty()) {
      const std::uint64_t address = like->second.back();
      like->second.pop_back();
      idle_bytes_ -= size;
      used_bytes_ += size;
      backend_.meters.pool_hits += 1;
      return {*this, address, size};
    }
    if (size > budget_ - used_bytes_) size = bytes;  // Rounding up must never be what breaks the budget.
    may_fit = size <= budget_ - used_bytes_;
    // Sizes that never come again would otherwise pile up to the whole budget.
    constexpr std::uint64_t always_kept = 256ULL << 20;
    is_hoarding = idle_bytes_ > std::max(2 * peak_bytes_, always_kept);
  }
  backend_.meters.pool_misses += 1;
  std::uint64_t address = is_hoarding ? 0 : allocate(size);
  if (address == 0) {
    trim();
    address = allocate(size);
  }
  if (address == 0 && may_fit) {
    poll("memory that running kernels keep from being freed", Pace::Relaxed,
         [&] { return backend_.has_released_all(); });
    address = allocate(size);
  }
  if (address != 0) return {*this, address, size};
  const std::scoped_lock lock(mutex_);
  throw Error(ErrorKind::OutOfMemory,
              concat("out of ", kind_ == Memory::Device ? "device" : "pinned host", " memory: ", bytes,
                     " bytes wanted, ", used_bytes_, " in use, ", budget_, " allowed"),
              size > budget_ - used_bytes_
                  ? "free buffers, work in smaller parts, or raise the device's budget"
                  : "the system has less than the budget: free buffers, here or in other programs");
}

std::uint64_t Pool::allocate(std::uint64_t bytes) {
  const std::uint64_t unreleased = kind_ == Memory::Device ? backend_.unreleased_bytes() : 0;
  std::unique_lock lock(mutex_);
  if (const std::uint64_t room = budget_ - used_bytes_ - idle_bytes_; bytes > room || unreleased > room - bytes)
    return 0;
  used_bytes_ += bytes;  // Counted first, so that two threads cannot both take the last of the budget.
  lock.unlock();
  std::uint64_t address = 0;
  try {
    address = backend_.allocate(kind_, bytes);
  } catch (...) {
    lock.lock();
    used_bytes_ -= bytes;
    throw;
  }
  lock.lock();
  if (address == 0) used_bytes_ -= bytes;
  if (address != 0 && kind_ == Memory::Device) backend_.meters.pooled_bytes += bytes;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  return address;
}

std::uint64_t Pool::room() {
  const std::scoped_lock lock(mutex_);
  return budget_ - used_bytes_;
}

void Pool::release(std::uint64_t address, std::uint64_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  idle_[bytes].push_back(address);
  used_bytes_ -= bytes;
  idle_bytes_ += bytes;
}

void Pool::trim() noexcept {
  std::unique_lock lock(mutex_);
  const auto idle = std::exchange(idle_, {});
  if (kind_ == Memory::Device) backend_.meters.pooled_bytes -= idle_bytes_;
  idle_bytes_ = 0;
  lock.unlock();
  for (const auto& [bytes, addresses] : idle) {
    for (const std::uint64_t address : addresses) backend_.release(kind_, address, bytes);
  }
}

}  // namespace gyre::runtime
