#include <algorithm>

#include "gyre/error.hpp"
#include "gyre/queue.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

void require(bool holds, const std::string& problem, const char* remedy) {
  if (!holds) throw Error(ErrorKind::Argument, "cannot plan the queue: " + problem, remedy);
}

void require_entry_size(const QueueRequest& request) {
  require(request.entry_bytes != 0, "its entries have 0 bytes", "give the size of one item");
}

std::uint64_t capacity_for(const QueueRequest& request) {
  if (!request.headroom) return request.capacity;
  const std::uint64_t wanted = checked_add(request.initial_items, *request.headroom, "a queue's capacity");
  require_entry_size(request);
  const std::uint64_t affordable =
      (request.budget - std::min(request.budget, request.control_bytes)) / request.entry_bytes;
  return std::max(request.initial_items, std::min(wanted, affordable));
}

}  // namespace

QueuePlan plan_queue(const QueueRequest& request) {
  require(request.window != 0, "its window is 0", "let at least one item be in flight");
  QueuePlan plan{
      .capacity = capacity_for(request), .entry_bytes = request.entry_bytes, .control_bytes = request.control_bytes};
  require(plan.capacity != 0, "its capacity is 0", "give it room for at least one item");
  require_entry_size(request);
  require(request.initial_items <= plan.capacity,
          concat("it starts with ", request.initial_items, " items, and its capacity is ", plan.capacity),
          "raise the capacity");
  require(request.host_sync == HostSync::Final, "the host would wait before the end", "choose HostSync::Final");
  plan.queue_bytes = checked_mul(plan.capacity, plan.entry_bytes, "a queue");
  plan.resident_bytes = checked_add(plan.queue_bytes, plan.control_bytes, "a queue with its control");
  if (plan.resident_bytes > request.budget) {
    throw Error(
        ErrorKind::OutOfMemory,
        concat("cannot plan the queue: it takes ", plan.resident_bytes, " bytes, and the budget is ", request.budget),
        "lower the capacity, or raise the budget");
  }
  plan.occupancy_basis_points = static_cast<std::uint64_t>(__uint128_t{request.initial_items} * 10'000 / plan.capacity);
  plan.items_per_chunk = std::min(request.window.value_or(plan.capacity), plan.capacity);
  plan.chunks = ceil_div(plan.capacity, plan.items_per_chunk);
  return plan;
}

}  // namespace gyre
