// Several consecutive iterations of a map in one thread, with their streams moved in wide accesses.
#include <algorithm>

#include "passes/gpu/threads.hpp"

namespace gyre::passes::gpu {

using namespace ir;

/// Computes, for one iteration, all that does not need the body to run.
void ThreadWriter::regular_values(std::span<const Value> indices) {
  body(indices, [&](std::uint32_t at) { return streams_.strides[at] != Streams::irregular; });
}

std::vector<Value> ThreadWriter::advanced(std::vector<Value> indices, std::uint32_t by) {
  indices.back() = add(indices.back(), constant(type(indices.back()), by));
  for (Value& index : indices) index = convert(index, Type::U64);
  return indices;
}

Value ThreadWriter::can_go_wide(Value linear, const std::vector<Value>& first) {
  const std::uint32_t reach = streams_.width - 1;
  const std::vector<Value> last = advanced(first, reach);
  Value fits = both(apply(Op::Lt, {add(linear, u64(reach)), total_}), apply(Op::Lt, {last.back(), extents_.back()}));
  if (streams_.prefers_narrow_index) fits = both(fits, apply(Op::Le, last.back(), UINT32_MAX));

  std::vector<Value> moving;  // Values of the source that must not wrap on the way.
  for (const Value test : streams_.range_tests) moving.push_back(source.operand(test, 0));
  for (const Stream& stream : streams_.streams) {
    const bool is_scaled = source.is(stream.offset, Op::Mul) && source.type(stream.offset) == Type::U64;
    moving.push_back(is_scaled ? source.operand(stream.offset, 0) : stream.offset);
  }
  std::erase_if(moving, [&](Value value) { return streams_.stride(value) == 0 || source.is(value, Op::Index); });

  regular_values(first);
  std::vector<Value> starts;
  starts.reserve(moving.size());
  for (const Value value : moving) starts.push_back(convert(mapped(value), Type::U64));
  // Every element is aligned to its size, so OR-ing the addresses' low bits tests them all at once.
  Value misaligned = u32(0);
  for (const Stream& stream : streams_.streams) {
    const bool is_at_index =
        extents_.size() == 1 &&
        (source.is(stream.offset, Op::Index) ||
         (source.is(stream.offset, Op::Mul) && source.is(source.operand(stream.offset, 0), Op::Index)));
    const Value address = is_at_index ? mapped(stream.root) : add(mapped(stream.root), mapped(stream.offset));
    misaligned = apply(Op::Or, {misaligned, apply(Op::And, convert(address, Type::U32), alignment(stream) - 1U)});
  }
  fits = both(fits, apply(Op::Eq, misaligned, 0));

  regular_values(last);
  for (std::size_t i = 0; i < moving.size(); ++i) {
    const Value finish = convert(mapped(moving[i]), Type::U64);
    const Value covers = apply(Op::Eq, apply(Op::Sub, {finish, starts[i]}), reach * streams_.stride(moving[i]));
    fits = both(fits, both(apply(Op::Lt, {starts[i], finish}), covers));
  }
  for (const Value test : streams_.range_tests) {
    fits = both(fits, apply(Op::Lt, {mapped(source.operand(test, 0)), mapped(source.operand(test, 1))}));
  }
  return fits;
}

std::uint8_t ThreadWriter::alignment(const Stream& stream) const {
  return static_cast<std::uint8_t>(std::min<std::size_t>(16, stream.type.size() * streams_.width));
}

std::uint64_t ThreadWriter::element_access(const Stream& stream, std::uint32_t k) const {
  return pack(Access{static_cast<std::uint32_t>(k * stream.type.size()), alignment(stream)});
}

ThreadWriter::Staged ThreadWriter::stage(const Stream& stream) {
  Staged staged{mapped(stream.root), mapped(stream.offset)};
  for (std::uint32_t k = 0; k < streams_.width; ++k) {
    staged.elements.push_back(stream.is_read ? emit(Op::Read, stream.type, {staged.root, staged.offset, boolean(true)},
                                                    element_access(stream, k))
                                             : constant(stream.type, 0));
  }
  for (Value& element : staged.elements) {
    element = variable(element);
    staged.is_dirty.push_back(variable(boolean(false)));
  }
  return staged;
}

void ThreadWriter::write_back(const Stream& stream, const Staged& staged) {
  std::vector<Value> elements;
  std::vector<Value> is_dirty;
  Value all_dirty = boolean(true);
  for (std::uint32_t k = 0; k < streams_.width; ++k) {
    elements.push_back(get(staged.elements[k]));
    is_dirty.push_back(get(staged.is_dirty[k]));
    all_dirty = both(all_dirty, is_dirty.back());
  }
  const auto write_each = [&](bool is_guarded) {
    for (std::uint32_t k = 0; k < streams_.width; ++k) {
      emit(Op::Write, {}, {staged.root, staged.offset, is_guarded ? is_dirty[k] : boolean(true), elements[k]},
           element_access(stream, k));
    }
  };
  when(all_dirty, [&] { write_each(false); }, [&] { write_each(true); });
}

void ThreadWriter::wide_iterations(std::vector<Value> first) {
  if (streams_.prefers_narrow_index) first.back() = convert(first.back(), Type::U32);
  regular_values(advanced(first, 0));
  std::vector<Staged> staged;
  std::unordered_map<std::uint32_t, std::size_t> stream_of;
  for (const Stream& stream : streams_.streams) {
    for (const std::uint32_t access : stream.accesses) stream_of[access] = staged.size();
    staged.push_back(stage(stream));
  }
  for (std::uint32_t k = 0; k < streams_.width; ++k) {
    body(advanced(first, k), [&](std::uint32_t at) {
      const auto stream = stream_of.find(at);
      if (std::ranges::find(streams_.range_tests, Value{at}) != streams_.range_tests.end()) {
        replace(at, boolean(true));
      } else if (stream == stream_of.end()) {
        return true;
      } else if (source.code[at].op == Op::Read) {
        replace(at, get(staged[stream->second].elements[k]));
      } else {
        set(staged[stream->second].elements[k], operand(at, 3));
        set(staged[stream->second].is_dirty[k], operand(at, 2));
      }
      return false;
    });
  }
  for (std::size_t i = 0; i < staged.size(); ++i) {
    if (streams_.streams[i].is_written) write_back(streams_.streams[i], staged[i]);
  }
}

}  // namespace gyre::passes::gpu
