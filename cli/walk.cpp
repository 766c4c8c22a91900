#include "walk.hpp"

#include <algorithm>
#include <filesystem>

#include <gyre/files.hpp>
#include <gyre/parallel.hpp>

namespace cli {
namespace {

struct Listing {
  std::vector<std::string> files, folders;
  std::error_code error;
};

Listing list(const std::string& folder) {
  Listing listing;
  for (std::filesystem::directory_iterator entry(folder, listing.error); entry != end(entry);
       entry.increment(listing.error)) {
    std::error_code vanished;
    if (entry->is_symlink(vanished)) continue;
    if (entry->is_directory(vanished)) listing.folders.push_back(entry->path());
    if (entry->is_regular_file(vanished)) listing.files.push_back(entry->path());
  }
  return listing;
}

}  // namespace

Walked walk(const std::vector<std::string>& paths) {
  Walked walked;
  std::vector<std::string> folders;
  for (const std::string& path : paths) {
    std::error_code left_to_the_reader;
    (path != "-" && std::filesystem::is_directory(path, left_to_the_reader) ? folders : walked.files).push_back(path);
  }
  while (!folders.empty()) {
    std::vector<Listing> listings(folders.size());
    gyre::for_each_in_parallel(folders.size(), [&](std::size_t i) { listings[i] = list(folders[i]); });
    std::vector<std::string> deeper;
    for (std::size_t i = 0; i < folders.size(); ++i) {
      std::ranges::move(listings[i].files, std::back_inserter(walked.files));
      std::ranges::move(listings[i].folders, std::back_inserter(deeper));
      if (!listings[i].error) continue;
      walked.errors.emplace_back(gyre::ErrorKind::Io,
                                 "cannot read `" + gyre::format_plain(folders[i]) + "`: " + listings[i].error.message(),
                                 "check the folder's permissions");
    }
    folders = std::move(deeper);
  }
  std::ranges::sort(walked.files);
  walked.files.erase(std::ranges::unique(walked.files).begin(), walked.files.end());
  return walked;
}

}  // namespace cli
