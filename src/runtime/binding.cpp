#include "runtime/binding.hpp"

#include <algorithm>
#include <map>

#include "runtime/internals.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::runtime {
namespace {

std::vector<std::string> names_of(std::span<const Parameter> parameters) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

std::string signature(const Entry& entry) {
  std::vector<std::string> parts;
  parts.reserve(entry.parameters.size());
  for (const Parameter& parameter : entry.parameters) parts.push_back(concat(parameter.name, ": ", parameter.type));
  return concat("it takes (", join(parts), ')');
}

std::string describe(const Argument& argument) {
  if (const auto* number = std::get_if<Argument::Integer>(&argument.value))
    return concat(number->is_negative ? "-" : "", number->magnitude);
  if (const auto* value = std::get_if<Argument::Bytes>(&argument.value)) {
    const Type type = value->element.type;
    if (!type.is_float() || value->bytes.size() != type.size()) return value->element.name();
    return concat(type, ' ', format_scalar(type, load_bits(type, value->bytes.data())));
  }
  if (const auto* buffer = std::get_if<RawBuffer>(&argument.value)) return concat("a buffer of ", buffer->element());
  const HostSpan& span = std::get<Argument::Borrowed>(argument.value).span;
  return concat(span.count, span.is_writable ? " host elements of " : " const host elements of ", span.element);
}

std::string scalar_bytes(Type type, std::uint64_t bits) { return {reinterpret_cast<const char*>(&bits), type.size()}; }

std::optional<std::string> value_bytes(Type type, const Argument& argument) {
  if (const auto* number = std::get_if<Argument::Integer>(&argument.value); number != nullptr && type.is_scalar()) {
    std::optional<StandardFloats> floats;
    if (type.is_float()) floats.emplace();
    const auto bits = fit_integer(type, number->magnitude, number->is_negative);
    return bits ? std::optional(scalar_bytes(type, *bits)) : std::nullopt;
  }
  if (const auto* value = std::get_if<Argument::Bytes>(&argument.value)) {
    const Type given = value->element.type;
    if (value->bytes.size() != value->element.size) return std::nullopt;
    if (value->element.matches(Element::of(type))) return value->bytes;
    if (!given.is_float() || !type.is_float()) return std::nullopt;
    const StandardFloats floats;
    const auto bits = fit_double(type, to_double(given, load_bits(given, value->bytes.data())));
    return bits ? std::optional(scalar_bytes(type, *bits)) : std::nullopt;
  }
  const auto* array = std::get_if<Argument::Borrowed>(&argument.value);
  if (array == nullptr || type.kind() != Type::Array || array->span.count != type.count() ||
      !array->span.element.matches(Element::of(type.element()))) {
    return std::nullopt;
  }
  return std::string(static_cast<const char*>(array->span.data), type.size());
}

bool bind_buffer(const Core& core, const Entry& entry, const Parameter& parameter, Bound& bound) {
  Element given;
  if (const auto* buffer = std::get_if<RawBuffer>(&bound.argument->value)) {
    require_own(core, *buffer, parameter.name);
    bound.address = buffer->address();
    bound.count = buffer->size();
    given = buffer->element();
  } else if (const auto* borrowed = std::get_if<Argument::Borrowed>(&bound.argument->value)) {
    const HostSpan& span = borrowed->span;
    bound.address = address_of(span.data);
    bound.count = span.count;
    bound.is_borrowed = true;
    given = span.element;
    if (is_written(parameter.type) && !span.is_writable) return false;
  } else {
    return false;
  }
  bound.size = checked_mul(bound.count, given.size, "a buffer");
  if (bound.argument->shape || parameter.type.rank() != 0) return bind_shape(entry, parameter, given, bound);
  return given.matches(Element::of(parameter.type.element()));
}

bool is_aligned(const Bound& bound, std::size_t alignment) {
  const auto steps_evenly = [&](const Layout::Axis& axis) {
    return axis.stride % static_cast<std::int64_t>(alignment) == 0;
  };
  return bound.address % alignment == 0 && std::ranges::all_of(bound.layout.axes, steps_evenly);
}

/// A flat buffer's has one axis.
Layout layout_of(const Bound& bound) {
  if (!bound.layout.axes.empty()) return bound.layout;
  const auto size = static_cast<std::int64_t>(bound.size / bound.count);
  return {bound.address, size, {{static_cast<std::int64_t>(bound.count), size}}};
}

/// The memory from an argument's lowest byte to its highest.
struct Bounds {
  std::uint64_t begin, end;
  bool writes;
  std::uint32_t parameter;
  std::size_t item;
  const Bound* bound;  ///< Null will do if no argument has a shape.
};

/// Calls found(a, b) for each two arguments that share memory and of which one is written.
void for_each_conflict(std::vector<Bounds>& bounds, const auto& found) {
  std::ranges::sort(bounds, {}, &Bounds::begin);
  std::vector<Bounds> written;
  std::vector<Bounds> read;
  for (const Bounds& next : bounds) {
    for (std::vector<Bounds>* earlier : {&written, &read}) {
      if (earlier == &read && !next.writes) continue;
      std::erase_if(*earlier, [&](const Bounds& other) { return other.end <= next.begin; });
      for (const Bounds& other : *earlier) {
        const bool are_flat =
            next.bound == nullptr || (other.bound->layout.axes.empty() && next.bound->layout.axes.empty());
        if (are_flat || layout_of(*other.bound).may_share_bytes(layout_of(*next.bound))) found(other, next);
      }
    }
    (next.writes ? written : read).push_back(next);
  }
}

void add_bounds(const Entry& entry, std::span<const Bound> bound, std::size_t item, std::vector<Bounds>& bounds,
                bool points_back) {
  for (std::uint32_t i = 0; i < bound.size(); ++i) {
    if (bound[i].size == 0 || (entry.is_sequence && !bound[i].is_borrowed)) continue;
    bounds.push_back({bound[i].address, bound[i].address + bound[i].size, is_written(entry.parameters[i].type), i, item,
                      points_back ? &bound[i] : nullptr});
  }
}

void refuse_overlaps(const Entry& entry, std::span<const Bound> bound) {
  if (std::ranges::count_if(bound, [](const Bound& one) { return one.size != 0; }) < 2) return;
  std::vector<Bounds> bounds;
  bounds.reserve(bound.size());
  add_bounds(entry, bound, 0, bounds, true);
  for_each_conflict(bounds, [&](const Bounds& a, const Bounds& b) {
    const std::pair pair(std::min(a.parameter, b.parameter), std::max(a.parameter, b.parameter));
    const bool may_be_same =
        entry.is_sequence || std::ranges::find(entry.lowered.in_place, pair) != entry.lowered.in_place.end();
    const bool is_same_range = entry.is_sequence && a.begin == b.begin && a.end == b.end &&
                               a.bound->layout.axes.empty() && b.bound->layout.axes.empty();
    if (is_same_range || (may_be_same && layout_of(*a.bound).is_same(layout_of(*b.bound)))) return;
    refuse(
        entry,
        concat(ticked(entry.parameters[pair.first].name), " and ", ticked(entry.parameters[pair.second].name),
               " overlap, and one of them is written"),
        "pass separate buffers; only a map kernel that reads and then writes its own element can take one range twice");
  });
}

/// Fills one job in, item by item.
class Binder {
 public:
  Binder(Job& job, const RunOptions& options) : job_(job), entry_(job.items.entry()), options_(options) {}

