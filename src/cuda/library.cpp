#include "cuda/library.hpp"

#include <algorithm>
#include <optional>

#include "ptx/emit.hpp"
#include "runtime/background.hpp"
#include "support/limits.hpp"
#include "support/probe.hpp"
#include "support/text.hpp"

namespace gyre::cuda {
namespace {

constexpr std::string_view own_domain = "PTX to module", foreign_domain = "foreign PTX to module";
constexpr std::uint32_t shared_without_asking = 48U << 10;

void load_module(const Context& context, LoadedModule& module, std::span<const std::string> names) {
  const Context::Scope scope(context);
  module.handle = create<ModuleHandle>(context, "load a module", &Driver::cuModuleLoadData, module.image->code.data());
  // The driver loads a function when it is first named, which blocks too. So all are named now, and none in mid-run.
  for (std::size_t i = 0; i < names.size(); ++i) {
    CUfunc_st*& function = module.functions.emplace_back();
    const Status status = context.driver.cuModuleGetFunction(&function, module.handle.get(), names[i].c_str());
    if (status == not_found)
      throw Error(ErrorKind::Argument, "the PTX has no kernel " + ticked(names[i]),
                  "name one of its `.entry` functions");
    context.driver.check(status, "load a kernel");
    if (const std::uint32_t shared = module.image->geometries[i].shared_bytes; shared > shared_without_asking)
      context.call("reserve shared memory", &Driver::cuFuncSetAttribute, function, dynamic_shared_limit,
                   static_cast<int>(shared));
  }
}

}  // namespace

Library::Library(std::shared_ptr<const Context> context, const DeviceOptions& options, const DeviceInfo& info,
                 std::shared_ptr<runtime::Meters> meters)
    : context(std::move(context)),
      target(ptx::target_for(options.sm != 0 ? std::min(options.sm, info.sm) : info.sm)),
      most_shared(static_cast<std::uint32_t>(this->context->attribute(most_shared_bytes))),
      processors(info.processors),
      disk(options.cache_folder ? *options.cache_folder : default_cache_folder(), options.cache_bytes),
      meters_(std::move(meters)),
      sm_(info.sm) {}

void Library::count(runtime::Meter& meter, const ModuleSource& source) {
  if (source.kind != ModuleSource::Interpreter) meter += 1;
}

// From a source to machine code.

std::string Library::run_compiler(const std::string& ptx, bool is_foreign) const {
  const Phase phase("JIT");
  const runtime::HoldsUpExit until_done;
  std::string log(4096, '\0');
  std::array<int, 2> options{error_log, error_log_size};
  std::array<void*, 2> values{log.data(), runtime::pointer_to(log.size() - 1)};
  const Context::Scope scope(*context);
  const Driver& driver = context->driver;
  CUlinkState_st* created = nullptr;
  driver.check(driver.cuLinkCreate(options.size(), options.data(), values.data(), &created), "start its compiler");
  const LinkHandle link(created, {context.get()});
  void* image = nullptr;
  std::size_t bytes = 0;
  Status status = driver.cuLinkAddData(link.get(), input_ptx, const_cast<char*>(ptx.c_str()), ptx.size() + 1, "gyre", 0,
                                       nullptr, nullptr);
  if (status == success) status = driver.cuLinkComplete(link.get(), &image, &bytes);
  if (status == success) return {static_cast<const char*>(image), bytes};
  const Error error = driver.error(status, "compile PTX");
  log.resize(log.find('\0'));
  const bool is_callers = is_foreign && !log.empty();
  throw Error(is_callers ? ErrorKind::Argument : error.kind, concat(error.problem, log.empty() ? "" : "\n", log),
              is_callers ? "mend the PTX" : error.remedy);
}

Digest Library::machine_key(const ModuleSource& source, const std::string& ptx) const {
  return Packer()
      .part(source.kind == ModuleSource::Foreign ? foreign_domain : own_domain)
      .part(ptx)
      .number(static_cast<std::uint64_t>(sm_))
      .number(static_cast<std::uint64_t>(context->driver.version))
      .part(context->driver.build)
      .digest();
}

Digest Library::built_key(const ModuleSource& source) const {
  return Packer().part("built module").part(source.key.view()).number(static_cast<std::uint64_t>(sm_)).digest();
}

Library::Image Library::make_image(const ModuleSource& source, bool trusts_disk) {
  const bool is_foreign = source.kind == ModuleSource::Foreign;
  const std::optional<std::string> cached = is_foreign ? std::nullopt : disk.find(source.key);
  Generated made = cached ? Generated::unpack(*cached) : source.generate();
  const Digest key = machine_key(source, made.code);
  std::optional<std::string> code = trusts_disk ? disk.find(key) : std::nullopt;
  const bool was_cached = code.has_value();
  if (!was_cached) {
    count(meters_->cache_misses, source);
    count(meters_->jit_compilations, source);
    code = run_compiler(made.code, is_foreign);
    disk.store(key, *code);
  }
  if (!cached && !is_foreign) disk.store(source.key, made.pack());
  made.code = std::move(*code);
  return {std::make_shared<Generated>(std::move(made)), was_cached};
}

std::shared_ptr<const Library::Image> Library::image_of(const ModuleSource& source) {
  return images_.get(source.key, [&] { return std::make_shared<Image>(make_image(source, true)); });
}

bool Library::is_on_disk(const ModuleSource& source) const {
  const std::optional<std::string> ptx = disk.find(source.key);
  return ptx && disk.find(machine_key(source, Generated::unpack(*ptx).code));
}

std::shared_ptr<const Generated> Library::store(const ModuleSource& source) {
  std::shared_ptr<const Generated> image = compile(source);
  disk.flush();
  // It was compiled earlier, and the folder has been cleared since.
  if (disk.is_usable() && !is_on_disk(source)) image = make_image(source, true).code;
  disk.flush();
  return image;
}

bool Library::has(const ModuleSource& source, const runtime::MachineCode* prebuilt) {
  return modules_.find(source.key) || images_.find(source.key) ||
         (prebuilt != nullptr && prebuilt->contains(built_key(source))) || is_on_disk(source);
}

// From machine code to a module.

void Library::require_shared(std::uint32_t bytes) const {
  if (bytes <= most_shared) return;
  throw Error(ErrorKind::Limit,
              concat("a kernel needs ", bytes, " bytes of shared memory, and this GPU has ", most_shared),
              "use smaller tiles");
}

std::shared_ptr<LoadedModule> Library::from_image(std::shared_ptr<const Generated> image, const ModuleSource& source) {
  const Phase phase("load");
  for (std::size_t i = 0; i < source.names.size(); ++i) require_shared(image->geometries.at(i).shared_bytes);
  auto module = std::make_shared<LoadedModule>();
  module->built_key = built_key(source);
  module->image = std::move(image);
  context->call_in_lull("the moment to load code",
                        [&context = *context, module, names = source.names] { load_module(context, *module, names); });
  return module;
}

std::shared_ptr<LoadedModule> Library::try_image(std::shared_ptr<const Generated> image, const ModuleSource& source) {
  try {
    auto module = from_image(std::move(image), source);
    count(meters_->cache_hits, source);
    return module;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Driver) throw;
    return nullptr;
  }
}

