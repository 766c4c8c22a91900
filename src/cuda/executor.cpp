#include <algorithm>
#include <chrono>
#include <cstring>
#include <tuple>

#include "cuda/compiled.hpp"
#include "support/checked.hpp"
#include "support/probe.hpp"

namespace gyre::cuda {
namespace {

using passes::Step;
namespace abi = passes::abi;

/// Queues the steps of a plan, for one run or for all the items of a batch at once.
class Executor {
 public:
  Executor(Compiled& compiled, runtime::Execution& execution)
      : compiled_(compiled),
        steps_(compiled.plan.steps),
        execution_(execution),
        stream_(static_cast<Stream&>(execution.stream())),
        meters_(compiled.backend.meters),
        frame_(execution.frame(0)),
        interpreting_(execution.interpreting()),
        bytecode_(interpreting_ != nullptr ? &compiled.interpreted() : nullptr) {}

  void run() {
    if (!compiled_.table.slots().empty() || bytecode_ != nullptr) upload_table();
    for (std::size_t item = 0; item < execution_.items(); ++item) {
      if (const auto step = paused_step(item)) done_until_ = std::min(done_until_.value_or(*step), *step);
    }
    is_resumed_ = done_until_.has_value();
    steps(0, static_cast<std::uint32_t>(steps_.size()));
    // The host waits for such a run anyway.
    if (interpreting_ != nullptr && interpreting_->gives_up_after) watch_interpreter();
  }

 private:
  static constexpr std::size_t most_items = 65535;  // A grid's second dimension.
  static constexpr std::size_t chain_nodes = 128, least_chain = 6;
  static constexpr std::size_t lead = 2048, interpreted_lead = 3;  // Launches.
  static constexpr std::uint64_t paced_slice_nanoseconds = 2'000'000;

  [[nodiscard]] std::uint64_t argument(const Step& step, std::size_t which) const {
    return frame_[step.arguments[which]];
  }

  // The table: for each item the lists of the machine code and then those of the bytecode, and at last the bytecode.

  [[nodiscard]] std::size_t table_stride() const {
    return 8 * (compiled_.table.slots().size() + (bytecode_ != nullptr ? bytecode_->table.slots().size() : 0));
  }
  [[nodiscard]] std::size_t code_offset() const {
    return round_up(execution_.items() * table_stride(), sizeof(bytecode::Instruction));
  }

  [[nodiscard]] std::uint64_t interpreted_argument(std::span<const std::uint64_t> frame, std::uint32_t slot) const {
    if (slot == ArgumentTable::slice)
      return is_paced() ? std::min(compiled_.slice_nanoseconds, paced_slice_nanoseconds) : compiled_.slice_nanoseconds;
    if (slot != ArgumentTable::nanoseconds_allowed) return frame[slot];
    return static_cast<std::uint64_t>(interpreting_->gives_up_after.value_or(std::chrono::years(100)).count() * 1e9);
  }

  void upload_table() {
    std::vector<std::uint64_t> words;
    words.reserve(code_offset() / 8);
    for (std::size_t item = 0; item < execution_.items(); ++item) {
      const std::span<const std::uint64_t> frame = execution_.frame(item);
      for (const std::uint32_t slot : compiled_.table.slots()) words.push_back(frame[slot]);
      if (bytecode_ == nullptr) continue;
      for (const std::uint32_t slot : bytecode_->table.slots()) words.push_back(interpreted_argument(frame, slot));
    }
    if (bytecode_ != nullptr) {
      const std::span<const std::byte> code = std::as_bytes(std::span(bytecode_->code));
      words.resize((code_offset() + code.size()) / 8);
      std::memcpy(&words[code_offset() / 8], code.data(), code.size());
    }
    table_ = execution_.argument_table(words);
  }

  // Tiers.