  void add(std::size_t index, std::span<const Bound> bound) {
    Item& item = job_.items.list[index];
    for (const Parameter& result : entry_.results) {
      if (!result.type.is_data()) item.outputs.push_back({.name = result.name, .element = result.type.element()});
    }
    std::vector<std::uint64_t>& words = item.words;
    const passes::ParameterLayout& layout = entry_.lowered.parameters;
    words.resize(layout.count);
    std::uint32_t next_capacity = layout.first_capacity;
    for (std::uint32_t i = 0; i < bound.size(); ++i) {
      const Type type = entry_.parameters[i].type;
      std::uint32_t next = layout.first_scalar[i];
      if (type.is_data()) {
        for_each_scalar(type, 0, [&](Type scalar, std::size_t offset) {
          words[next++] = load_bits(scalar, &bound[i].bytes[offset]);
        });
        continue;
      }
      Items::Written memory{bound[i].address, bound[i].size};
      if (type.rank() != 0) {
        memory = pass_shaped(type, bound[i], std::span(words).subspan(next));
      } else {
        words[next] = memory.address = bound[i].is_borrowed ? stage(i, bound[i]) : bound[i].address;
        words[next + 1] = bound[i].count;
      }
      if (is_written(type) && memory.bytes != 0) job_.items.written.push_back(memory);
      if (type.is_queue()) words[next_capacity++] = capacity(bound[i]);
      const auto* buffer = bound[i].argument == nullptr ? nullptr : std::get_if<RawBuffer>(&bound[i].argument->value);
      if (buffer != nullptr) job_.place.use(Internals::allocation(*buffer), is_written(type), index);
      if (!is_written(type) || entry_.is_sequence) continue;
      item.outputs.push_back({entry_.parameters[i].name, buffer != nullptr ? Internals::allocation(*buffer) : nullptr,
                              buffer != nullptr ? bound[i].address - Internals::allocation(*buffer)->address : 0,
                              bound[i].count, type.element()});
    }
    if (layout.iteration_limit) words[*layout.iteration_limit] = *options_.iteration_limit;
    if (job_.items.prepared->tables) words[layout.tables] = job_.items.prepared->tables->address;
    job_.items.choose_variant();
    job_.items.lay_out(index);
  }

