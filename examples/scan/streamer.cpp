#include "streamer.hpp"

#include <algorithm>
#include <utility>

namespace scan {
namespace {

constexpr std::size_t most_in_flight = 3, most_pieces = 1024;
constexpr std::size_t piece_alignment = 16;  // Lets the kernel use its widest loads.

}  // namespace

Streamer::Streamer(const Matcher& matcher, Report report, std::size_t batch_bytes)
    : matcher_(matcher),
      report_(std::move(report)),
      slab_bytes_(std::max(batch_bytes, 2 * matcher.longest)),
      filling_{matcher.device.allocate_pinned<char>(slab_bytes_)} {}

void Streamer::add(const std::string& name, std::istream& input) {
  std::string carried;  // The end of the last piece, in which a match may have begun.
  for (std::uint64_t offset = 0; input;) {
    if (filling_.used + matcher_.longest > slab_bytes_ || filling_.pieces.size() == most_pieces) submit();
    const std::span<char> room = filling_.slab.subspan(filling_.used);
    std::ranges::copy(carried, room.begin());
    input.read(room.data() + carried.size(), static_cast<std::streamsize>(room.size() - carried.size()));
    if (input.bad())
      throw gyre::Error(gyre::ErrorKind::Io, "cannot read `" + name + "`", "check that it is a readable file");
    const std::span<const char> text = room.first(carried.size() + static_cast<std::size_t>(input.gcount()));
    const std::size_t owned = text.size() - (input ? matcher_.longest - 1 : 0);
    filling_.pieces.push_back({name, text, offset, owned});
    filling_.used += (text.size() + piece_alignment - 1) / piece_alignment * piece_alignment;
    carried.assign(text.begin() + static_cast<std::ptrdiff_t>(owned), text.end());
    offset += owned;
  }
}

void Streamer::submit() {
  std::vector<gyre::Arguments> items;
  items.reserve(filling_.pieces.size());
  for (const Piece& piece : filling_.pieces)
    items.push_back(matcher_.arguments(piece.text, piece.owned, piece.text.size() / 256 + 16));
  filling_.run = matcher_.search.submit_batch(items);
  in_flight_.push_back(std::move(filling_));
  if (in_flight_.size() == most_in_flight) report_oldest();
  filling_ = {matcher_.device.allocate_pinned<char>(slab_bytes_)};
}

void Streamer::report_oldest() {
  const Batch& batch = in_flight_.front();
  const std::vector<gyre::Results> results = batch.run.value().wait_all();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Piece& piece = batch.pieces[i];
    for (const Match& match : matcher_.matches(results[i], piece.text, piece.owned))
      report_(piece.name, {piece.offset + match.offset, match.literal});
  }
  in_flight_.pop_front();
}

void Streamer::finish() {
  submit();
  while (!in_flight_.empty()) report_oldest();
}

}  // namespace scan
