#include "capi/handles.hpp"

using namespace gyre::capi;

// NOLINTBEGIN(readability-identifier-naming): the C header names them.
struct gyre_datalog : gyre::Datalog {};
struct gyre_facts : gyre::Facts {};
struct gyre_fixpoint : gyre::Fixpoint {};
// NOLINTEND(readability-identifier-naming)

gyre_status gyre_datalog_compile(const char* text, const char* name, gyre_datalog** program) {
  return create(program, [&] {
    return gyre::Datalog(GIVEN(text), name != nullptr ? gyre::DatalogOptions{name} : gyre::DatalogOptions());
  });
}

void gyre_datalog_free(gyre_datalog* program) { delete program; }

gyre_status gyre_datalog_explain(const gyre_datalog* program, char** text) {
  return give_text(text, [&] { return GIVEN(program)->explain(); });
}

gyre_status gyre_facts_create(const gyre_datalog* program, gyre_facts** facts) {
  return create(facts, [&] { return gyre::Facts(*GIVEN(program)); });
}

void gyre_facts_free(gyre_facts* facts) { delete facts; }

gyre_status gyre_facts_symbol(gyre_facts* facts, const char* text, uint32_t* cell) {
  return guarded([&] { *GIVEN(cell) = GIVEN(facts)->symbol(GIVEN(text)); });
}

gyre_status gyre_facts_add(gyre_facts* facts, const char* relation, const uint32_t* cells, uint64_t count) {
  return guarded([&] { GIVEN(facts)->add(GIVEN(relation), {count == 0 ? cells : GIVEN(cells), count}); });
}

gyre_status gyre_facts_add_buffer(gyre_facts* facts, const char* relation, const gyre_buffer* cells) {
  return guarded([&] { GIVEN(facts)->add(GIVEN(relation), *GIVEN(cells)); });
}

gyre_status gyre_facts_add_text(gyre_facts* facts, const char* relation, const char* text) {
  return guarded([&] { GIVEN(facts)->add_text(GIVEN(relation), GIVEN(text)); });
}

gyre_status gyre_datalog_run(const gyre_datalog* program, const gyre_device* device, const gyre_facts* facts,
                             double timeout, gyre_fixpoint** fixpoint) {
  return create(fixpoint, [&] {
    return GIVEN(program)->run(*GIVEN(device), *GIVEN(facts),
                               {timeout != 0 ? std::optional(gyre::Seconds(timeout)) : std::nullopt});
  });
}

void gyre_fixpoint_free(gyre_fixpoint* fixpoint) { delete fixpoint; }

gyre_status gyre_fixpoint_size(const gyre_fixpoint* fixpoint, const char* relation, uint64_t* tuples) {
  return guarded([&] { *GIVEN(tuples) = GIVEN(fixpoint)->size(GIVEN(relation)); });
}

gyre_status gyre_fixpoint_rows(const gyre_fixpoint* fixpoint, const char* relation, uint32_t* cells, uint64_t room) {
  return guarded([&] {
    const std::vector<std::uint32_t> rows = GIVEN(fixpoint)->rows(GIVEN(relation));
    if (rows.size() > room) {
      throw gyre::Error(gyre::ErrorKind::Argument, "the relation has " + std::to_string(rows.size()) + " cells",
                        "give room for its size times its columns");
    }
    if (!rows.empty()) std::ranges::copy(rows, GIVEN(cells));
  });
}

gyre_status gyre_fixpoint_buffer(const gyre_fixpoint* fixpoint, const char* relation, gyre_buffer** cells) {
  return create(cells, [&] { return GIVEN(fixpoint)->buffer(GIVEN(relation)); });
}

gyre_status gyre_fixpoint_text(const gyre_fixpoint* fixpoint, const char* relation, char** text) {
  return give_text(text, [&] { return GIVEN(fixpoint)->text(GIVEN(relation)); });
}

gyre_status gyre_fixpoint_symbol(const gyre_fixpoint* fixpoint, uint32_t cell, char** text) {
  return give_text(text, [&] { return GIVEN(fixpoint)->symbol(cell); });
}