 private:
  static std::uint64_t capacity(const Bound& queue) {
    const std::uint64_t roomy = std::max(2 * queue.count, ir::usual_queue_capacity);
    return queue.argument == nullptr ? roomy : queue.argument->capacity.value_or(roomy);
  }

  /// Gives the memory that the array spans on the device.
  Items::Written pass_shaped(Type type, const Bound& bound, std::span<std::uint64_t> words) {
    const Layout& layout = bound.is_borrowed ? stage_shaped(type, bound) : bound.layout;
    auto word = words.begin();
    *word++ = layout.first;
    for (const Layout::Axis& axis : layout.axes) {
      *word++ = static_cast<std::uint64_t>(axis.extent);
      *word++ = static_cast<std::uint64_t>(axis.stride / static_cast<std::int64_t>(type.element().alignment()));
    }
    const auto* buffer = std::get_if<RawBuffer>(&bound.argument->value);
    if (is_written(type) && buffer != nullptr && Internals::allocation(*buffer)->is_wrapped &&
        layout.packed().reach() < layout.reach())
      job_.items.can_restart = false;
    return {layout.lowest(), bound.size == 0 ? 0 : layout.reach()};
  }

  /// Says whether kernels can use the caller's memory where it is.
  bool borrow(Type type, const Bound& bound) {
    job_.place.borrow(pointer_to(bound.address), bound.size, is_written(type));
    job_.memory.keep(std::get<Argument::Borrowed>(bound.argument->value).owner);
    return bound.size == 0 || (!job_.core->backend->info.is_gpu && is_aligned(bound, type.element().alignment()));
  }

  /// Gives the address at which kernels find borrowed memory.
  std::uint64_t stage(std::uint32_t parameter, const Bound& bound) {
    constexpr std::uint64_t most_mapped = 32U << 10;
    const Type type = entry_.parameters[parameter].type;
    if (borrow(type, bound)) return bound.address;
    // Reading a little memory once across the bus is quicker than queueing a copy of it.
    const bool is_mapped =
        bound.size <= most_mapped && job_.core->backend->info.is_gpu &&
        std::ranges::find(entry_.lowered.touched_once, parameter) != entry_.lowered.touched_once.end();
    return stage(Transfer::whole(0, pointer_to(bound.address), bound.size), is_written(type), is_mapped);
  }

  /// Only the elements travel, so that the gaps between them are neither copied nor written.
  Layout stage_shaped(Type type, const Bound& bound) {
    Layout layout = bound.layout;
    if (borrow(type, bound)) return layout;
    Transfer transfer = Transfer::whole(0, pointer_to(bound.address), bound.size);
    if (Layout packed = layout.packed(); packed.reach() < bound.size) {
      transfer.bytes = transfer.segments[0].bytes = packed.reach();
      transfer.segments[0].layout = std::make_shared<Layout>(std::exchange(layout, std::move(packed)));
    }
    layout.first += stage(std::move(transfer), is_written(type), false) - layout.lowest();
    return layout;
  }

