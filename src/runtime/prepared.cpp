#include "runtime/prepared.hpp"

#include <algorithm>

#include "runtime/job.hpp"
#include "runtime/waiting.hpp"
#include "support/scalars.hpp"

namespace gyre::runtime {
namespace {

/// The thread that holds it may be waiting to load code, behind a kernel that never ends.
std::unique_lock<std::mutex> lock_patiently(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) poll("another thread to prepare the same code", Pace::Relaxed, [&] { return lock.try_lock(); });
  return lock;
}

bool all_hold(const passes::Answers& assumed, const passes::Answers& answers) {
  return std::ranges::equal(assumed, answers, std::less_equal());
}

}  // namespace

Prepared::Prepared(std::shared_ptr<Core> core, std::shared_ptr<const Entry> entry)
    : core(std::move(core)), entry(std::move(entry)) {
  this->core->require_usable();
  if (this->core->backend->info.is_gpu) {
    const Phase phase("optimise");
    const StandardFloats floats;
    questions_.emplace(this->entry->lowered);
  }
  const std::string& bytes = this->entry->lowered.tables;
  if (bytes.empty()) return;
  tables = std::make_shared<Allocation>(this->core, bytes.size());
  const auto job = std::make_shared<Job>(this->core);
  job->place.use(tables, true);
  job->transfers.uploads.push_back(Transfer::whole(tables->address, bytes.data(), bytes.size()));
  job->run();
  this->core->meters.parameter_bytes += bytes.size();
}

Prepared::Variant Prepared::plan(bool for_batches, const passes::Fit* fit, bool is_recorded) {
  core->require_usable();
  const StandardFloats floats;
  Variant made{core->backend->compile({entry->lowered, for_batches, entry->prebuilt, fit,
                                       questions_ ? &questions_->code() : nullptr, is_recorded}),
               nullptr};
  made.prologue = std::make_unique<Prologue>(made.executable->plan.prologue, entry->lowered);
  if (fit != nullptr) made.assumed = fit->answers;
  return made;
}

void Prepared::compile_ahead() {
  general().executable->compile();
  compiles_ahead_ = true;
}

passes::Effort Prepared::effort(std::span<const std::uint64_t> words, bool is_hopeful) const {
  return questions_ ? questions_->effort(words, is_hopeful) : passes::Effort();
}

Prepared::Variant& Prepared::general() {
  if (has_general_) return general_;
  const std::unique_lock lock = lock_patiently(mutex_);
  if (!has_general_) general_ = plan(false);
  has_general_ = true;
  return general_;
}

Prepared::Variant& Prepared::for_batches() {
  const std::unique_lock lock = lock_patiently(mutex_);
  if (!batched_.executable) batched_ = plan(true);
  return batched_;
}

Prepared::Variant& Prepared::for_recording() {
  const std::unique_lock lock = lock_patiently(mutex_);
  if (!recorded_.executable) recorded_ = plan(false, nullptr, true);
  return recorded_;
}

Prepared::Variant& Prepared::for_arguments(std::span<const std::uint64_t> words) {
  if (!questions_ || questions_->all().empty() || core->options.fit_from == all) return general();
  const bool is_large = questions_->work(words) >= static_cast<double>(core->options.fit_from);
  if (!is_large && has_general_) return general_;
  Variant* const fitted = find_fitted(questions_->answer(words), is_large);
  return fitted != nullptr ? *fitted : general();
}

/// A run that can use machine code which is there already asks for better only if it is not the first of its kind.
Prepared::Variant* Prepared::find_fitted(const passes::Answers& answers, bool is_large) {
  const std::unique_lock lock = lock_patiently(mutex_);
  const auto merit = [](const Variant& variant) {
    return std::pair(variant.executable->is_compiled(), std::ranges::count(variant.assumed, true));
  };
  Variant* exact = nullptr;
  Variant* best = nullptr;
  for (Variant& variant : fitted_) {
    if (variant.assumed == answers) exact = &variant;
    if (exact != nullptr && exact->executable->is_compiled()) return exact;
    if (all_hold(variant.assumed, answers) && (best == nullptr || merit(variant) > merit(*best))) best = &variant;
  }
  const bool best_is_compiled = best != nullptr && best->executable->is_compiled();
  const bool has_general_code = has_general_ ? general_.executable->is_compiled() : entry->prebuilt != nullptr;
  if (!best_is_compiled && has_general_code) best = nullptr;
  if (!is_large || (exact == nullptr && fitted_.size() == most_fitted)) return best;

  const bool can_wait = (best_is_compiled || has_general_code) && core->options.fit_from != 0;
  if (exact == nullptr && can_wait && std::ranges::count(wanted_once_, answers) == 0) {
    if (wanted_once_.size() == 4 * most_fitted) wanted_once_.erase(wanted_once_.begin());
    wanted_once_.push_back(answers);
    return best;
  }
  const passes::Fit fit{*questions_, answers};
  if (exact == nullptr) exact = &fitted_.emplace_back(plan(false, &fit));
  if (!can_wait || !may_interpret() || exact->executable->is_compiled(true)) return exact;
  exact->executable->compile_in_background();
  return best;
}

std::shared_ptr<Prepared> Prepared::lowered_anew(const passes::Lowering& lowering) {
  const std::unique_lock lock = lock_patiently(mutex_);
  std::shared_ptr<Prepared>& other = lowered_anew_[lowering];
  if (other) return other;
  const auto changed = std::make_shared<Entry>(entry->lowered.source, entry->prebuilt, lowering);
  changed->is_sequence = entry->is_sequence;
  other = std::make_shared<Prepared>(core, changed);
  other->compiles_ahead_ = compiles_ahead_.load();
  return other;
}

}  // namespace gyre::runtime
