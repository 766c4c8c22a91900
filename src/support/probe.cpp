#include "support/probe.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "gyre/error.hpp"
#include "gyre/telemetry.hpp"
#include "support/fork_safe_mutex.hpp"
#include "support/nvtx.hpp"
#include "support/text.hpp"

namespace gyre {

std::atomic<bool> probe_is_on = false;

struct Probe::Recording {
  Clock::time_point origin = Clock::now();
  std::vector<Span> spans;
};

namespace {

ForkSafeMutex& probe_mutex() {
  static ForkSafeMutex mutex;
  return mutex;
}

Probe::Recording* active = nullptr;
thread_local unsigned depth = 0;

double microseconds(Clock::duration duration) { return std::chrono::duration<double, std::micro>(duration).count(); }

void record(Probe::Span span, Clock::time_point from) {
  constexpr std::size_t most_spans = 1'000'000;
  const std::scoped_lock lock(probe_mutex());
  if (active == nullptr || active->spans.size() >= most_spans) return;
  span.start_us += microseconds(from - active->origin);
  active->spans.push_back(std::move(span));
}

/// Three decimals, whatever the locale.
std::string decimal(double value) {
  const auto thousandths = static_cast<std::uint64_t>(std::llround(std::max(value, 0.0) * 1000));
  return concat(thousandths / 1000, '.', concat(1000 + thousandths % 1000).substr(1));
}

std::string row(std::string name, const std::string& count, const std::string& total) {
  name.resize(std::max<std::size_t>(name.size() + 1, 32), ' ');
  const auto right = [](const std::string& text) {
    return std::string(13 - std::min<std::size_t>(text.size(), 12), ' ') + text;
  };
  return concat(name, right(count), total.empty() ? "" : right(total), '\n');
}

template <class Visit>
void for_each_counter(const Counters& counters, const Visit& visit) {
#define GYRE_VISIT_COUNTER(name, is_level, meaning) visit(#name, counters.name, is_level, meaning);
  GYRE_COUNTERS(GYRE_VISIT_COUNTER)
#undef GYRE_VISIT_COUNTER
}

}  // namespace

void Phase::begin() {
  nvtx::push_range(name_);
  ++depth;
  start_ = Clock::now();
}

void Phase::end() noexcept {
  static std::atomic<unsigned> threads = 0;
  thread_local const unsigned thread = ++threads;
  record({name_, 0, microseconds(Clock::now() - start_), thread, --depth}, start_);
  nvtx::pop_range();
}

void record_device_span(std::string name, bool is_interpreted, Clock::time_point origin, double offset_us,
                        double duration_us) {
  record({std::move(name), offset_us, duration_us, 0, 0, is_interpreted}, origin);
}

Probe::Probe() : recording_(std::make_shared<Recording>()) {
  const std::scoped_lock lock(probe_mutex());
  if (active != nullptr) throw Error(ErrorKind::Argument, "a probe is already on", "destroy it first");
  active = recording_.get();
  probe_is_on = true;
}

Probe::~Probe() {
  const std::scoped_lock lock(probe_mutex());
  probe_is_on = false;
  active = nullptr;
}

std::vector<Probe::Span> Probe::spans() const {
  const std::scoped_lock lock(probe_mutex());
  std::vector<Span> sorted = recording_->spans;
  std::ranges::sort(sorted, {}, [](const Span& span) { return std::pair(span.start_us, span.depth); });
  return sorted;
}

std::string Probe::table() const {
  std::vector<std::string> order;
  std::map<std::string, std::pair<std::size_t, double>> totals;
  for (const Span& span : spans()) {
    const std::string name = span.thread == 0
                                 ? concat("device: ", span.name, span.is_interpreted ? " (interpreted)" : "")
                                 : std::string(std::size_t{2} * span.depth, ' ') + span.name;
    auto& [count, total] = totals[name];
    if (count++ == 0) order.push_back(name);
    total += span.duration_us;
  }
  std::string out = row("phase", "count", "ms");
  for (const std::string& name : order)
    out += row(name, concat(totals[name].first), decimal(totals[name].second / 1000));
  return out;
}

std::string Probe::trace() const {
  std::string out = R"({"traceEvents":[{"ph":"M","pid":1,"tid":0,"name":"thread_name","args":{"name":"device"}})";
  for (const Span& span : spans()) {
    append(out, ",\n", R"({"ph":"X","pid":1,"tid":)", span.thread, R"(,"name":)", json_string(span.name), R"(,"ts":)",
           decimal(span.start_us), R"(,"dur":)", decimal(span.duration_us),
           span.is_interpreted ? R"(,"args":{"tier":"interpret"}})" : "}");
  }
  return out + "]}\n";
}

std::string Counters::json() const {
  std::vector<std::string> members;
  for_each_counter(*this, [&](const char* name, std::uint64_t value, bool, const char*) {
    members.push_back(concat('"', name, "\":", value));
  });
  return concat('{', join(members, ","), '}');
}

std::string Counters::prometheus(const std::string& device) const {
  std::string label;
  for (const char byte : device) {
    if (byte == '\n' || byte == '"' || byte == '\\') label += '\\';
    label += byte == '\n' ? 'n' : byte;
  }
  std::string out;
  for_each_counter(*this, [&](const char* name, std::uint64_t value, bool is_level, const char* meaning) {
    const std::string metric = concat("gyre_", name, is_level ? "" : "_total");
    append(out, "# HELP ", metric, ' ', meaning, "\n# TYPE ", metric, is_level ? " gauge\n" : " counter\n", metric,
           "{device=\"", label, "\"} ", value, '\n');
  });
  return out;
}

std::string Counters::table() const {
  std::string out;
  for_each_counter(*this, [&](const char* name, std::uint64_t value, bool, const char*) {
    if (value != 0) out += row(name, concat(value), "");
  });
  return out;
}

}  // namespace gyre
