#include "simulator/grid.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "support/checked.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::test::simulator {

using ir::warp_size;

/// Few blocks run at once, so that their registers stay in the host's caches. But a real chip holds many, and those
/// that spin may need one that has not started to stop the run. So more are started whenever none has ended lately.
constexpr std::size_t usual_blocks = 4, most_blocks = 128;
constexpr unsigned patience = 8;  // Turns.

/// The place where one block after another runs.
class Block {
 public:
  Block(LaunchState& launch, std::vector<std::byte> spare) : launch_(launch), storage_(std::move(spare)) {
    const std::size_t warps = ceil_div(launch.shape.threads, warp_size);
    const std::size_t shared_bytes = round_up(launch.shape.shared_bytes, 16);
    const std::size_t private_bytes = std::size_t{launch.code.private_bytes} * warp_size;
    memory_bytes_ = shared_bytes + warps * private_bytes;
    storage_.resize(std::max(storage_.size(), memory_bytes_ + warps * launch.code.register_bytes + 1));
    state_.shared_memory = storage_.data();
    warps_.reserve(warps);
    for (unsigned i = 0; i < warps; ++i) {
      warps_.emplace_back(launch, state_, i * warp_size,
                          &storage_[memory_bytes_ + std::size_t{i} * launch.code.register_bytes],
                          &storage_[shared_bytes + i * private_bytes]);
    }
  }

  void start(unsigned number, unsigned item) {
    state_.number = number;
    state_.item = item;
    state_.cycles = launch_.random.bits();
    std::memset(storage_.data(), static_cast<int>(1 + launch_.random.below(255)), memory_bytes_);
    for (Warp& warp : warps_) {
      warp.start();
      ready_.push_back(&warp);
    }
  }

  [[nodiscard]] bool has_ended() const { return ready_.empty(); }
  std::vector<std::byte> take_storage() { return std::move(storage_); }

  /// Gives turns to a random number of its warps, so that blocks drift far apart. Gives the instructions run.
  std::uint32_t take_turn() {
    const std::uint32_t before = state_.cycles;
    bool goes_on = true;
    for (unsigned turns = 1U << launch_.random.below(7); turns > 0 && goes_on && !has_ended(); --turns) {
      Warp*& warp = ready_[launch_.random.below(ready_.size())];
      goes_on = warp->take_turn();
      if (warp->can_run()) continue;
      warp = ready_.back();
      ready_.pop_back();
      if (ready_.empty()) pass_barrier();
    }
    return state_.cycles - before;
  }

 private:
  /// No thread can run, so either all have exited, or all must be at one barrier.
  void pass_barrier() {
    const Code& code = launch_.code;
    std::optional<std::uint32_t> barrier;
    unsigned waiting = 0;
    for (const Warp& warp : warps_) {
      // Lanes that wait at a warp operation leave others of their warp waiting elsewhere, so that is found too.
      for (const Warp::Strand& strand : warp.strands()) {
        if (strand.at == barrier.value_or(strand.at)) {
          barrier = strand.at;
          waiting += std::popcount(strand.lanes);
          continue;
        }
        throw Violation(concat("block ", state_.number, " is deadlocked: some threads wait at ",
                               code.describe(code.instructions[*barrier]), " and others at ",
                               code.describe(code.instructions[strand.at])));
      }
    }
    if (barrier && waiting != launch_.shape.threads) {
      throw Violation(concat("only ", waiting, " threads of block ", state_.number, " reach ",
                             code.describe(code.instructions[*barrier]), ", which PTX leaves undefined"));
    }
    unsigned votes = 0;
    for (const Warp& warp : warps_) votes += warp.count_votes();
    for (Warp& warp : warps_) {
      warp.pass_barrier(votes);
      if (warp.can_run()) ready_.push_back(&warp);
    }
  }

  LaunchState& launch_;
  BlockState state_;
  std::vector<std::byte> storage_;  ///< Shared memory, then private memory, then registers.
  std::size_t memory_bytes_;        ///< Of the first two.
  std::vector<Warp> warps_;
  std::vector<Warp*> ready_;
};

Grid::Grid(Chip& chip, const Code& code, Shape shape, std::span<const std::uint64_t> arguments)
    : chip_(chip),
      launch_{code, shape, chip.random, GlobalMemory(chip.find_allocation), code.constants},
      block_count_(std::uint64_t{shape.blocks} * shape.items) {
  const passes::gpu::Geometry& made_for = code.source->geometry;
  const unsigned least_threads = made_for.least_threads == 0 ? made_for.threads : made_for.least_threads;
  if (shape.threads < least_threads || shape.threads > std::min<std::size_t>(made_for.threads, limits::lanes))
    throw Violation(concat("a kernel for ", made_for.threads, " threads is launched with ", shape.threads));
  if (shape.shared_bytes < code.shared_bytes) {
    throw Violation(
        concat("a kernel needs ", code.shared_bytes, " bytes of shared memory, and is given ", shape.shared_bytes));
  }
  if (block_count_ == 0) return;
  for (std::size_t i = 0; i < code.parameters.size(); ++i) {
    const std::uint64_t bits = load_bits(code.source->body.code[i].type, &arguments[i]);
    broadcast(&launch_.constants[code.parameters[i].offset], code.parameters[i].bytes, bits);
  }

  next_ = chip.random.bits() % block_count_;
  stride_ = 1 + chip.random.bits() % block_count_;
  while (std::gcd(stride_, block_count_) != 1) ++stride_;
  fill_up_to(shape.is_cooperative ? block_count_ : usual_blocks);
}

Grid::~Grid() = default;

void Grid::fill_up_to(std::size_t blocks) {
  std::vector<std::vector<std::byte>>& spare = chip_.spare_storage;
  while (running_.size() < blocks && started_ < block_count_) {
    if (spare.empty()) spare.emplace_back();
    start_next(*running_.emplace_back(std::make_unique<Block>(launch_, std::move(spare.back()))));
    spare.pop_back();
  }
}

void Grid::start_next(Block& block) {
  block.start(static_cast<unsigned>(next_ % launch_.shape.blocks), static_cast<unsigned>(next_ / launch_.shape.blocks));
  next_ = (next_ + stride_) % block_count_;
  ++started_;
}

bool Grid::take_turn() {
  if (launch_.memory.has_been_freed()) throw Violation("memory was freed while a kernel was using it");
  if (++turns_since_an_end_ % patience == 0) fill_up_to(std::min(2 * running_.size(), most_blocks));
  const StandardFloats floats;
  constexpr std::uint32_t turn_instructions = 50'000;
  for (std::uint32_t done = 0; done < turn_instructions && !running_.empty();) {
    const auto block = running_.begin() + chip_.random.below(running_.size());
    done += (*block)->take_turn();
    if (!(*block)->has_ended()) continue;
    turns_since_an_end_ = 0;
    if (started_ < block_count_ && running_.size() <= usual_blocks) {
      start_next(**block);
    } else {
      chip_.spare_storage.push_back((*block)->take_storage());
      running_.erase(block);
    }
  }
  return running_.empty();
}

}  // namespace gyre::test::simulator