  /// Holds until it is called again, so that all that is worked out for a launch is for the same kernel.
  bool choose_interpreter() { return is_interpreted_ = bytecode_ != nullptr && compiled_.interprets_next(); }
  [[nodiscard]] bool is_paced() const { return interpreting_->worth_compiling_at.has_value(); }

  [[nodiscard]] const LoadedKernel& kernel_of(const Step& step) const {
    if (step.kind == Step::Foreign) return compiled_.foreign[step.kernel];
    return is_interpreted_ ? bytecode_->kernels[step.kernel] : (*compiled_.machine->get())[step.kernel];
  }

  /// How many of the step's blocks can run in one launch.
  [[nodiscard]] std::uint64_t blocks_with_room(const Step& step) const {
    const std::uint64_t each =
        is_interpreted_ && step.kind != Step::Foreign ? bytecode_->kernels[step.kernel].room_bytes : 0;
    return each == 0 ? UINT64_MAX : interpreting_->room_bytes / each;
  }

  /// Waits for what is being interpreted, but only until it has shown that the program is worth compiling.
  void watch_interpreter() {
    const std::optional<Clock::time_point> worth_it =
        is_interpreted_ ? interpreting_->worth_compiling_at : std::nullopt;
    if (!worth_it) return;
    if (!execution_.ends_by(*worth_it) || Clock::now() >= *worth_it) compiled_.compile_in_background();
  }

  /// Queues only a few interpreted launches ahead, so that the rest can take machine code when it comes.
  void pace_interpreter() {
    if (!is_interpreted_ || !is_paced() || ++interpreted_ahead_ < interpreted_lead) return;
    interpreted_ahead_ = 0;
    watch_interpreter();
    execution_.ends_by(runtime::never);
  }

  /// A loop that is interpreted has the host at its side anyway. So the host looks where the scalar code has jumped to,
  /// and need not launch the steps before that.
  bool is_passed_over(std::uint32_t at) {
    if (!is_interpreted_ || host_loops_ == 0 || execution_.items() != 1) return false;
    if (!knows_resume_point_) {
      interpreted_ahead_ = 0;
      watch_interpreter();
      if (!execution_.ends_by(runtime::never)) return false;
      knows_resume_point_ = true;
    }
    const std::uint32_t point = mailbox(0).resume_at;
    if (point == 0) return false;
    const auto resuming = compiled_.plan.resuming_steps.find(point);
    return resuming != compiled_.plan.resuming_steps.end() && resuming->second != at;
  }

  void wait() {
    watch_interpreter();
    execution_.wait();
  }

  // Steps.

  void steps(std::uint32_t begin, std::uint32_t end) {
    for (std::uint32_t at = begin; at < end;) {
      const Step& step = steps_[at];
      std::uint32_t next = step.kind >= Step::If ? step.end : at + 1;
      if ((done_until_ && next <= *done_until_) || would_act_in_pause(step)) {
        at = next;
        continue;
      }
      if (step.kind != Step::If) done_until_.reset();
      switch (step.kind) {
        case Step::Persistent:
        case Step::Graph: device_loop(at); break;
        case Step::Launch:
        case Step::Foreign:
          while (next < end && is_plain_launch(steps_[next])) ++next;
          launches(at, next, 1, false);
          break;
        case Step::Fill:
        case Step::Copy: transfer(step); break;
        case Step::If: argument(step, 0) != 0 ? steps(at + 1, step.middle) : steps(step.middle, step.end); break;
        case Step::Repeat: repeat(at + 1, step.end, argument(step, 0)); break;
        case Step::Loop: loop(at + 1, step.end, false); break;
      }
      at = next;
    }
  }

  [[nodiscard]] abi::Mailbox& mailbox(std::size_t item) const {
    return *runtime::pointer_to<abi::Mailbox>(execution_.frame(item)[abi::MailboxSlot]);
  }

