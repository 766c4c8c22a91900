#include "cuda/interpreter.hpp"

#include "bytecode/interpreter.hpp"
#include "ptx/emit.hpp"
#include "runtime/background.hpp"

namespace gyre::cuda {
namespace {

ModuleSource interpreter_source(int target, std::uint32_t shared_bytes) {
  Packer key;
  key.part("interpreter").part(compiler_digest).number(static_cast<std::uint64_t>(target)).number(shared_bytes);
  return {ModuleSource::Interpreter, key.digest(), {ptx::kernel_name(0)}, [=] {
            std::vector kernels{bytecode::interpreter()};
            kernels[0].geometry.shared_bytes = shared_bytes;
            return generate(std::move(kernels), target);
          }};
}

using Images = runtime::Memo<Digest, const runtime::MachineCode>;

Images& images_of_process() {
  constexpr std::size_t kinds_of_chip = 8;
  static Images& images = *new Images(kinds_of_chip);  // Never destroyed: a helper may be at work at exit.
  return images;
}

}  // namespace

Interpreter::Interpreter(std::shared_ptr<Library> library)
    : library(std::move(library)),
      source_(interpreter_source(this->library->target, this->library->most_shared)),
      process_key_(Packer()
                       .part(this->library->built_key(source_).view())
                       .number(static_cast<std::uint64_t>(this->library->context->driver.version))
                       .part(this->library->context->driver.build)
                       .digest()) {}

std::shared_ptr<const runtime::MachineCode> Interpreter::known_to_process() const {
  return images_of_process().find(process_key_);
}

void Interpreter::tell_process(const Generated& image) const {
  images_of_process().get(process_key_, [&] {
    return std::make_shared<runtime::MachineCode>(runtime::MachineCode{{library->built_key(source_), image.pack()}});
  });
}

std::shared_ptr<const LoadedModule> Interpreter::load() {
  return loaded_.get(true, [&] {
    auto module = library->load(source_, known_to_process().get());
    tell_process(*module->image);
    return module;
  });
}

std::shared_ptr<const LoadedModule> Interpreter::if_built() {
  return loaded_.find(true) || library->has(source_, known_to_process().get()) ? load() : nullptr;
}

void Interpreter::build_in_background() {
  constexpr std::chrono::milliseconds time_to_exit{500};
  if (is_asked_for_.exchange(true)) return;
  runtime::do_after(time_to_exit, [weak = weak_from_this()] {
    const std::shared_ptr<Interpreter> self = weak.lock();
    if (self && !self->known_to_process()) self->tell_process(*self->library->compile(self->source_));
  });
}

bool Interpreter::warm() {
  runtime::work_aside("the compiler",
                      [self = shared_from_this()] { self->tell_process(*self->library->store(self->source_)); });
  return library->is_on_disk(source_);
}

bool Interpreter::needs_warming() const {
  library->disk.flush();
  return library->disk.is_usable() && !library->is_on_disk(source_);
}

}  // namespace gyre::cuda
