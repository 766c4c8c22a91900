#pragma once

#include <variant>

#include "runtime/job.hpp"
#include "runtime/memo.hpp"

namespace gyre::runtime {

struct SequenceItem {
  struct Fill {
    RawBuffer buffer;
    std::string pattern;
  };
  struct Upload {
    RawBuffer buffer;
    Argument from;
    std::uint64_t offset;
  };
  struct Read {
    RawBuffer buffer;
    ByteRange range;
    std::size_t unit;
    void* slot;
    void* (*resize)(void*, std::size_t);
  };
  struct Step {
    gyre::Entry entry;
    Arguments arguments;
    std::uint64_t launches;
  };
  struct Group {
    std::uint64_t times;
    std::optional<StopWhen> stop;
    Sequence body;
  };
  std::variant<Fill, Upload, Read, Step, Group> what;
};

/// A Device: its core, and the entries that it has prepared. Those hold the core and not this, so nothing is cyclic.
class Session {
 public:
  explicit Session(std::shared_ptr<Core> core) : core(std::move(core)) {}

  std::shared_ptr<Prepared> prepare(const std::shared_ptr<const Entry>& entry) {
    return entries_.get(entry.get(), [&] { return std::make_shared<Prepared>(core, entry); });
  }

  const std::shared_ptr<Core> core;
  /// The pipelines of sequences and drains, by their shape. Each keeps the entries whose addresses are in its key
  /// alive.
  Memo<std::string, Prepared> built{most_prepared};

 private:
  static constexpr std::size_t most_prepared = 256;
  Memo<const Entry*, Prepared> entries_{most_prepared};
};

/// Throws Error (Argument) for the first item that is wrong. Touches nothing.
void check_sequence(const Core& core, const Sequence& sequence);

/// Describes a checked sequence as one job. Fills and uploads at its start and reads at its end are the job's own;
/// all between them becomes one pipeline. With `only_prepare`, no slot is resized and the job must not be submitted.
[[nodiscard]] std::shared_ptr<Job> describe_sequence(Session& session, const Sequence& sequence,
                                                     const RunOptions& options, bool only_prepare = false);

/// Runs a checked sequence one item at a time, each step on host copies of its buffers. Gives a finished job.
[[nodiscard]] std::shared_ptr<Job> run_stepwise(Session& session, const Sequence& sequence, const RunOptions& options);

}  // namespace gyre::runtime
