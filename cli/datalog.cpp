#include "datalog.hpp"

#include <unistd.h>

#include <filesystem>
#include <future>
#include <iomanip>
#include <iostream>
#include <set>
#include <sstream>

#include "commands.hpp"
#include "gzip.hpp"
#include "paths.hpp"
#include "status_line.hpp"

namespace cli {
namespace {

std::string within(const std::string& folder, const std::string& name) {
  return folder == "." ? name : (std::filesystem::path(folder) / name).string();
}

void read_facts(gyre::Facts& facts, const gyre::Relation& relation, gyre::RelationFile file,
                const std::string& folder) {
  std::error_code ignored;
  file.name = within(folder, file.name);
  if (!std::filesystem::exists(file.name, ignored) && !ignored) {
    if (!std::filesystem::exists(file.name + ".gz", ignored)) {
      throw gyre::Error(
          gyre::ErrorKind::Io,
          "there is no file `" + gyre::format_plain(file.name) + "` for the input `" + relation.name + '`',
          "name the folder of the facts with -F; a relation with none needs an empty file");
    }
    file.name += ".gz";
  }
  std::string bytes = gyre::read_content(file.name).bytes;
  if (gyre::packing_of(bytes) == gyre::Packing::Gzip) bytes = gunzip(bytes, file.name, [](double) {});
  facts.add_text(relation.name, bytes, file);
}

/// Before the run, so that a slip here does not waste it.
void check_outputs(const gyre::Datalog& program, const std::string& folder) {
  std::map<std::filesystem::path, std::string> writers;
  for (const gyre::Relation& relation : program.relations()) {
    for (const gyre::RelationFile& file : relation.outputs) {
      if (folder == "-" || file.name.empty()) continue;
      const std::filesystem::path path = std::filesystem::absolute(within(folder, file.name)).lexically_normal();
      const std::string name = '`' + gyre::format_plain(within(folder, file.name)) + '`';
      if (const std::string& first = writers.emplace(path, relation.name).first->second; first != relation.name)
        throw gyre::Error(gyre::ErrorKind::Argument,
                          '`' + first + "` and `" + relation.name + "` would both be written to " + name,
                          "give one another `filename`");
      std::error_code ignored;
      std::filesystem::create_directories(path.parent_path(), ignored);
      const bool is_writable = access(path.c_str(), W_OK) == 0 || access((path.parent_path() / ".").c_str(), W_OK) == 0;
      if (!is_writable || std::filesystem::is_directory(path, ignored))
        throw gyre::Error(gyre::ErrorKind::Io, "cannot write " + name, "name a folder that you can write with -D");
    }
  }
}

/// As Souffle frames it.
void print_relation(const gyre::Fixpoint& found, const gyre::Relation& relation, const gyre::RelationFile& file) {
  std::istringstream lines(found.text(relation.name, file));
  std::string line;
  std::cout << "---------------\n" << relation.name << '\n';
  if (file.has_header && std::getline(lines, line)) std::cout << gyre::format_plain(line) << '\n';
  std::cout << "===============\n";
  while (std::getline(lines, line)) std::cout << gyre::format_plain(line) << '\n';
  std::cout << "===============\n";
}

void write_outputs(const gyre::Datalog& program, const gyre::Fixpoint& found, const std::string& folder) {
  for (const gyre::Relation& relation : program.relations()) {
    for (gyre::RelationFile file : relation.outputs) {
      if (folder == "-" || file.name.empty()) {
        file.has_header = file.has_header || folder == "-";
        print_relation(found, relation, file);
      } else {
        const std::string text = found.text(relation.name, file);
        const bool packs = has_extension(file.name, ".gz");
        gyre::write_text(within(folder, file.name), packs ? std::string_view(gzip(text)) : text);
      }
    }
    if (relation.prints_size) std::cout << relation.name << '\t' << found.size(relation.name) << '\n';
  }
}

void print_rules(const std::vector<gyre::RuleFigures>& rules) {
  std::ostringstream table;
  table << "  line          ms        tuples  rule\n" << std::fixed << std::setprecision(3);
  for (const gyre::RuleFigures& rule : rules)
    table << std::setw(6) << rule.line << std::setw(12) << rule.time.count() * 1e3 << std::setw(14) << rule.tuples
          << "  " << rule.text << '\n';
  std::cerr << table.str() << '\n';
}

}  // namespace

gyre::Datalog load_datalog(const std::string& path, bool counts_tuples) {
  return gyre::Datalog(gyre::read_content(path).bytes, {path, counts_tuples});
}

void datalog(const DatalogRequest& request) {
  std::optional<gyre::Probe> probe;
  gyre::DeviceOptions device_options = request.device;
  if (request.stats) {
    probe.emplace();
    device_options.loops = gyre::LoopStrategy::Host;  // Only then is each rule timed.
  }
  // The driver takes hundreds of milliseconds to start, so the rules and facts are read meanwhile.
  std::future<gyre::Device> opening = std::async(std::launch::async, open_device, device_options);
  const gyre::Datalog program = load_datalog(request.file, request.stats);
  if (request.explain) std::cerr << program.explain();
  gyre::Facts facts(program);
  for (const gyre::Relation& relation : program.relations()) {
    for (std::size_t i = 0; relation.is_needed && i < relation.inputs.size(); ++i)
      read_facts(facts, relation, relation.inputs[i], request.facts_folder);
  }
  if (std::ranges::none_of(program.relations(), &gyre::Relation::is_needed))
    std::cerr << "gyre: the program has no `.output` or `.printsize`\n";
  check_outputs(program, request.out_folder);

  const gyre::Device device = opening.get();
  gyre::Fixpoint found;
  until_interrupted([&] {
    StatusLine status;
    const auto show = [&](const gyre::DatalogProgress& now) {
      status.update([&](double seconds) {
        return "running for " + std::to_string(static_cast<int>(seconds)) + " s: stratum " +
               std::to_string(now.stratum) + " of " + std::to_string(now.strata) + ", round " +
               std::to_string(now.round) + ", " + std::to_string(now.tuples) + " tuples";
      });
    };
    found = program.run(device, facts,
                        {request.timeout ? std::optional(gyre::Seconds(*request.timeout)) : std::nullopt, show});
  });
  warm_cache_detached(device);
  until_interrupted([&] { write_outputs(program, found, request.out_folder); });
  if (probe) {
    print_rules(found.rules(*probe));
    print_stats(device, *probe);
  }
}

}  // namespace cli
