// The fake driver's modules and launches.
#include "fake_kernels.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "cuda/generate.hpp"
#include "ptx/emit.hpp"

namespace gyre::test {
namespace {

using passes::gpu::ThreadCode;

/// The thread code of the PTX that this process has generated lately. It outlasts any one fake driver, since PTX may
/// come back from a disk cache or in a built module.
class GeneratedModules {
 public:
  void add(const std::string& ptx, std::vector<ThreadCode> kernels) {
    constexpr std::size_t most_kept = 256;
    const std::scoped_lock lock(mutex_);
    const auto [module, is_new] = by_ptx_.try_emplace(ptx);
    module->second = std::make_shared<const std::vector<ThreadCode>>(std::move(kernels));
    // A process generates the interpreter only once.
    if (!module->second->empty() && module->second->front().body.has(ir::Op::Dispatch)) return;
    if (!is_new) std::erase(oldest_first_, &module->first);
    oldest_first_.push_back(&module->first);
    if (oldest_first_.size() <= most_kept) return;
    by_ptx_.erase(by_ptx_.find(*oldest_first_.front()));
    oldest_first_.pop_front();
  }

  /// Null if the PTX is not known.
  std::shared_ptr<const ThreadCode> find(const std::string& ptx, const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto module = by_ptx_.find(ptx);
    for (std::size_t i = 0; module != by_ptx_.end() && i < module->second->size(); ++i) {
      if (ptx::kernel_name(i) == name) return {module->second, &(*module->second)[i]};
    }
    return nullptr;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const std::vector<ThreadCode>>> by_ptx_;
  std::deque<const std::string*> oldest_first_;
};

GeneratedModules generated;

struct Function {
  CUmod_st* module;
  std::size_t parameters;
  std::optional<simulator::Code> code{};
};

cuda::Status find_function(CUfunc_st** found, CUmod_st* module, const std::string& name) {
  const std::string& ptx = use<std::string>(module);
  const std::size_t start = ptx.find(name + "(");
  if (start == std::string::npos) return cuda::not_found;
  const std::string parameters = ptx.substr(start, ptx.find(')', start) - start);
  Function& function = make(Function{module, static_cast<std::size_t>(std::ranges::count(parameters, ',') + 1)});
  *found = reinterpret_cast<CUfunc_st*>(&function);
  if (!fake->runs_kernels) return cuda::success;
  if (std::shared_ptr<const ThreadCode> code = generated.find(ptx, name)) {
    function.code.emplace(std::move(code));
  } else if (name == ptx::kernel_name(0)) {
    misuse("a module cannot be simulated, since this process has not generated its PTX lately");
  }
  return cuda::success;
}

void enqueue_kernel(CUstream_st* stream, const FakeLaunch& launch) {
  // The grid is made at the first turn, so that each replay of a recording has its own.
  FakeDriver::Work work{[launch, grid = std::shared_ptr<std::optional<simulator::Grid>>()]() mutable {
    if (!grid) grid = std::make_shared<std::optional<simulator::Grid>>();
    return take_turn(launch, *grid);
  }};
  for (const std::uint64_t argument : launch.arguments) work.reads.insert(allocation_at(argument, 1));
  work.reads.erase(0);
  enqueue(stream, std::move(work));
}

simulator::Chip& chip() {
  if (!fake->chip) {
    const auto find_allocation = [](std::uint64_t address) {
      const std::uint64_t begin = allocation_at(address, 1);
      return begin == 0 ? simulator::Extent() : simulator::Extent{begin, begin + fake->memory.at(begin)};
    };
    const char* const seed = secure_getenv("GYRE_TEST_SCHEDULE");
    fake->chip = std::make_shared<simulator::Chip>(
        simulator::Chip{find_allocation, simulator::Random(seed != nullptr ? std::stoull(seed) : 1)});
  }
  return *fake->chip;
}

void fake_modules(cuda::Driver& driver) {
  FAKE(cuLinkCreate,
       [](unsigned, int*, void**, CUlinkState_st** link) { *link = own<CUlinkState_st>(make(std::string())); });
  FAKE(cuLinkAddData, [](CUlinkState_st* link, int, void* ptx, std::size_t bytes, auto...) {
    use<std::string>(link).assign(static_cast<char*>(ptx), bytes);
  });
  FAKE(cuLinkComplete, [](CUlinkState_st* link, void** image, std::size_t* bytes) {
    *image = use<std::string>(link).data();
    *bytes = use<std::string>(link).size();
  });
  FAKE(cuLinkDestroy, [](CUlinkState_st* link) { destroy(link); });
  FAKE(cuModuleLoadData, [](CUmod_st** module, const void* image) {
    *module = own<CUmod_st>(make(fake->loaded.emplace_back(static_cast<const char*>(image))));
  });
  FAKE(cuModuleUnload, [](CUmod_st* module) { destroy(module); });
  FAKE(cuModuleGetFunction, [](auto... arguments) { return find_function(arguments...); });
  FAKE(cuFuncSetAttribute, [](auto...) {});
  FAKE(cuOccupancyMaxActiveBlocksPerMultiprocessor, [](int* blocks, auto...) { *blocks = 1; });
}

}  // namespace

FakeLaunch::FakeLaunch(CUfunc_st* function, simulator::Shape shape, void** parameters) : shape(shape) {
  const auto& kernel = *reinterpret_cast<const Function*>(function);
  use<std::string>(kernel.module);
  if (shape.blocks == 0 || shape.items == 0) misuse("a launch has no blocks");
  code = kernel.code ? &*kernel.code : nullptr;
  for (std::size_t i = 0; i < kernel.parameters; ++i) arguments.push_back(*static_cast<std::uint64_t*>(parameters[i]));
}

bool take_turn(const FakeLaunch& launch, std::optional<simulator::Grid>& grid) {
  if (launch.code == nullptr || fake->is_broken()) return true;
  try {
    if (!grid) grid.emplace(chip(), *launch.code, launch.shape, launch.arguments);
    return grid->take_turn();
  } catch (const simulator::Violation& violation) {
    misuse(violation.what());
    fake->failed_call = "a kernel";
    fake->fails_for_good = true;
    return true;
  }
}

void fake_kernels(cuda::Driver& driver) {
  cuda::on_generated = [](const std::string& ptx, std::vector<ThreadCode> kernels) {
    generated.add(ptx, std::move(kernels));
  };
  fake_modules(driver);
  fake_graphs(driver);
  FAKE(cuLaunchKernel, [](CUfunc_st* function, unsigned blocks, unsigned items, unsigned, unsigned threads, unsigned,
                          unsigned, unsigned shared_bytes, CUstream_st* stream, void** parameters, void**) {
    enqueue_kernel(stream, {function, {blocks, items, threads, shared_bytes}, parameters});
  });
  FAKE(cuLaunchCooperativeKernel,
       [](CUfunc_st* function, unsigned blocks, unsigned items, unsigned, unsigned threads, unsigned, unsigned,
          unsigned shared_bytes, CUstream_st* stream, void** parameters) {
         if (blocks > fake->most_cooperative_blocks) return cuda::cooperative_too_large;
         enqueue_kernel(stream, {function, {blocks, items, threads, shared_bytes, true}, parameters});
         return cuda::success;
       });
}

}  // namespace gyre::test
