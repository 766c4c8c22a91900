#include "cpu/executable.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "cpu/machine.hpp"
#include "cpu/reductions.hpp"
#include "passes/common/launches.hpp"
#include "passes/common/loops.hpp"
#include "passes/common/prologue.hpp"
#include "support/checked.hpp"
#include "support/probe.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace gyre::cpu {
namespace {

using ir::Op;
using runtime::pointer_to;
namespace abi = passes::abi;

/// One item's run of a pipeline.
class Interpreter {
 public:
  Interpreter(const Routine& pipeline, std::size_t threads, runtime::Execution& execution, std::size_t item,
              runtime::Meters& meters, RaceChecker* races)
      : pipeline_(pipeline),
        threads_(threads),
        execution_(execution),
        item_(item),
        frame_(execution.frame(item)),
        meters_(meters),
        races_(races),
        machine_(pipeline, 1, frame_) {}

  void run() {
    machine_.import(nullptr, 1);
    machine_.on_round = [this] {
      execution_.count_rounds(1);
      execution_.make_room(item_);
    };
    if (!machine_.has_stopped()) machine_.run(1, 0, {}, [this](const Instruction& instruction) { step(instruction); });
  }

 private:
  void step(const Instruction& instruction) {
    const auto in = [&](std::size_t which) { return machine_.get(instruction.in[which]); };
    const Op op = instruction.op;
    if (op == Op::Param || op == Op::Allocate) {
      machine_.put(instruction.out, 0, frame_[instruction.immediate]);
    } else if (op == Op::Output) {
      pointer_to<std::uint64_t>(frame_[abi::MailboxSlot] + sizeof(abi::Mailbox))[instruction.immediate] = in(0);
    } else if (op == Op::FillMemory) {
      fill_memory(in(0), in(1), in(2), instruction.in[2].size);
    } else if (op == Op::CopyMemory) {
      if (in(2) != 0) std::memmove(pointer_to(in(0)), pointer_to(in(1)), in(2) * instruction.immediate);
    } else if (is_domain(op)) {
      launch(instruction);
    } else {
      throw_internal(concat("the CPU device cannot run `", info(op).spelling, '`'));
    }
  }

  /// As many as keep a machine's memory in a core's own cache, and its dispatch a small part of its work.
  static std::size_t map_lanes(const Routine& kernel) {
    constexpr std::size_t cache_bytes = 1U << 20;
    return std::clamp<std::size_t>(std::bit_floor(cache_bytes / (8 * kernel.registers + kernel.private_bytes + 1)), 64,
                                   512);
  }

  void launch(const Instruction& domain) {
    const Routine& kernel = pipeline_.kernels[domain.jump];
    std::vector<std::uint64_t> extents;
    std::uint64_t total = 1;
    for (const Register extent : domain.in) total *= extents.emplace_back(machine_.get(extent));
    if (total == 0) return;
    meters_.launches += 1;
    if (probing()) execution_.begin_step(kernel.name);

    // A task is one group, run to its end by one thread, so a group that has started always makes progress.
    const bool is_groups = domain.op == Op::Groups;
    if (is_groups) extents.clear();
    if (races_ != nullptr) races_->begin_kernel(kernel.name, is_groups);
    const std::size_t most_lanes = is_groups ? domain.immediate : map_lanes(kernel);
    const std::size_t lanes =
        is_groups ? most_lanes
                  : std::min<std::uint64_t>(most_lanes, kernel.has_loops ? ceil_div(total, 4 * threads_) : total);
    const std::uint64_t per_task = is_groups ? 1 : lanes;
    const std::uint64_t tasks = ceil_div(total, per_task);
    constexpr std::uint64_t worth_a_thread = 1U << 19;  // Lane-operations; waking one costs about as much.
    const std::uint64_t tasks_per_thread = ceil_div(
        worth_a_thread, (kernel.has_loops ? 64 : 1) * (kernel.code.size() + 1) * std::max<std::size_t>(lanes, 64));
    const std::size_t workers = std::min<std::uint64_t>(threads_, ceil_div(tasks, tasks_per_thread));
    const std::uint64_t per_claim = is_groups ? 1 : std::clamp<std::uint64_t>(tasks / (16 * workers), 1, 64);

    std::vector<std::unique_ptr<Machine>>& machines = machines_[&kernel];
    machines.resize(std::max(machines.size(), workers));
    std::atomic<std::uint64_t> next = 0;
    run_together(workers, [&](std::size_t worker) {
      const StandardFloats floats;
      if (!machines[worker]) machines[worker] = std::make_unique<Machine>(kernel, most_lanes, frame_);
      Machine& machine = *machines[worker];
      machine.races = races_;
      machine.import(&machine_, lanes);
      for (std::uint64_t claimed = 0; (claimed = next.fetch_add(per_claim)) < tasks;) {
        for (std::uint64_t task = claimed; task < std::min(tasks, claimed + per_claim); ++task) {
          const std::uint64_t first = task * per_task;
          if (machine.has_stopped() ||
              !machine.run(is_groups ? lanes : std::min<std::uint64_t>(lanes, total - first), first, extents))
            return;
        }
      }
    });
  }

