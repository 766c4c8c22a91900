#include "cuda/backend.hpp"

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "cuda/compiled.hpp"
#include "cuda/stream.hpp"
#include "runtime/waiting.hpp"
#include "support/text.hpp"

namespace gyre::cuda {
namespace {

using runtime::address_of;
using runtime::Memory;
using runtime::pointer_to;

DeviceInfo describe(const Context& context, int ordinal) {
  const Driver& driver = context.driver;
  std::array<char, 256> name{};
  std::size_t memory = 0;
  driver.check(driver.cuDeviceGetName(name.data(), name.size() - 1, context.device), "name the GPU");
  driver.check(driver.cuDeviceTotalMem(&memory, context.device), "measure the GPU's memory");
  const int sm = 10 * context.attribute(capability_major) + context.attribute(capability_minor);
  if (sm < 70)
    throw Error(ErrorKind::NoDevice, concat("the ", name.data(), " is too old: it is sm_", sm),
                "Gyre needs sm_70 (Volta) or later");
  return {concat("cuda:", ordinal),
          name.data(),
          true,
          sm,
          driver.version,
          static_cast<unsigned>(context.attribute(processor_count)),
          memory};
}

std::uint64_t allocate_memory(const Context& context, Memory kind, std::uint64_t bytes) {
  Address device = 0;
  void* host = nullptr;
  const Driver& driver = context.driver;
  const Context::Scope scope(context);
  const Status status =
      kind == Memory::Device ? driver.cuMemAlloc(&device, bytes) : driver.cuMemHostAlloc(&host, bytes, host_mapped);
  if (status == out_of_memory) return 0;
  driver.check(status, "allocate memory");
  return kind == Memory::Device ? device : address_of(host);
}

void release_memory(const Context& context, Memory kind, std::uint64_t address, std::uint64_t bytes) noexcept {
  const auto call = [&driver = context.driver, kind, address] {
    return kind == Memory::Device ? driver.cuMemFree(address) : driver.cuMemFreeHost(pointer_to(address));
  };
  context.releases.make("memory", call, kind == Memory::Device ? bytes : 0);
}

class Gpu final : public runtime::Backend {
 public:
  Gpu(const Driver& driver, int ordinal, const DeviceOptions& options)
      : shared_context_(std::make_shared<Context>(driver, ordinal, options.log)),
        context_(*shared_context_),
        ordinal_(ordinal),
        library_(
            std::make_shared<Library>(shared_context_, options, info = describe(context_, ordinal), shared_meters)),
        interpreter_(std::make_shared<Interpreter>(library_)),
        tier_(options.tier),
        splitting_{.loops = options.loops,
                   .has_cooperative_launch = context_.attribute(has_cooperative_launch) != 0,
                   .has_while_nodes = driver.version >= first_with_while_nodes,
                   .slice_nanoseconds = static_cast<std::uint64_t>(
                       std::chrono::duration_cast<std::chrono::nanoseconds>(options.slice).count()),
                   .shared_bytes = library_->most_shared} {
    const Context::Scope scope(context_);
    if (make_spare_streams() && tier_ != Tier::Compile) static_cast<void>(interpreter_->if_built());
  }
  ~Gpu() override { library_->disk.flush(); }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  std::uint64_t allocate(Memory kind, std::uint64_t bytes) override {
    if (!runtime::Waiting::time_left()) return allocate_memory(context_, kind, bytes);
    // The driver may be stuck in another thread's call. Memory that comes after the time-out is freed again.
    const std::shared_ptr<std::uint64_t> address(new std::uint64_t(0),
                                                 [context = shared_context_, kind, bytes](const std::uint64_t* own) {
                                                   if (*own != 0) release_memory(*context, kind, *own, bytes);
                                                   delete own;
                                                 });
    runtime::run_aside("new memory", [&context = context_, address, kind, bytes] {
      *address = allocate_memory(context, kind, bytes);
    });
    return std::exchange(*address, 0);
  }

  void release(Memory kind, std::uint64_t address, std::uint64_t bytes) noexcept override {
    release_memory(context_, kind, address, bytes);
  }
  [[nodiscard]] std::uint64_t unreleased_bytes() const override { return context_.releases.bytes_put_off(); }
  bool has_released_all() override { return context_.releases.are_done(); }

  void pin(void* memory, std::uint64_t bytes) override {
    context_.call("pin the caller's memory", &Driver::cuMemHostRegister, memory, bytes, 0U);
  }
  /// This cannot be put off, since the caller may free the memory next, and another allocation take its addresses.
  void unpin(void* memory) noexcept override {
    const Traffic::Lull lull = context_.try_lull();
    context_.release("pinned memory", [&] { return context_.driver.cuMemHostUnregister(memory); });
  }

