#include <algorithm>

#include "ir/builder.hpp"
#include "passes/gpu/lower.hpp"
#include "passes/gpu/streams.hpp"

namespace gyre::passes::gpu {
namespace {

using namespace ir;

constexpr std::uint32_t map_threads = 256;

class ThreadAssigner : Rewriter {
 public:
  ThreadAssigner(const Kernel& kernel, std::uint32_t domain)
      : Rewriter(kernel.body),
        regions_(source),
        domain_(domain),
        stop_(regions_.end(domain)),
        strides_(kernel.strides) {}

  ThreadCode run() {
    copy(0, domain_);
    here = source.code[domain_].where;
    extents_ = operands(domain_);
    const Geometry geometry = source.code[domain_].op == Op::Groups ? groups() : map();
    return {finish(), geometry};
  }

 private:
  Value wide(Special which) { return convert(special(which), Type::U64); }

  void loop(Value begin, Value limit, Value step, LoopHint hint, const auto& body) {
    body(emit(Op::For, Type::U64, {begin, limit, step}, pack(hint)));
    end();
  }

  Value block_number() { return strides_ ? wide(Special::Block) : add(wide(Special::Block), {abi::FirstBlockSlot}); }

  /// Runs `body` for `first` if it is below `limit`; if the kernel strides, also for those that later grids would take.
  void share(Value first, Value limit, std::uint64_t per_block, const auto& body) {
    if (strides_) return loop(first, limit, scale(wide(Special::Blocks), per_block), {LoopHint::Strides}, body);
    when(apply(Op::Lt, {first, limit}), [&] { body(first); });
  }

  /// Copies the instructions of the body that `chosen` leaves to it, for the iteration at `indices`.
  void body(std::span<const Value> indices, const auto& chosen) {
    for (std::uint32_t at = domain_ + 1; at < stop_; ++at) {
      if (source.code[at].op == Op::Index) {
        replace(at, indices[source.code[at].immediate]);
      } else if (chosen(at)) {
        copy(at);
      }
    }
  }
  void body(std::span<const Value> indices) {
    body(indices, [](std::uint32_t) { return true; });
  }

  Geometry groups() {
    const auto lanes = static_cast<std::uint32_t>(source.code[domain_].immediate);
    const Value lane = apply(Op::Min, special(Special::Thread), lanes - 1);  // Tells `simplify` its range.
    const Value first = block_number();
    share(first, extents_[0], 1, [&](Value group) {
      // The last group's readers must be done before this one writes the same shared memory.
      if (std::ranges::any_of(source.code, [](const Inst& inst) { return inst.op == Op::Shared; })) {
        when(apply(Op::Ne, {group, first}), [&] { emit(Op::Barrier); });
      }
      body(std::array{group, lane});
    });
    return {lanes, 1};
  }

  /// The position on each axis of iteration number `linear`.
  std::vector<Value> position(Value linear) {
    std::vector<Value> indices(extents_.size());
    for (std::size_t axis = extents_.size() - 1; axis > 0; --axis) {
      const Value outer = apply(Op::Div, {linear, extents_[axis]});
      indices[axis] = apply(Op::Sub, {linear, apply(Op::Mul, {outer, extents_[axis]})});
      linear = outer;
    }
    indices[0] = linear;
    return indices;
  }

  /// A warp takes 32 * width iterations. If all its threads find their share whole, in range and aligned, each does
  /// its own `width` at once, unchecked. Otherwise they take turns, so that their narrow accesses still coalesce.
  Geometry map() {
    streams_ = find_streams(source, regions_, domain_);
    const std::uint32_t width = streams_.width;
    Value total = extents_[0];
    for (std::size_t axis = 1; axis < extents_.size(); ++axis) total = apply(Op::Mul, {total, extents_[axis]});
    const Value thread = special(Special::Thread);
    const std::uint32_t per_block = map_threads * width;
    const Value block = scale(block_number(), per_block);
    const auto one = [&](Value linear) { body(position(linear)); };
    if (width == 1) {
      share(add(block, convert(thread, Type::U64)), total, per_block, one);
      return {map_threads, per_block};
    }
    const Value lane = convert(apply(Op::And, thread, warp_size - 1), Type::U64);
    const Value warp = convert(scale(apply(Op::And, thread, ~(warp_size - 1)), width), Type::U64);
    share(add(block, warp), total, per_block, [&](Value tile) {
      const Value linear = add(tile, scale(lane, width));
      std::vector<Value> first = position(linear);
      const Value is_fast = can_go_wide(linear, total, first);
      when(
          apply(Op::Eq, emit(Op::Ballot, Type::U32, {negate(is_fast)}), 0), [&] { wide_iterations(first); },
          [&] {
            const Value limit = apply(Op::Min, {total, add(tile, u64(std::uint64_t{warp_size} * width))});
            loop(add(tile, lane), limit, u64(warp_size), {LoopHint::Rolled, width}, one);
          });
    });
    return {map_threads, per_block};
  }

  /// Computes, for one iteration, all that does not need the body to run.
  void regular_values(std::span<const Value> indices) {
    body(indices, [&](std::uint32_t at) { return streams_.strides[at] != Streams::irregular; });
  }

  std::vector<Value> advanced(std::vector<Value> indices, std::uint32_t by) {
    indices.back() = add(indices.back(), constant(type(indices.back()), by));
    for (Value& index : indices) index = convert(index, Type::U64);
    return indices;
  }

  Value can_go_wide(Value linear, Value total, const std::vector<Value>& first) {
    const std::uint32_t reach = streams_.width - 1;
    const std::vector<Value> last = advanced(first, reach);
    Value fits = both(apply(Op::Lt, {add(linear, u64(reach)), total}), apply(Op::Lt, {last.back(), extents_.back()}));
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

  [[nodiscard]] std::uint8_t alignment(const Stream& stream) const {
    return static_cast<std::uint8_t>(std::min<std::size_t>(16, stream.type.size() * streams_.width));
  }

  /// A stream's elements live in cells while the iterations run: loaded before them, and stored after.
  struct Staged {
    Value root, offset;
    std::vector<Value> elements{}, is_dirty{};
  };

  [[nodiscard]] std::uint64_t element_access(const Stream& stream, std::uint32_t k) const {
    return pack(Access{static_cast<std::uint32_t>(k * stream.type.size()), alignment(stream)});
  }

  Staged stage(const Stream& stream) {
    Staged staged{mapped(stream.root), mapped(stream.offset)};
    for (std::uint32_t k = 0; k < streams_.width; ++k) {
      staged.elements.push_back(
          stream.is_read
              ? emit(Op::Read, stream.type, {staged.root, staged.offset, boolean(true)}, element_access(stream, k))
              : constant(stream.type, 0));
    }
    for (Value& element : staged.elements) {
      element = variable(element);
      staged.is_dirty.push_back(variable(boolean(false)));
    }
    return staged;
  }

  void write_back(const Stream& stream, const Staged& staged) {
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

  void wide_iterations(std::vector<Value> first) {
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

  Regions regions_;
  std::uint32_t domain_, stop_;
  bool strides_;
  std::vector<Value> extents_;
  Streams streams_;
};

}  // namespace

ThreadCode assign_threads(const Kernel& kernel) {
  const std::vector<Inst>& code = kernel.body.code;
  const auto domain = std::ranges::find_if(code, [](const Inst& inst) { return is_domain(inst.op); });
  if (domain == code.end()) return {kernel.body, {}};
  return ThreadAssigner(kernel, static_cast<std::uint32_t>(domain - code.begin())).run();
}

}  // namespace gyre::passes::gpu
