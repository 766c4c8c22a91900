#include <algorithm>
#include <exception>
#include <filesystem>
#include <set>

#include "api/content.hpp"
#include "cuda/generate.hpp"
#include "ir/builder.hpp"
#include "ir/digest.hpp"
#include "ir/print.hpp"
#include "lang/stdlib.hpp"
#include "passes/listing.hpp"
#include "passes/lower/formulas.hpp"
#include "passes/plan/structure.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "vyre/import.hpp"

namespace gyre {
namespace {

namespace fs = std::filesystem;

bool is_entry(const ir::FunctionPtr& function) { return function->kind != ir::FunctionKind::Function; }

ir::Source standard_source(const std::string& name) {
  std::vector<std::string> names;
  for (const StandardModule& module : standard_modules()) {
    if (module.name == name) return {name, std::string(module.text), true};
    names.emplace_back(module.name);
  }
  throw Error(ErrorKind::Io, "there is no standard module " + ticked(name), "there are " + join(names));
}

/// Adds the files that it reads to `sources`.
std::unique_ptr<lang::Unit> unit_of(ModuleSources& sources, bool may_read_files) {
  const auto load_used = [&](const ir::Source& user, const std::string& path, bool is_standard) {
    if (is_standard) return standard_source(path);
    if (const auto known = sources.used.find({user.name, path}); known != sources.used.end()) return known->second;
    if (!may_read_files) throw Error(ErrorKind::Io, "this text may not use files", "put all of the program in it");
    const std::string name = (fs::path(user.name).parent_path() / path).lexically_normal();
    const bool is_main = name == fs::path(sources.main.name).lexically_normal();
    return sources.used[{user.name, path}] =
               is_main ? sources.main : ir::Source{name, read_file(name, limits::source_bytes)};
  };
  return std::make_unique<lang::Unit>(sources.main, load_used);
}

}  // namespace

std::string_view version() { return GYRE_VERSION; }

const std::string& Entry::name() const { return Internals::entry(*this)->lowered.source->name; }
std::span<const Parameter> Entry::parameters() const { return Internals::entry(*this)->parameters; }
std::span<const Parameter> Entry::results() const { return Internals::entry(*this)->results; }
std::span<const OverflowChoice> Entry::overflows() const { return Internals::entry(*this)->lowered.overflows; }
std::string Entry::text_after(std::string_view pass, LoopStrategy loops) const {
  return passes::list_after(Internals::entry(*this)->lowered.source, pass, {.loops = loops});
}
std::string Entry::ptx(int sm) const { return cuda::ptx_of(std::array{&Internals::entry(*this)->lowered}, sm); }

bool Entry::has_loops() const {
  const ir::Function& body = Internals::entry(*this)->lowered.body;
  if (Internals::entry(*this)->lowered.parameters.request) return true;
  const ir::Regions regions(body);
  std::uint32_t loop_end = 0;
  for (std::uint32_t at = 0; at < body.size(); ++at) {
    if (ir::is_loop(body.ops[at])) loop_end = std::max(loop_end, regions.end(at));
    if (passes::is_step(body.ops[at]) && at < loop_end) return true;
  }
  return false;
}

std::vector<std::vector<std::string>> Entry::extent_formulas(std::string_view result) const {
  const runtime::Entry& entry = *Internals::entry(*this);
  const auto found = std::ranges::find(entry.results, result, &Parameter::name);
  if (found == entry.results.end() || found->type.is_data())
    throw Error(ErrorKind::Argument, concat(ticked(name()), " has no result array ", ticked(result)), "see results()");
  const auto [first, count] = entry.extent_outputs(static_cast<std::size_t>(found - entry.results.begin()));
  std::vector<std::vector<std::string>> formulas;
  formulas.reserve(count);
  for (std::uint32_t axis = 0; axis < count; ++axis)
    formulas.push_back(passes::formula_of(entry.lowered, first + axis));
  return formulas;
}

std::string Entry::text() const {
  const StandardFloats floats;
  return ir::print(*Internals::entry(*this)->lowered.source);
}

std::shared_ptr<const runtime::Entry> Module::Content::lowered(const ir::FunctionPtr& function) {
  std::shared_ptr<const runtime::Entry>& entry = by_function[function.get()];
  if (!entry) entry = std::make_shared<runtime::Entry>(function, prebuilt);
  return entry;
}

std::shared_ptr<const runtime::Entry> Module::Content::instantiate(const std::string& spelled) {
  if (instances.asked_of_unit == Instances::most_per_unit) {
    instances.unit = unit_of(sources, false);
    instances.by_function.clear();
    instances.asked_of_unit = 0;
  }
  ++instances.asked_of_unit;
  const ir::FunctionPtr function = (instances.unit ? instances.unit : unit)->entry(spelled);
  if (const auto checked = by_function.find(function.get()); checked != by_function.end()) return checked->second;
  std::shared_ptr<const runtime::Entry>& entry = instances.by_function[function.get()];
  if (!entry) entry = std::make_shared<runtime::Entry>(function, prebuilt);
  return entry;
}

void Module::Content::check_entries() {
  std::exception_ptr first_refusal;
  bool has_other_pipeline = false;
  for (const ir::FunctionPtr& function : functions) {
    try {
      if (is_entry(function)) by_name[function->name] = lowered(function);
      has_other_pipeline = has_other_pipeline || function->kind == ir::FunctionKind::Pipeline;
    } catch (const passes::NeedsCallersArray& error) {
      helpers[function->name] = function;  // It is checked as a part of each pipeline that calls it.
      if (!first_refusal) first_refusal = std::make_exception_ptr<Error>(error);
    }
  }
  // With no other, it must have been meant for a host to run.
  if (first_refusal && !has_other_pipeline) std::rethrow_exception(first_refusal);
}

Entry Module::operator[](const std::string& name) const {
  Content& content = Internals::content(*this);
  const std::scoped_lock lock(content.mutex);
  if (const auto known = content.by_name.find(name); known != content.by_name.end())
    return Internals::entry(known->second);
  if (const auto helper = content.helpers.find(name); helper != content.helpers.end())
    return Internals::entry(content.lowered(helper->second));
  if (content.inner_entry && content.inner_entry->name == name)
    return Internals::entry(content.lowered(content.inner_entry));
  if (!content.unit) {
    const std::vector<std::string> names = entry_names();
    throw Error(ErrorKind::Argument, "the module has no kernel or pipeline " + ticked(name),
                suggest(name, names, "it has " + join(names)));
  }
  return Internals::entry(content.instances.by_spelling.get(name, [&] { return content.instantiate(name); }));
}

std::vector<std::string> Module::entry_names() const {
  const Content& content = Internals::content(*this);
  std::vector<std::string> names;
  for (const ir::FunctionPtr& function : content.functions) {
    if (is_entry(function)) names.push_back(function->name);
  }
  if (content.unit) names = content.unit->entry_names();
  std::erase_if(names, [&](const std::string& name) { return content.helpers.contains(name); });
  if (content.inner_entry) names.push_back(content.inner_entry->name);
  return names;
}

std::vector<std::string> Module::generic_names(const std::string& entry) const {
  const Content& content = Internals::content(*this);
  return content.unit ? content.unit->generic_names(entry) : std::vector<std::string>();
}

std::vector<DeclaredParameter> Module::declared_parameters(const std::string& entry) const {
  const Content& content = Internals::content(*this);
  return content.unit ? content.unit->declared_parameters(entry) : std::vector<DeclaredParameter>();
}

std::vector<std::string> Module::main_entry_names() const {
  std::set<std::string> called;
  for (const ir::FunctionPtr& function : Internals::content(*this).functions) {
    for (const ir::FunctionPtr& callee : function->callees) called.insert(callee->name);
  }
  std::vector<std::string> names = entry_names();
  std::erase_if(names, [&](const std::string& name) { return called.contains(name); });
  return names;
}

std::string Module::text() const {
  const StandardFloats floats;
  return ir::print(Internals::content(*this).functions);
}

std::string Module::serialise() const {
  const Content& content = Internals::content(*this);
  return content.unit ? built::encode(content.sources, {}) : built::encode({{"<built>", text()}, {}}, {});
}

std::vector<Warning> Module::warnings() const {
  const Content& content = Internals::content(*this);
  return content.unit ? content.unit->warnings() : std::vector<Warning>();
}

bool Module::has_source() const { return Internals::content(*this).unit != nullptr; }

std::string Module::digest() const {
  // Printing writes out what was generic or in other files, so everything that is called counts, and no name does.
  std::set<Digest> digests;
  std::vector<const ir::Function*> unvisited;
  for (const ir::FunctionPtr& function : Internals::content(*this).functions) unvisited.push_back(function.get());
  while (!unvisited.empty()) {
    const ir::Function* function = unvisited.back();
    unvisited.pop_back();
    if (!digests.insert(ir::sealed_digest(*function)).second) continue;
    // The list of callees also has those of code that was dropped as dead.
    for (const ir::Inst& inst : function->code) {
      if (inst.op == ir::Op::Call) unvisited.push_back(function->callees[inst.immediate].get());
    }
  }
  Packer all;
  for (const Digest& digest : digests) all.part(digest.view());
  return hex(all.digest().view());
}

std::string Module::ptx(int sm) const {
  std::vector<const passes::LoweredEntry*> programs;
  for (const ir::FunctionPtr& function : Internals::content(*this).functions) {
    if (is_entry(function) && !Internals::content(*this).helpers.contains(function->name))
      programs.push_back(&Internals::entry((*this)[function->name])->lowered);
  }
  return cuda::ptx_of(programs, sm);
}

Module compile_sources(ModuleSources sources, bool may_read_files,
                       std::shared_ptr<const runtime::MachineCode> prebuilt) {
  const auto content = std::make_shared<Module::Content>();
  content->sources = std::move(sources);
  content->prebuilt = std::move(prebuilt);
  content->unit = unit_of(content->sources, may_read_files);
  content->functions = content->unit->functions();
  // A standard module has many entries, which the tests have checked, and most programs want one.
  if (!content->sources.main.is_standard) content->check_entries();
  return Internals::module(content);
}

Module compile(std::string_view text, const CompileOptions& options) {
  return compile_sources({{options.name, std::string(text)}, {}}, options.may_use_files);
}

Module import_vyre(std::string_view bytes, const VyreOptions& options, const std::string& name) {
  const vyre::Imported imported = vyre::import_program(bytes, name, options);
  const auto content = std::make_shared<Module::Content>();
  content->functions = {imported.main};
  content->inner_entry = imported.dispatch;
  content->check_entries();
  return Internals::module(content);
}

Module load(const std::string& path, const VyreOptions& options) {
  const auto require_no_options = [&] {
    if (options == VyreOptions()) return;
    throw Error(ErrorKind::Argument, concat(ticked(path), " is not a vyre program, so it takes no grid or iterations"),
                "leave them out");
  };
  if (std::error_code ignored; path.starts_with("std.") && !fs::exists(path, ignored)) {
    require_no_options();
    return compile_sources({standard_source(path), {}}, false);
  }
  constexpr std::uint64_t most_bytes = 1U << 30;
  std::string bytes = read_file(path, most_bytes);
  if (vyre::is_vyre(bytes, path) || path.ends_with(".vir")) return import_vyre(bytes, options, path);
  require_no_options();
  if (bytes.starts_with(built::magic.substr(0, 5))) return built::decode(bytes, path);
  return compile_sources({{path, std::move(bytes)}, {}}, true);
}

Module load_bytes(std::string_view bytes) { return built::decode(bytes, "<bytes>"); }

Entry load_unchecked(const UncheckedPtx& kernel) {
  if (kernel.threads == 0 || kernel.threads > limits::lanes) {
    throw Error(ErrorKind::Argument, concat("a block cannot have ", kernel.threads, " threads"),
                concat("choose 1 to ", limits::lanes));
  }
  ir::Builder code;
  code.function.kind = ir::FunctionKind::Pipeline;
  code.function.name = kernel.kernel;
  code.function.foreign.push_back(std::make_shared<ir::ForeignKernel>(
      ir::ForeignKernel{kernel.ptx, kernel.kernel, kernel.threads, kernel.shared_bytes, kernel.cooperative}));
  std::vector<ir::Value> operands{code.parameter(Type::U32, "blocks")};
  for (const Type type : kernel.parameters) {
    if (!type.is_scalar() && !type.is_buffer())
      throw Error(ErrorKind::Argument, concat("foreign PTX cannot take a ", type), "pass scalars and buffers");
    operands.push_back(code.parameter(type, concat('p', operands.size() - 1)));
  }

  code.emit(ir::Op::Foreign, {}, operands);
  return Internals::entry(std::make_shared<runtime::Entry>(ir::seal(std::move(code.function))));
}

}  // namespace gyre