  /// The driver answers with zeros, and no error, for a pointer that it does not know.
  void require_reachable(std::uint64_t address, std::uint64_t bytes) override {
    const Context::Scope scope(context_);
    for (const std::uint64_t byte : {address, address + bytes - 1}) {
      int type = 0;
      int device = 0;
      std::array<int, 2> attributes{pointer_memory_type, pointer_device};
      std::array<void*, 2> answers{&type, &device};
      context_.call("look a pointer up", &Driver::cuPointerGetAttributes, 2U, attributes.data(), answers.data(), byte);
      if (type != 0 && (type != device_memory || device == ordinal_)) continue;
      throw Error(ErrorKind::Argument,
                  concat("the ", byte == address ? "first" : "last", " byte to wrap is not memory of ", info.name),
                  "check the pointer, its device and the count; host memory is passed as a range, not wrapped");
    }
  }

  void require_usable() const override { context_.driver.require_same_process(); }

  std::unique_ptr<runtime::Stream> make_stream() override {
    std::unique_lock lock(spares_mutex_);
    if (spare_streams_.empty()) {
      lock.unlock();
      return std::make_unique<Stream>(context_, StreamParts(context_));
    }
    StreamParts parts = std::move(spare_streams_.front());
    spare_streams_.pop_front();
    lock.unlock();
    return std::make_unique<Stream>(context_, std::move(parts));
  }

  void with_context(const std::function<void()>& work) override {
    const Context::Scope scope(context_);
    work();
  }

  void prepare_scout() override { scout(); }
  void queue_scout(runtime::Stream& stream) override {
    const Launch launch{.function = scout()->function, .threads = passes::abi::map_threads, .arguments = {0}};
    launch.queue(context_, static_cast<Stream&>(stream).handle());
  }

  void require_open(void* stream) override { require_no_capture(context_, static_cast<CUstream_st*>(stream)); }

  bool is_capturing(void* stream) override { return cuda::is_capturing(context_, static_cast<CUstream_st*>(stream)); }
  std::shared_ptr<const std::atomic<bool>> watch_capture(void* stream) override {
    return cuda::watch_capture(context_, static_cast<CUstream_st*>(stream));
  }

  void await_foreign(std::optional<void*> handle) override {
    if (!handle) return await_all();
    auto* const stream = static_cast<CUstream_st*>(*handle);
    EventHandle end;
    {
      const Context::Scope scope(context_);
      require_no_capture(context_, stream);
      if (context_.has_ended(stream)) return;
      // Asking the stream again could spoil a capture that another thread has begun in it meanwhile.
      end = context_.mark(stream);
    }
    if (!runtime::Waiting::is_limited())
      return context_.call("wait for the caller's stream", &Driver::cuEventSynchronize, end.get());
    runtime::poll("the caller's stream", runtime::Pace::Prompt, [&] { return context_.has_ended(end.get()); });
  }

  std::unique_ptr<runtime::Executable> compile(const runtime::Request& request) override {
    return std::make_unique<Compiled>(request, splitting_, tier_, interpreter_, *this);
  }

  bool warm() override {
    const bool is_kept = interpreter_->warm();
    if (tier_ != Tier::Compile) static_cast<void>(interpreter_->load());
    return is_kept;
  }
  bool needs_warming() override { return tier_ != Tier::Compile && interpreter_->needs_warming(); }

 private:
  static constexpr int first_with_while_nodes = 12040;

  /// Creating a stream can wait for a running kernel, so this is done only on an idle GPU. Says whether it was.
  bool make_spare_streams() {
    if (context_.driver.streams_ahead == 0) return false;
    const std::optional<Traffic::Lull> lull = context_.traffic->lull_if_idle(context_);
    while (lull && spare_streams_.size() < context_.driver.streams_ahead) spare_streams_.emplace_back(context_);
    return lull.has_value();
  }

  std::shared_ptr<LoadedKernel> scout() {
    return scout_.get(true, [&] {
      ir::ForeignKernel kernel;
      kernel.ptx =
          ".version 8.0\n.target sm_70\n.address_size 64\n.visible .entry scout(.param .u64 unused) { ret; }\n";
      kernel.name = "scout";
      kernel.threads = passes::abi::map_threads;
      kernel.shared_bytes = 0;
      return std::make_shared<LoadedKernel>(library_->load(std::make_shared<ir::ForeignKernel>(kernel)));
    });
  }

  /// cuCtxSynchronize would spoil any graph that is being captured. Freeing memory waits for the same work, and does
  /// not.
  void await_all() {
    context_.call_in_lull("all work on the GPU", [&context = context_] {
      Address token = 0;
      context.call("allocate memory", &Driver::cuMemAlloc, &token, std::size_t{1});
      context.call("wait for the device", &Driver::cuMemFree, token);
    });
  }

  std::shared_ptr<const Context> shared_context_;
  const Context& context_;
  int ordinal_;
  std::shared_ptr<Library> library_;
  std::shared_ptr<Interpreter> interpreter_;
  Tier tier_;
  passes::SplitOptions splitting_;
  runtime::Memo<bool, LoadedKernel> scout_{1};
  std::mutex spares_mutex_;
  std::deque<StreamParts> spare_streams_;
};

}  // namespace

std::unique_ptr<runtime::Backend> open_backend(const Driver& driver, int ordinal, const DeviceOptions& options) {
  return std::make_unique<Gpu>(driver, ordinal, options);
}

}  // namespace gyre::cuda