  const Routine& pipeline_;
  std::size_t threads_;
  runtime::Execution& execution_;
  std::size_t item_;
  std::span<const std::uint64_t> frame_;
  runtime::Meters& meters_;
  RaceChecker* races_;
  Machine machine_;
  std::map<const Routine*, std::vector<std::unique_ptr<Machine>>> machines_;
};

class Interpreted final : public runtime::Executable {
 public:
  Interpreted(const passes::LoweredEntry& lowered, std::size_t threads, bool checks_races, runtime::Meters& meters)
      : threads_(threads), meters_(meters) {
    const ir::Function flat = expand_reductions(passes::address_launches(lowered.body));
    if (!flat.foreign.empty()) throw Error(ErrorKind::Argument, "the CPU device cannot run PTX", "open a CUDA device");
    std::vector<ir::Value> given;
    for (std::uint32_t at = 0; at < flat.size(); ++at) {
      if (flat.code[at].op == Op::Param || flat.code[at].op == Op::Allocate) given.push_back({at});
    }
    // The plan has no steps: it only says what the prologue gives, and where the results will be.
    plan.outputs.assign(lowered.output_slots, passes::Plan::in_mailbox);
    const ir::Regions regions(flat);
    const passes::Dependence device = passes::device_dependence(flat, regions);
    for (std::uint32_t at = 0; at < flat.size(); ++at) {
      if (flat.code[at].op != Op::Output || device.varies({at})) continue;
      plan.outputs[flat.code[at].immediate] = abi::FixedSlots + static_cast<std::uint32_t>(given.size());
      given.push_back(flat.operands(at)[0]);
    }
    plan.prologue = passes::extract_prologue(flat, regions, device, given, abi::FixedSlots);
    plan.frame_slots += static_cast<std::uint32_t>(given.size());
    plan.sites.resize(lowered.sites.size());
    std::iota(plan.sites.begin(), plan.sites.end(), 0);
    ir::Function expanded = passes::expand_counted_loops(flat);
    routine_ = assemble(expanded, abi::FixedSlots);
    if (checks_races) checked_ = std::move(expanded);
  }

  [[nodiscard]] bool needs_host(std::span<const std::uint64_t> /*frame*/) const override { return true; }
  [[nodiscard]] bool may_pause() const override { return false; }
  void export_code(runtime::MachineCode& /*into*/) override {}

  void run(runtime::Execution& execution) override {
    const StandardFloats floats;
    std::optional<RaceChecker> races;
    if (checked_) races.emplace(*checked_);
    for (std::size_t item = 0; item < execution.items(); ++item)
      Interpreter(routine_, threads_, execution, item, meters_, races ? &*races : nullptr).run();
  }

 private:
  std::size_t threads_;
  runtime::Meters& meters_;
  Routine routine_;
  std::optional<ir::Function> checked_;  ///< What the routine was made from, if races are looked for.
};

}  // namespace

std::unique_ptr<runtime::Executable> compile(const passes::LoweredEntry& lowered, std::size_t threads,
                                             bool checks_races, runtime::Meters& meters) {
  return std::make_unique<Interpreted>(lowered, threads, checks_races, meters);
}

void fill_memory(std::uint64_t address, std::uint64_t count, std::uint64_t pattern, std::size_t unit) {
  if (unit == 1) std::fill_n(pointer_to<std::uint8_t>(address), count, static_cast<std::uint8_t>(pattern));
  if (unit == 2) std::fill_n(pointer_to<std::uint16_t>(address), count, static_cast<std::uint16_t>(pattern));
  if (unit == 4) std::fill_n(pointer_to<std::uint32_t>(address), count, static_cast<std::uint32_t>(pattern));
  if (unit == 8) std::fill_n(pointer_to<std::uint64_t>(address), count, pattern);
}

}  // namespace gyre::cpu
