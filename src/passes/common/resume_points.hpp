#pragma once

#include "ir/builder.hpp"

// Branches and jumps written as data. Steps are queued before it is known which of them should act, and all the lanes
// of a warp must reach a spread. So both kinds of code run straight through, with a cell, `resume_at`, that is 0 while
// the code acts. A jump stores the number of its target there, and the code does nothing until it gets to that point.
namespace gyre::passes::resume_points {

/// The two points of a region: after its End, and at its Else or the start of its next round.
constexpr std::uint32_t after(std::uint32_t region) { return 2 * region + 2; }
constexpr std::uint32_t midway(std::uint32_t region) { return 2 * region + 3; }

inline std::uint32_t for_jump(const ir::Function& flat, std::uint32_t jump) {
  const std::uint32_t target = flat.operands(jump)[0].id;
  return flat.code[jump].op == ir::Op::Break ? after(target) : midway(target);
}

/// The code has reached `point`, so it acts again if it was waiting for that.
inline void take_up(ir::Builder& out, ir::Value resume_at, std::uint32_t point) {
  const ir::Value now = out.get(resume_at);
  out.set(resume_at, out.select(out.apply(ir::Op::Eq, now, point), out.u32(0), now));
}

/// If the code is acting, it now waits for `point`.
inline void jump(ir::Builder& out, ir::Value resume_at, std::uint32_t point) {
  const ir::Value now = out.get(resume_at);
  out.set(resume_at, out.select(out.apply(ir::Op::Eq, now, 0), out.u32(point), now));
}

inline void enter_if(ir::Builder& out, ir::Value resume_at, const ir::Regions& regions, std::uint32_t region,
                     ir::Value condition) {
  const ir::Value now = out.get(resume_at);
  const std::uint32_t point = regions.middle(region) == regions.end(region) ? after(region) : midway(region);
  out.set(resume_at, out.select(out.both(out.apply(ir::Op::Eq, now, 0), out.negate(condition)), out.u32(point), now));
}

inline void enter_else(ir::Builder& out, ir::Value resume_at, std::uint32_t region) {
  jump(out, resume_at, after(region));
  take_up(out, resume_at, midway(region));
}

}  // namespace gyre::passes::resume_points