  [[nodiscard]] std::optional<std::uint32_t> paused_step(std::size_t item) const {
    if (!mailbox(item).is_paused()) return std::nullopt;
    return abi::paused_step(mailbox(item).resume_at);
  }

  [[nodiscard]] bool is_paused_within(std::size_t item, std::uint32_t begin, std::uint32_t end) const {
    const std::optional<std::uint32_t> step = paused_step(item);
    return step && *step >= begin && *step < end;
  }

  /// Foreign PTX knows nothing of pauses, and a long count of rounds would take long to do nothing. So in a run that
  /// may pause for memory, the host looks before it queues either.
  bool would_act_in_pause(const Step& step) {
    constexpr std::uint64_t few_rounds = 16;
    const bool is_long = step.kind == Step::Repeat && (argument(step, 0) > few_rounds);
    if (!compiled_.plan.grows || (step.kind != Step::Foreign && !is_long)) return false;
    wait();
    return abi::is_pause(mailbox(0).resume_at);
  }

  [[nodiscard]] bool is_plain_launch(const Step& step) const {
    return step.kind == Step::Launch || (step.kind == Step::Foreign && !compiled_.plan.grows);
  }

  /// A run that has paused once is long, so from then on each loop is seen to its end before more is queued.
  void device_loop(std::uint32_t at) {
    if ((at >= compiled_.first_optimistic && !is_resumed_) || execution_.is_recorded()) return queue_slice(at);
    choose_interpreter();
    const auto is_paused = [&] { return is_paused_within(0, at, std::max(steps_[at].end, at + 1)); };
    do {
      Turns::Turn turn;
      // Earlier steps may still be writing the mailbox, but not if it tells of a pause.
      if (is_paused()) {
        execution_.make_room(0);
        turn = take_turn(at);
        if (!turn || execution_.has_stopped()) return;
        execution_.count_rounds(std::exchange(mailbox(0).rounds, 0));
        mailbox(0).resume_at = 0;
      }
      queue_slice(at);
      wait();
    } while (is_paused() && !execution_.has_stopped());
  }

  Turns::Turn take_turn(std::uint32_t at) {
    // One block leaves room for many others, and a graph for some, since its kernels come and go.
    const unsigned share = steps_[at].kind == Step::Graph ? 2 : persistent_launch(at).blocks == 1 ? 1 : Turns::whole;
    const auto length = 2 * std::chrono::nanoseconds(compiled_.slice_nanoseconds) + std::chrono::milliseconds(10);
    return compiled_.context.traffic->turns.take(share, length, [&] { return execution_.has_stopped(); });
  }

  void queue_slice(std::uint32_t at) {
    const Step& step = steps_[at];
    knows_resume_point_ = false;
    if (choose_interpreter() && step.kind == Step::Graph && !compiled_.interprets_graphs()) {
      if (loop(at + 1, step.end, true)) return;
    }
    begin_step(step.kind == Step::Graph ? "graph loop" : step.name, step);
    if (step.kind == Step::Persistent) {
      persistent_launch(at).queue_as_fits(compiled_.context, stream_.handle());
      return count_launch(step);
    }
    const WhileGraph* graph = while_graph(at);
    if (graph == nullptr) {
      loop(at + 1, step.end, false);
      return;
    }
    graph->queue(stream_.handle());
    meters_.graph_launches += 1;
    if (is_interpreted_) meters_.interpreted_launches += 1;
  }

  void begin_step(const std::string& name, const Step& step) {
    if (probing()) execution_.begin_step(name, is_interpreted_ && step.kind != Step::Foreign);
  }

  void count_launch(const Step& step) {
    meters_.launches += 1;
    if (is_interpreted_ && step.kind != Step::Foreign) meters_.interpreted_launches += 1;
  }

