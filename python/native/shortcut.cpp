#include "shortcut.hpp"

#include "unfinished.hpp"

namespace gyre::python {
namespace {

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

}  // namespace

Shortcut::Shortcut(const Session& session, Prepared prepared, RunOptions options, const nb::tuple& model,
                   bool has_exact_ranks, const nb::list& readers)
    : session_(session),
      prepared_(std::move(prepared)),
      options_(std::move(options)),
      has_exact_ranks_(has_exact_ranks),
      native_(interned("_native")),
      with_shape_(interned("_with_shape")),
      requires_grad_(interned("requires_grad")),
      is_neg_(interned("is_neg")),
      tensors_(interned("_tensors")),
      extents_(interned("_extents")),
      item_(interned("item")) {
  for (const nb::handle read : readers) readings_.emplace_back(nb::borrow(read), read());
  const Entry entry = prepared_.entry();
  for (const nb::handle value : model) {
    const Type type = entry.parameters()[slots_.size()].type;
    nb::object interface = nb::getattr(value.type(), "__dlpack_c_exchange_api__", nb::handle());
    nb::object take;
    if (!interface && !type.is_data() && !nb::hasattr(value, native_))
      take = nb::module_::import_("gyre._arrays").attr("from_capsule");
    slots_.push_back({type, nb::borrow(value.type()), std::move(interface), std::move(take),
                      nb::hasattr(value.type(), is_neg_), nb::hasattr(value.type(), item_)});
  }
}

bool Shortcut::is_plain_tensor(nb::handle tensor) const {
  const nb::bool_ no(false);
  if (!tensor.attr(is_neg_)().is(no)) return false;
  if (tensor.attr(requires_grad_).is(no)) return true;
  if (!is_grad_enabled_) is_grad_enabled_ = nb::module_::import_("torch").attr("is_grad_enabled");
  return is_grad_enabled_().is(no);
}

Array Shortcut::array_of(const Slot& slot, nb::handle value) {
  return slot.interface ? Array::exchange(slot.interface, value) : nb::cast<Array>(slot.take(value));
}

std::optional<Argument> Shortcut::argument(const Slot& slot, nb::handle value, std::uintptr_t& stream) const {
  if (!value.type().is(slot.kind)) return std::nullopt;
  if (slot.type.is_data()) return session_.argument(slot.has_item ? value.attr(item_)() : nb::borrow(value));
  const bool has_shape = slot.type.rank() != 0;
  const bool needs_one_axis = has_exact_ranks_ && !has_shape;
  if (!slot.interface && !slot.take) {
    if (needs_one_axis && nb::len(nb::object(value.attr(extents_))) != 1) return std::nullopt;
    return session_.argument(value.attr(has_shape ? with_shape_ : native_));
  }
  if (slot.is_tensor && !is_plain_tensor(value)) return std::nullopt;
  Array array = array_of(slot, value);
  if (needs_one_axis && array.shape.extents.size() != 1) return std::nullopt;
  if (!(array.is_contiguous || has_shape) || (slot.type.is_mutable() && !array.span.is_writable) ||
      array.span.element.type != slot.type.element() || (stream != 0 && stream != array.stream)) {
    return std::nullopt;
  }
  stream = array.stream;
  Argument made = session_.wrap(array);
  if (has_shape) made.shape = std::move(array.shape);
  return made;
}

std::optional<Run> Shortcut::start(const nb::tuple& values, nb::handle allocator, bool is_awaited) const try {
  if (values.size() != slots_.size()) return std::nullopt;
  for (const auto& [read, earlier] : readings_) {
    if (!read().is(earlier)) return std::nullopt;
  }
  Arguments arguments;
  arguments.reserve(slots_.size());
  std::uintptr_t stream = 0;
  for (const nb::handle value : values) {
    std::optional<Argument> made = argument(slots_[arguments.size()], value, stream);
    if (!made) return std::nullopt;
    arguments.push_back(std::move(*made));
  }
  const OthersRun others_run;
  const Patience patience(options_.timeout);
  RunOptions options = options_;
  if (stream != 0 && is_awaited) session_.device.synchronize(stream_of(stream));
  if (stream != 0 && !is_awaited) options.stream = stream_of(stream);
  session_.reclaim(options_);
  return prepared_.submit_list(arguments, session_.with_allocator(std::move(options), allocator, stream));
} catch (const Error& error) {
  if (error.kind != ErrorKind::Argument) throw;
  return std::nullopt;
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  return std::nullopt;
}

void Shortcut::note_writes(const nb::tuple& values) const {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    if (!slot.type.is_mutable() || slot.type.is_queue() || ((slot.interface || slot.take) && !slot.is_tensor)) continue;
    const nb::handle value = values[i];
    const nb::tuple tensors = slot.is_tensor ? nb::make_tuple(value) : nb::borrow<nb::tuple>(value.attr(tensors_));
    if (tensors.empty()) continue;
    if (!raise_versions_) raise_versions_ = nb::module_::import_("gyre._arrays").attr("version_raiser")();
    raise_versions_(tensors);
  }
}

nb::object Shortcut::submit(const nb::tuple& values, nb::handle allocator) const {
  std::optional<Run> run = start(values, allocator, false);
  if (!run) return nb::none();
  nb::object kept =
      unfinished::keep(session_, std::move(*run), allocator.is_none() ? values : nb::make_tuple(values, allocator));
  note_writes(values);
  return kept;
}

std::optional<Run> Shortcut::call(const nb::tuple& values, nb::handle allocator) const {
  std::optional<Run> run = start(values, allocator, true);
  if (run) {
    note_writes(values);  // While the device works, when it costs nothing.
    unfinished::wait(session_, *run, std::nullopt);
  }
  return run;
}

}  // namespace gyre::python
