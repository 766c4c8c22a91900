#pragma once

#include <span>

#include "cuda/generate.hpp"
#include "cuda/while_graph.hpp"
#include "runtime/backend.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/memo.hpp"

namespace gyre::cuda {

/// What one module is made from. It owns all that `generate` uses, since a helper thread may be left to finish it.
struct ModuleSource {
  enum Kind : std::uint8_t {
    Kernels,
    Foreign,
    Interpreter,  ///< The counters leave it out, since it is none of the caller's code.
  };
  Kind kind = Kernels;
  Digest key;
  std::vector<std::string> names;
  std::function<Generated()> generate;
};

struct LoadedModule {
  Digest built_key;  ///< What a built module files it under.
  std::shared_ptr<const Generated> image;
  ModuleHandle handle;
  std::vector<CUfunc_st*> functions;
};

struct LoadedKernel {
  std::shared_ptr<const LoadedModule> module;
  CUfunc_st* function = nullptr;
  passes::gpu::Geometry geometry;
  bool from_table = false, strides = true;
  unsigned resident_blocks = 0;  ///< How many to run at most, if it strides.
};

/// Gets modules onto the device: from memory, a built module, the disk, or at last the driver's compiler. Thread-safe.
/// It must be owned by a shared_ptr, since work in the background may outlast its device.
class Library : public std::enable_shared_from_this<Library> {
 public:
  Library(std::shared_ptr<const Context> context, const DeviceOptions& options, const DeviceInfo& info,
          std::shared_ptr<runtime::Meters> meters);

  /// Whether load() would need no compiler.
  [[nodiscard]] bool has(const ModuleSource& source, const runtime::MachineCode* prebuilt);
  /// Makes it so. This disturbs no running kernel, and nothing cuts it short.
  std::shared_ptr<const Generated> compile(const ModuleSource& source) { return image_of(source)->code; }
  /// The same, and sees it written to the disk.
  std::shared_ptr<const Generated> store(const ModuleSource& source);
  /// A time-out leaves out the wait for the compiler, but an interruption ends it.
  [[nodiscard]] std::shared_ptr<const LoadedModule> load(const ModuleSource& source,
                                                         const runtime::MachineCode* prebuilt);
  [[nodiscard]] LoadedKernel load(const std::shared_ptr<const ir::ForeignKernel>& kernel);
  /// Loaded when it is first wanted.
  [[nodiscard]] const Conditioner& conditioner();

  [[nodiscard]] bool is_on_disk(const ModuleSource& source) const;
  [[nodiscard]] Digest built_key(const ModuleSource& source) const;
  /// Throws Error (Limit) if a block cannot have this much.
  void require_shared(std::uint32_t bytes) const;
  /// How many of the kernel's blocks the GPU has room for at once. A persistent kernel gets fewer, since each block
  /// that arrives makes its barrier slower.
  [[nodiscard]] unsigned count_resident(const LoadedKernel& kernel) const;

  const std::shared_ptr<const Context> context;
  const int target;
  const std::uint32_t most_shared;
  const unsigned processors;
  runtime::DiskCache disk;

 private:
  struct Image {
    std::shared_ptr<const Generated> code;
    bool was_cached = false;
  };

  std::shared_ptr<const Image> image_of(const ModuleSource& source);
  Image make_image(const ModuleSource& source, bool trusts_disk);
  [[nodiscard]] Digest machine_key(const ModuleSource& source, const std::string& ptx) const;
  std::string run_compiler(const std::string& ptx, bool is_foreign) const;
  /// Null if the driver refuses the image, which is then made afresh.
  std::shared_ptr<LoadedModule> try_image(std::shared_ptr<const Generated> image, const ModuleSource& source);
  std::shared_ptr<LoadedModule> from_image(std::shared_ptr<const Generated> image, const ModuleSource& source);
  void count(runtime::Meter& meter, const ModuleSource& source);

  const std::shared_ptr<runtime::Meters> meters_;
  const int sm_;
  runtime::Memo<Digest, const Image> images_{256};
  runtime::Memo<Digest, LoadedModule> modules_{512};
  runtime::Memo<bool, std::optional<Conditioner>> conditioner_{1};
};

}  // namespace gyre::cuda
