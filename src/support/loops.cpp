#include "gyre/loops.hpp"

#include "support/text.hpp"

namespace gyre {

std::string_view name_of(LoopStrategy strategy) {
  constexpr std::array<std::string_view, 4> names{"auto", "persistent", "graph", "host"};
  return names[static_cast<std::size_t>(strategy)];
}

std::string LoopChoice::describe() const {
  return concat(location ? concat(location->file, ':', location->line) : "a loop", ": ", name_of(strategy), ": ",
                reason);
}

std::string OverflowChoice::describe() const {
  return concat(location ? concat(location->file, ':', location->line, ": ") : "", "if ", ticked(kernel),
                " fills a queue, ", repeats ? "the queue grows and only that step is repeated" : "",
                repeats && !reason.empty() ? ", " : "", reason);
}

}  // namespace gyre