  /// As few threads as give each iteration one, since all of them run the loop's scalar code.
  [[nodiscard]] Launch persistent_launch(std::uint32_t at) const {
    const Step& step = steps_[at];
    const passes::gpu::Geometry& geometry = kernel_of(step).geometry;
    const std::uint64_t resident = std::min<std::uint64_t>(kernel_of(step).resident_blocks, blocks_with_room(step));
    std::uint64_t wanted = step.domains.empty() ? resident * geometry.threads : 1;
    for (const std::vector<std::uint32_t>& factors : step.domains)
      wanted = std::max(wanted, std::min(work_of(factors, frame_), resident * geometry.threads));
    const std::uint64_t sharing = wanted <= geometry.threads ? 1 : resident;
    Launch launch;
    describe(at, 0, 0, launch);
    launch.threads = std::max(static_cast<unsigned>(std::bit_ceil(ceil_div(wanted, sharing))), geometry.least_threads);
    launch.blocks = static_cast<unsigned>(ceil_div(wanted, launch.threads));
    return launch;
  }

  const WhileGraph* while_graph(std::uint32_t at) {
    if (compiled_.has_fallen_back) return nullptr;
    WhileGraph::Binding binding{frame_[abi::StatusSlot], frame_[abi::MailboxSlot], table_, compiled_.slice_nanoseconds};
    if (is_interpreted_) binding.room = {interpreting_->room, interpreting_->room_bytes};
    std::unique_ptr<WhileGraph>& graph = compiled_.graph_slot(stream_, at, 0).loop;
    if (graph && graph->binding == binding) return graph.get();
    try {
      graph = std::make_unique<WhileGraph>(compiled_.context, compiled_.library.conditioner(), binding, steps_, at,
                                           [&](std::uint32_t step) {
                                             Launch launch;
                                             describe(step, 0, 0, launch);
                                             return launch;
                                           });
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Driver || !compiled_.may_fall_back) throw;
      compiled_.has_fallen_back = true;
      return nullptr;
    }
    meters_.graphs_built += 1;
    return graph.get();
  }

  void transfer(const Step& step) {
    const std::uint64_t count = argument(step, step.kind == Step::Fill ? 1 : 2);
    if (count == 0) return;
    if (probing()) execution_.begin_step(step.name);
    if (step.kind == Step::Copy) {
      if (argument(step, 0) != argument(step, 1)) stream_.copy(argument(step, 0), argument(step, 1), count * step.unit);
      return;
    }
    const std::uint32_t unit = std::min(step.unit, 4U);
    stream_.fill(argument(step, 0), count * (step.unit / unit), static_cast<std::uint32_t>(argument(step, 2)), unit);
  }

  void repeat(std::uint32_t begin, std::uint32_t end, std::uint64_t times) {
    const auto is_plain = [&](const Step& step) { return is_plain_launch(step); };
    if (std::all_of(steps_.begin() + begin, steps_.begin() + end, is_plain)) return launches(begin, end, times, true);
    for (; times > 0 && keep_pace(0); --times) {
      steps(begin, end);
      execution_.count_rounds(1);
    }
  }

  /// Rounds past the last do nothing, so the host queues more and more of them between its looks.
  /// Not so with foreign PTX, which knows nothing of `resume_at`, or with inner loops, which are long enough already.
  /// Says whether the loop has ended. Otherwise it was to run `until_compiled`, and is between two rounds.
  bool loop(std::uint32_t begin, std::uint32_t end, bool until_compiled) {
    constexpr std::uint64_t most_rounds = 32;
    const bool goes_singly = std::any_of(steps_.begin() + begin, steps_.begin() + end, [](const Step& step) {
      return step.kind >= Step::Repeat || step.kind == Step::Foreign;
    });
    for (std::uint64_t rounds = 1;; rounds = goes_singly ? 1 : std::min(2 * rounds, most_rounds)) {
      ++host_loops_;
      repeat(begin, end, is_interpreted_ && execution_.items() == 1 ? 1 : rounds);
      --host_loops_;
      wait();
      bool goes_on = false;
      for (std::size_t item = 0; item < execution_.items(); ++item) {
        const bool is_paused = is_paused_within(item, begin, end);
        if (is_paused) execution_.make_room(item);
        goes_on = goes_on || ((is_paused || mailbox(item).resume_at == 0) && mailbox(item).site == 0);
      }
      if (!goes_on || execution_.has_stopped()) return true;
      if (until_compiled && !choose_interpreter()) return false;
    }
  }

