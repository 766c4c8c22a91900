#pragma once

#include <map>
#include <mutex>

#include "cuda/context.hpp"
#include "runtime/backend.hpp"

namespace gyre::cuda {

/// Throws Error (Argument) if using a stream of the caller's would disturb the capture of a graph.
void require_no_capture(const Context& context, CUstream_st* stream);

/// As those of Backend.
[[nodiscard]] bool is_capturing(const Context& context, CUstream_st* stream);
std::shared_ptr<const std::atomic<bool>> watch_capture(const Context& context, CUstream_st* stream);

/// What the driver must make for a Stream.
struct StreamParts {
  explicit StreamParts(const Context& context);

  StreamHandle stream;
  EventHandle ordering;
};

class Stream final : public runtime::Stream {
 public:
  Stream(const Context& context, StreamParts parts);
  ~Stream() override;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void copy(std::uint64_t to, std::uint64_t from, std::uint64_t bytes) override;
  void fill(std::uint64_t address, std::uint64_t count, std::uint32_t pattern, std::size_t unit) override;
  void follow(runtime::Stream& other) override;
  void take_over(runtime::Stream& other) override;
  void enter_foreign(void* stream) override;
  void leave_foreign() override;
  void capture(void* stream, const std::function<void()>& work) override;
  void mark(std::size_t number) override;
  void await_mark(std::size_t number) override;
  double microseconds_between(std::size_t first, std::size_t second) override;
  bool is_idle() override;
  void synchronize() override;

  /// Where to queue.
  [[nodiscard]] CUstream_st* handle();

 private:
  CUevent_st* record_order(CUstream_st* stream);
  CUevent_st* event(std::size_t number);

  const Context& context_;
  StreamHandle handle_;
  EventHandle ordering_;
  CUstream_st* foreign_ = nullptr;
  CUevent_st* foreign_end_ = nullptr;  ///< Set once Traffic has been told of it.
  /// If the work is in a stream that others now add to: where it ends.
  std::atomic<CUevent_st*> end_ = nullptr;
  std::mutex mutex_;
  std::map<std::size_t, EventHandle> events_;
};

}  // namespace gyre::cuda
