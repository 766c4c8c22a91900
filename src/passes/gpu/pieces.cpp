#include "passes/gpu/pieces.hpp"

#include <algorithm>

namespace gyre::passes::gpu {

using namespace ir;

Pieces::Pieces(Rewriter& out, const Regions& regions, std::uint32_t begin, std::uint32_t end,
               std::span<const std::uint32_t> stops, std::vector<bool> is_given)
    : out_(out),
      holds_stop_(out.source.size()),
      is_given_(std::move(is_given)),
      needed_until_(out.source.size()),
      cells_(out.source.size()) {
  const Function& source = out.source;
  is_given_.resize(source.size());
  std::fill_n(is_given_.begin(), begin, true);
  const auto mark_from = [&](std::uint32_t region) {
    for (; region >= begin; region = regions.parent(region)) holds_stop_[region] = true;
  };
  for (const std::uint32_t stop : stops) mark_from(regions.parent(stop));
  for (std::uint32_t at = begin; at < end; ++at) {
    if (source.code[at].pauses()) mark_from(at);
  }
  for (std::uint32_t at = begin; at < end; at = all.back().end) {
    const Op op = source.code[at].op;
    if (std::ranges::binary_search(stops, at)) {
      all.push_back({Piece::Stop, at, regions.end(at) + 1});
    } else if (holds_stop_[op == Op::Else || op == Op::End ? regions.parent(at) : at]) {
      all.push_back({Piece::Marker, at, at + 1});
    } else if (all.empty() || all.back().kind != Piece::Code) {
      all.push_back({Piece::Code, at, at + 1});
    } else {
      ++all.back().end;
    }
  }
  for (const Piece& piece : all) {
    for (std::uint32_t at = piece.begin; at < piece.end; ++at) {
      for (const Value value : source.operands(at)) {
        if (value.is_constant() || value.id >= piece.begin || is_given_[value.id] || opens_region(source[value].op))
          continue;
        std::uint32_t until = at;
        for (std::uint32_t region = regions.parent(at); region > value.id; region = regions.parent(region)) {
          if (is_loop(source.code[region].op)) until = regions.end(region);
        }
        needed_until_[value.id] = std::max(needed_until_[value.id], until);
      }
    }
  }
}

void Pieces::declare(const Piece& piece) {
  for (std::uint32_t at = piece.begin; at < piece.end; ++at) {
    const Inst& inst = out_.source.code[at];
    if (needed_until_[at] == 0) continue;
    // An access must name a lane's own memory itself, not a copy of its address.
    is_given_[at] = inst.op == Op::Private;
    cells_[at] = is_given_[at] ? out_.copy(at) : out_.variable(out_.constant(inst.type, 0));
  }
}

void Pieces::bring_in(const Piece& piece) {
  for (std::uint32_t at = piece.begin; at < piece.end; ++at) {
    for (const Value value : out_.source.operands(at)) {
      if (value.is_constant() || value.id >= piece.begin || !cells_[value.id] || is_given_[value.id]) continue;
      out_.replace(value.id, out_.source.is(value, Op::Var) ? cells_[value.id] : out_.get(cells_[value.id]));
    }
  }
}

void Pieces::copy(std::uint32_t at) {
  if (is_given_[at]) return;
  if (!cells_[at] || out_.source.code[at].op != Op::Var) return define(at, out_.copy(at));
  out_.set(cells_[at], out_.operand(at, 0));
  out_.replace(at, cells_[at]);
}

void Pieces::define(std::uint32_t at, Value value) {
  out_.replace(at, value);
  if (cells_[at]) out_.set(cells_[at], value);
}

std::vector<Value> Pieces::live_cells(std::uint32_t at) const {
  std::vector<Value> live;
  for (std::uint32_t earlier = 0; earlier < at; ++earlier) {
    if (needed_until_[earlier] >= at) live.push_back(cells_[earlier]);
  }
  return live;
}

}  // namespace gyre::passes::gpu