  /// Stays only a little ahead of the device, so that a stop leaves little to drain. False once the run has stopped.
  bool keep_pace(std::size_t queued) {
    if ((since_mark_ += queued) >= lead && !execution_.is_recorded()) {
      if (marks_ > 0) stream_.await_mark(runtime::marks::pace + (marks_ - 1) % 2);
      stream_.mark(runtime::marks::pace + marks_++ % 2);
      since_mark_ = 0;
    }
    return !execution_.has_stopped();
  }

  /// 0 if the step has nothing to do.
  [[nodiscard]] unsigned blocks(const Step& step, const LoadedKernel& kernel, std::uint64_t first_block) const {
    const passes::gpu::Geometry& geometry = kernel.geometry;
    if (step.kind == Step::Foreign) return static_cast<unsigned>(frame_[step.extents[0]]);
    if (geometry.work_per_block == 0) return 1;
    const auto resident =
        static_cast<unsigned>(std::min<std::uint64_t>(kernel.resident_blocks, blocks_with_room(step)));
    if (step.extents.empty()) return resident;
    std::uint64_t most_work = 0;
    for (std::size_t item = 0; item < execution_.items(); ++item) {
      most_work = std::max(most_work, work_of(step.extents, execution_.frame(item)));
    }
    const std::uint64_t left = ceil_div(most_work, geometry.work_per_block) - first_block;
    return static_cast<unsigned>(
        std::min({left, ceil_div(most_blocks, execution_.items()), kernel.strides ? resident : left}));
  }

  void describe(std::uint32_t at, std::size_t first_item, std::uint64_t first_block, Launch& launch) const {
    const Step& step = steps_[at];
    const LoadedKernel& kernel = kernel_of(step);
    launch.function = kernel.function;
    launch.blocks = blocks(step, kernel, first_block);
    const std::uint64_t items_with_room = blocks_with_room(step) / std::max(launch.blocks, 1U);
    launch.items = static_cast<unsigned>(std::min({execution_.items() - first_item, most_items, items_with_room}));
    launch.threads = kernel.geometry.threads;
    launch.shared_bytes = kernel.geometry.shared_bytes;
    launch.is_cooperative = step.kind == Step::Foreign && compiled_.foreign_sources[step.kernel]->cooperative;
    launch.arguments.clear();
    const std::uint64_t lists = table_ + first_item * table_stride();
    if (is_interpreted_ && step.kind != Step::Foreign) {
      const InterpretedKernels::Kernel& own = bytecode_->kernels[step.kernel];
      launch.arguments =
          bytecode::Parameters{.code = table_ + code_offset() + own.first_instruction * sizeof(bytecode::Instruction),
                               .arguments = lists + 8 * (compiled_.table.slots().size() + bytecode_->table.offset(at)),
                               .argument_stride = table_stride(),
                               .room = interpreting_->room,
                               .room_stride = own.room_bytes,
                               .first_register = own.first_register,
                               .register_stride = own.register_stride}
              .words();
    } else if (kernel.from_table) {
      launch.arguments = {lists + 8 * compiled_.table.offset(at), table_stride()};
    } else {
      for (const std::uint32_t slot : step.arguments)
        launch.arguments.push_back(slot == abi::FirstBlockSlot ? first_block : frame_[slot]);
    }
  }