  /// Memory that is given twice is staged once.
  std::uint64_t stage(Transfer transfer, bool comes_back, bool is_mapped) {
    const Transfer::Segment& segment = transfer.segments[0];
    const auto [known, is_new] =
        staged_.try_emplace({address_of(segment.host), segment.bytes, segment.layout ? *segment.layout : Layout()});
    Staged& staged = known->second;
    if (is_new) {
      staged.mapped = is_mapped ? job_.memory.pinned_scratch(transfer.bytes) : nullptr;
      staged.device = is_mapped ? address_of(staged.mapped) : job_.memory.scratch(transfer.bytes);
    }
    transfer.device = staged.device;
    transfer.staged = staged.mapped;
    if (comes_back && !std::exchange(staged.comes_back, true)) job_.transfers.downloads.push_back(transfer);
    if (is_new) job_.transfers.uploads.push_back(std::move(transfer));
    return staged.device;
  }

  struct Staged {
    std::uint64_t device = 0;
    std::byte* mapped = nullptr;
    bool comes_back = false;
  };

  Job& job_;
  const Entry& entry_;
  const RunOptions& options_;

  std::map<std::tuple<std::uint64_t, std::uint64_t, Layout>, Staged> staged_;
};

}  // namespace

void refuse(const Entry& entry, const std::string& problem, std::string remedy) {
  throw Error(ErrorKind::Argument, concat("cannot run ", ticked(entry.lowered.source->name), ": ", problem),
              std::move(remedy));
}

void require_own(const Core& core, const RawBuffer& buffer, std::string_view what) {
  const std::shared_ptr<Allocation>& memory = Internals::allocation(buffer);
  if (memory && memory->core.get() == &core) return;
  throw Error(ErrorKind::Argument,
              concat(ticked(what), memory ? " is a buffer of another device" : " is a buffer that was never allocated"),
              "allocate or upload it on the device that runs it");
}

void require_pattern(const RawBuffer& buffer, std::size_t bytes) {
  if (bytes == 1 || bytes == buffer.element().size) return;
  throw Error(ErrorKind::Argument, concat("a buffer of ", buffer.element(), " cannot be filled with ", bytes, " bytes"),
              "give one byte or one element");
}

ByteRange resolve(ByteRange range, std::uint64_t size, std::string_view what, std::string_view unit) {
  if (range.offset <= size && range.count == all) return {range.offset, size - range.offset};
  if (range.offset <= size && range.count <= size - range.offset) return range;
  throw Error(ErrorKind::Argument,
              concat(range.count == all ? "the" : concat(range.count), ' ', unit, " from ", range.offset,
                     " do not lie within ", what, ", which has ", size),
              "keep the offset and the count within its size");
}