std::shared_ptr<const LoadedModule> Library::load(const ModuleSource& source, const runtime::MachineCode* prebuilt) {
  const auto await_image = [&](bool trusts_disk) {
    const auto image = std::make_shared<Image>();
    runtime::work_aside("the compiler", [self = shared_from_this(), source, image, trusts_disk] {
      *image = trusts_disk ? *self->image_of(source) : self->make_image(source, false);
    });
    return *image;
  };
  bool was_loaded = true;
  auto found = modules_.get(source.key, [&] {
    was_loaded = false;
    if (prebuilt != nullptr && prebuilt->contains(built_key(source))) {
      const Generated image = Generated::unpack(prebuilt->at(built_key(source)));
      if (auto module = try_image(std::make_shared<Generated>(image), source)) return module;
    }
    const Image image = await_image(true);
    if (!image.was_cached) return from_image(image.code, source);
    const auto module = try_image(image.code, source);
    return module ? module : from_image(await_image(false).code, source);
  });
  if (was_loaded) count(meters_->cache_hits, source);
  return found;
}

LoadedKernel Library::load(const std::shared_ptr<const ir::ForeignKernel>& kernel) {
  const passes::gpu::Geometry geometry{kernel->threads, 1, kernel->shared_bytes};
  const Digest key =
      Packer().part(foreign_domain).part(kernel->ptx).part(kernel->name).number(kernel->shared_bytes).digest();
  const auto generate = [kernel, geometry] { return Generated{{geometry}, kernel->ptx}; };
  const auto module = load({ModuleSource::Foreign, key, {kernel->name}, generate}, nullptr);
  return {module, module->functions[0], geometry};
}

unsigned Library::count_resident(const LoadedKernel& kernel) const {
  const passes::gpu::Geometry& geometry = kernel.geometry;
  int fitting = 0;
  context->call("size a kernel's grid", &Driver::cuOccupancyMaxActiveBlocksPerMultiprocessor, &fitting, kernel.function,
                static_cast<int>(geometry.threads), std::size_t{geometry.shared_bytes});
  const std::size_t most = geometry.least_threads == 0 ? limits::lanes
                           : geometry.is_alone()       ? 1
                                                       : limits::lanes / geometry.threads;
  return processors * static_cast<unsigned>(std::clamp<std::size_t>(static_cast<std::size_t>(fitting), 1, most));
}

const Conditioner& Library::conditioner() {
  return **conditioner_.get(true, [&] {
    auto made = std::make_shared<std::optional<Conditioner>>();
    context->call_in_lull("the moment to load code", [&context = *context, made] { made->emplace(context); });
    return made;
  });
}

}  // namespace gyre::cuda
