#include <cstdlib>

#include "capi/handles.hpp"

using namespace gyre::capi;

// NOLINTBEGIN(readability-identifier-naming): the C header names them.
struct gyre_scanner : gyre::Scanner {};
struct gyre_matches {
  std::vector<gyre::Match> all;
};
// NOLINTEND(readability-identifier-naming)

namespace {

static_assert(sizeof(gyre_match) == sizeof(gyre::Match) && offsetof(gyre_match, start) == offsetof(gyre::Match, start));

std::string_view bytes_at(const void* bytes, std::uint64_t size) {
  return size == 0 ? std::string_view() : std::string_view(static_cast<const char*>(GIVEN(bytes)), size);
}

std::span<const std::uint64_t> offsets_of(const std::uint64_t* offsets, std::size_t texts) {
  if (texts >= PTRDIFF_MAX / sizeof *offsets)
    throw gyre::Error(gyre::ErrorKind::Argument, "no memory has so many offsets", "give the number of texts");
  return {offsets, offsets == nullptr ? 0 : texts + 1};
}

}  // namespace

gyre_status gyre_scanner_create(const gyre_device* device, const char* const* patterns, const size_t* lengths,
                                size_t count, const gyre_scan_options* options, gyre_scanner** scanner) {
  return create(scanner, [&] {
    const gyre_scan_options set = complete(options);
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < count; ++i) {
      const char* const pattern = GIVEN(patterns)[i];
      texts.emplace_back(GIVEN(pattern), lengths != nullptr ? lengths[i] : std::strlen(GIVEN(pattern)));
    }
    return gyre::Scanner(*GIVEN(device), texts,
                         {set.are_literals != 0, set.ignores_case != 0, set.is_multiline != 0, set.overlaps != 0});
  });
}

void gyre_scanner_free(gyre_scanner* scanner) { delete scanner; }

gyre_status gyre_scan(const gyre_scanner* scanner, const void* bytes, uint64_t size, const uint64_t* offsets,
                      size_t texts, gyre_matches** matches) {
  return create(matches, [&] { return GIVEN(scanner)->scan(bytes_at(bytes, size), offsets_of(offsets, texts)); });
}

gyre_status gyre_scan_buffer(const gyre_scanner* scanner, const gyre_buffer* bytes, const uint64_t* offsets,
                             size_t texts, gyre_matches** matches) {
  return create(matches, [&] { return GIVEN(scanner)->scan(*GIVEN(bytes), offsets_of(offsets, texts)); });
}

gyre_status gyre_scan_files(const gyre_scanner* scanner, const char* const* paths, size_t count,
                            void (*report)(const gyre_scanned_file* file, void* data), void* data) {
  return guarded([&] {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < count; ++i) names.emplace_back(non_null(GIVEN(paths)[i], "a path"));
    GIVEN(scanner)->scan_files(names, [&](const gyre::ScannedFile& file) {
      const gyre_scanned_file shown{file.number,         file.content.data(),
                                    file.content.size(), reinterpret_cast<const gyre_match*>(file.matches.data()),
                                    file.matches.size(), file.error != nullptr ? file.error->what() : nullptr};
      GIVEN(report)(&shown, data);
    });
  });
}

size_t gyre_matches_count(const gyre_matches* matches) { return matches != nullptr ? matches->all.size() : 0; }

const gyre_match* gyre_matches_data(const gyre_matches* matches) {
  return matches != nullptr ? reinterpret_cast<const gyre_match*>(matches->all.data()) : nullptr;
}

void gyre_matches_free(gyre_matches* matches) { delete matches; }

gyre_status gyre_match_groups(const gyre_scanner* scanner, const gyre_match* match, const void* text, uint64_t size,
                              gyre_group* groups, size_t room, size_t* count) {
  return guarded([&] {
    const auto [number, pattern, start, end] = *GIVEN(match);
    const auto found = GIVEN(scanner)->groups({number, pattern, start, end}, bytes_at(text, size));
    *GIVEN(count) = found.size();
    for (std::size_t i = 0; i < std::min(room, found.size()); ++i) {
      const std::string_view group = found[i].value_or(std::string_view());
      GIVEN(groups)[i] = {group.data(), group.size()};
    }
  });
}
