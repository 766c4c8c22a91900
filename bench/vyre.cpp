// How fast vyre's programs are imported, compiled and run.
#include <pthread.h>

#include <iostream>

#include "bench.hpp"
#include "vyre_files.hpp"

namespace bench {
namespace {

using namespace gyre::test::wire;
using enum Binary;

/// Has the shape of vyre's own benchmark: `links` statements that each need the one before.
Bytes chain(u32 links) {
  Nodes body{let("x", load("a", id()))};
  for (u32 link = 0; link < links; ++link) {
    body.push_back(assign("x", binary(BitXor, binary(Mul, variable("x"), literal(3 + 2 * link)),
                                      binary(Shr, variable("x"), literal(3 + link % 13)))));
  }
  body.push_back(store("out", id(), variable("x")));
  return file({{"a", Declared::ReadOnly, 256}, {"out", Declared::WriteOnly, 256}},
              {branch(binary(Lt, id(), literal(256)), body)}, {256, 1, 1});
}

template <class Work>
void on_small_stack(Work work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 512 << 10);
  pthread_t thread{};
  const auto start = [](void* given) -> void* {
    (*static_cast<Work*>(given))();
    return nullptr;
  };
  require(pthread_create(&thread, &attributes, start, &work) == 0, "starting a thread");
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

void time_to_ptx(const std::string& name, const Bytes& program, std::size_t least_lines) {
  std::string ptx;
  on_small_stack(
      [&] { report(name, median_microseconds(9, [&] { ptx = gyre::import_vyre(program).ptx(); }) / 1e3, "ms"); });
  require(static_cast<std::size_t>(std::ranges::count(ptx, '\n')) > least_lines, name);
}

void add_arrays(const gyre::Device& gpu, const gyre::Module& module) {
  constexpr u64 bytes = 1ULL << 30;
  const auto words = [&](u64 seed) {
    return gyre::Buffer<u32>(random_bytes(gpu, bytes, seed).reinterpret(gyre::Element::of<u32>()));
  };
  const gyre::Buffer<u32> a = words(1);
  const gyre::Buffer<u32> b = words(2);
  std::vector<u32> wanted = a.download();
  std::ranges::transform(wanted, b.download(), wanted.begin(), std::plus());
  const auto prepared = gpu.prepare(module["main"]);
  gyre::Results results;
  const double time = median_microseconds(19, [&] { results = prepared.submit(a, b).wait(); });
  require(results.read<u32>("out") == wanted, "vyre's add");
  report("vyre's add", 3.0 * bytes / time / 1e3, "GB/s");
}

std::filesystem::path vyre_folder() {
  const char* const shared = secure_getenv("GYRE_SHARED");
  return std::filesystem::path(shared != nullptr ? shared : "../shared") / "vyre";
}

}  // namespace

std::optional<double> vyre_library(const gyre::Device& gpu) {
  const std::vector<Case> library = Case::all_in(vyre_folder() / "cases/library");
  if (library.empty()) return {};
  return microseconds([&] {
           for (const Case& program : library)
             require(program.run(gpu, gyre::load(program.path)["main"]).empty(), program.path);
         }) /
         1e3;
}

void vyre_programs(const gyre::Device& gpu) {
  const std::filesystem::path folder = vyre_folder();
  if (!std::filesystem::exists(folder)) {
    std::cout << "# skipped vyre's programs: set GYRE_SHARED\n";
    return;
  }
  time_to_ptx("vyre's chain to PTX", gyre::read_file(folder / "bench/chain-12000.vir", 1U << 30), 12'000);
  time_to_ptx("eight times that chain", chain(8 * 12'000), std::size_t{8} * 12'000);
  if (!gpu.info().is_gpu) return;
  add_arrays(gpu, gyre::load(folder / "bench/add-1gib.vir"));
  report("vyre's library, cold", vyre_library(gpu).value_or(0), "ms");
}

}  // namespace bench