std::vector<Bound> check_arguments(const Core& core, const Entry& entry, std::span<const Argument> arguments) {
  const std::vector<Parameter>& parameters = entry.parameters;
  std::vector<Bound> bound(parameters.size());
  std::size_t next = 0;
  for (const Argument& argument : arguments) {
    const std::size_t which =
        argument.name.empty()
            ? next++
            : static_cast<std::size_t>(std::ranges::find(parameters, argument.name, &Parameter::name) -
                                       parameters.begin());
    if (which >= parameters.size() && argument.name.empty()) {
      refuse(entry,
             concat("it has ", counted(parameters.size(), "parameter"), " and was given ",
                    counted(arguments.size(), "argument")),
             signature(entry));
    }
    if (which >= parameters.size())
      refuse(entry, "it has no parameter " + ticked(argument.name),
             suggest(argument.name, names_of(parameters), signature(entry)));
    if (std::exchange(bound[which].argument, &argument) != nullptr)
      refuse(entry, ticked(parameters[which].name) + " is given twice", "give it once");
  }
  const ir::Function& function = *entry.lowered.source;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    if (bound[i].argument == nullptr) {
      if (!parameter.has_default) refuse(entry, ticked(parameter.name) + " is missing", signature(entry));
      if (parameter.type.is_queue()) continue;
      const ir::Constant given = function.constant(function.defaults[i]);
      bound[i].bytes = given.type.is_scalar() ? scalar_bytes(given.type, given.bits) : function.texts[given.bits];
      continue;
    }
    if (bound[i].argument->shape && !parameter.type.is_buffer()) {
      refuse(entry, concat(ticked(parameter.name), " is ", parameter.type, ", and was given a shape"),
             "give a shape only with a buffer");
    }
    std::optional<std::string> bytes =
        parameter.type.is_data() ? value_bytes(parameter.type, *bound[i].argument) : std::nullopt;
    if (bytes) {
      bound[i].bytes = std::move(*bytes);
    } else if (parameter.type.is_data() || !bind_buffer(core, entry, parameter, bound[i])) {
      refuse(entry,
             concat(ticked(parameter.name), " is ", parameter.type, ", and was given ", describe(*bound[i].argument)),
             parameter.type.is_data() ? "give a value that this type can hold"
                                      : "pass a buffer or a range of exactly that type, not const if it is `mut`");
    } else if (!bound[i].is_borrowed && bound[i].size != 0 &&
               !is_aligned(bound[i], parameter.type.element().alignment())) {
      refuse(entry,
             concat(ticked(parameter.name), " is not aligned to ", parameter.type.element().alignment(), " bytes"),
             "start it at a whole element");
    }
    if (const auto capacity = bound[i].argument->capacity;
        capacity && (!parameter.type.is_queue() || *capacity < bound[i].count)) {
      refuse(entry,
             concat(ticked(parameter.name), " is ", parameter.type, ", and was given a queue of ",
                    counted(bound[i].count, "item"), " with capacity ", *capacity),
             "only a queue has a capacity, which must hold its first items");
    }
  }
  if (!function.foreign.empty() && load_bits(Type::U32, bound[0].bytes.data()) == 0) {
    refuse(entry, "its launch count is 0", "give foreign PTX at least one block");
  }
  require_shapes_agree(entry, bound);
  refuse_overlaps(entry, bound);
  return bound;
}

void bind_items(Job& job, const std::shared_ptr<Prepared>& prepared, std::span<const std::span<const Argument>> tuples,
                bool is_batch, const RunOptions& options) {
  const passes::Lowering lowering{options.iteration_limit.has_value(), job.items.is_recorded};
  job.items.prepared = lowering == passes::Lowering() ? prepared : prepared->lowered_anew(lowering);
  job.items.read_back = options.read_back;
  const Entry& entry = job.items.entry();
  if (tuples.empty()) return;
  if (is_batch && !entry.lowered.body.foreign.empty()) {
    refuse(entry, "foreign PTX cannot share one launch among the items of a batch",
           "make each item a step of a sequence");
  }
  if (options.allocate_result && entry.lowered.queues == 0 && !entry.lowered.parameters.request &&
      options.read_back.empty())
    job.items.allocate_result = &options.allocate_result;
  job.items.resize(tuples.size(), is_batch);
  Binder binder(job, options);
  std::vector<Bounds> bounds;
  const bool has_shapes =
      std::ranges::any_of(entry.parameters, [](const Parameter& one) { return one.type.rank() != 0; });
  std::vector<std::vector<Bound>> all_bound;  // What `bounds` point at.
  for (std::size_t item = 0; item < tuples.size(); ++item) {
    try {
      std::vector<Bound> bound = check_arguments(*job.core, entry, tuples[item]);
      if (!is_batch) return binder.add(item, bound);
      const std::span<const Bound> kept = has_shapes ? all_bound.emplace_back(std::move(bound)) : bound;
      add_bounds(entry, kept, item, bounds, has_shapes);
      binder.add(item, kept);
    } catch (const Error& error) {
      if (!is_batch) throw;
      if (error.kind != ErrorKind::Fault)
        throw Error(error.kind, concat("item ", item, " of the batch: ", error.problem), error.remedy, error.location);
      job.items.list[item].error = error;
    }
  }
  for_each_conflict(bounds, [&](const Bounds& a, const Bounds& b) {
    if (a.item == b.item) return;
    refuse(
        entry,
        concat(ticked(entry.parameters[a.parameter].name), " of item ", a.item, " and ",
               ticked(entry.parameters[b.parameter].name), " of item ", b.item, " overlap, and one of them is written"),
        "the items of a batch run in no order: give each its own outputs");
  });
}

}  // namespace gyre::runtime