  /// Replays as many of the rounds as it can from a graph, and gives how many are left.
  std::uint64_t replay(std::uint32_t begin, std::uint32_t end, std::uint64_t times, bool are_rounds) {
    const std::size_t count = end - begin;
    // Sizes are powers of two, so that few graphs serve all counts.
    const std::size_t copies = std::bit_floor(std::min<std::uint64_t>(times, ceil_div(chain_nodes, count)));
    if (count * copies < least_chain || execution_.items() > most_items || probing() || execution_.is_recorded())
      return times;
    std::vector<Launch> all(count);
    for (std::uint32_t at = begin; at < end; ++at) {
      Launch& launch = all[at - begin];
      describe(at, 0, 0, launch);
      launch.blocks = std::max(launch.blocks, 1U);
      if (launch.is_cooperative || count_grids(steps_[at], kernel_of(steps_[at]), frame_) > 1) return times;
    }
    // Building a graph costs about as much as launching its nodes twice, so it waits until it would be reused.
    Compiled::GraphSlot& slot = compiled_.graph_slot(stream_, begin, copies);
    if (!std::exchange(slot.was_wanted, true) && times < 4 * copies) return times;
    if (slot.chain) {
      slot.chain->update(all);
    } else {
      slot.chain = std::make_unique<Chain>(compiled_.context, all, copies);
      meters_.graphs_built += 1;
    }
    for (; times >= copies; times -= copies) {
      if (!keep_pace(count * copies)) return 0;
      knows_resume_point_ = false;
      slot.chain->queue(stream_.handle());
      meters_.graph_launches += 1;
      if (are_rounds) execution_.count_rounds(copies);
    }
    return times == 0 ? 0 : replay(begin, end, times, are_rounds);
  }

  void launch_step(std::uint32_t at) {
    thread_local Launch launch;
    const Step& step = steps_[at];
    if (is_passed_over(at)) return;
    pace_interpreter();
    choose_interpreter();
    if (step.is_scalar) knows_resume_point_ = false;
    begin_step(step.name, step);
    const std::uint64_t grids = count_grids(step, kernel_of(step), frame_);
    for (std::uint64_t grid = 0; grid < grids && (grid == 0 || keep_pace(lead)); ++grid) {
      for (std::size_t first_item = 0; first_item < execution_.items(); first_item += launch.items) {
        describe(at, first_item, grid * most_blocks, launch);
        if (launch.blocks == 0) continue;
        launch.queue(compiled_.context, stream_.handle());
        count_launch(step);
      }
    }
  }

  void launches(std::uint32_t begin, std::uint32_t end, std::uint64_t times, bool are_rounds) {
    for (bool has_replayed = false; begin != end && times > 0; --times) {
      if (!has_replayed && !choose_interpreter()) {
        times = replay(begin, end, times, are_rounds);
        has_replayed = true;
      }
      if (times == 0 || !keep_pace(end - begin)) return;
      for (std::uint32_t at = begin; at < end; ++at) launch_step(at);
      if (are_rounds) execution_.count_rounds(1);
    }
  }

  Compiled& compiled_;
  const std::vector<Step>& steps_;
  runtime::Execution& execution_;
  Stream& stream_;
  runtime::Meters& meters_;
  std::span<const std::uint64_t> frame_;
  const runtime::Interpreting* interpreting_;
  const InterpretedKernels* bytecode_;  ///< Null when `interpreting_` is.
  bool is_interpreted_ = false;
  std::size_t interpreted_ahead_ = 0, host_loops_ = 0;
  bool knows_resume_point_ = false;  ///< Whether nothing that is queued can change the one in the mailbox.
  std::uint64_t table_ = 0;
  std::optional<std::uint32_t> done_until_;  ///< The step that had paused when this began, until that is reached.
  bool is_resumed_ = false;
  std::size_t since_mark_ = 0, marks_ = 0;
};

}  // namespace

void Compiled::run(runtime::Execution& execution) {
  const Context::Scope scope(context);
  Executor(*this, execution).run();
}

}  // namespace gyre::cuda
