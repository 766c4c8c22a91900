// How fast kernels compile and run.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <random>

#include "bench.hpp"

namespace bench {
namespace {

constexpr u32 multiplier(u32 salt, u32 round) { return salt * 7919 + 6 * round + 3; }

std::vector<u32> random_words(std::size_t count) {
  std::vector<u32> words(count);
  std::ranges::generate(words, std::mt19937(1));
  return words;
}

/// From the text of a new program to its checked answer, in microseconds.
double text_to_result(const gyre::Device& device, u32 salt) {
  const std::string text = chain_text(salt);
  const std::vector<u32> before = random_words(1024);
  std::vector<u32> x = before;
  const double time = microseconds([&] { device.run(gyre::compile(text)["chain"], x); });
  for (u32 i = 0; i < x.size(); ++i) require(x[i] == chain_value(before[i], i, salt), "the new kernel");
  return time;
}

struct ScratchFolder {
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  std::string path = std::filesystem::temp_directory_path() / ("gyre-bench-" + std::to_string(getpid()));
};

template <class T>
void add_arrays(const gyre::Device& gpu, const gyre::Buffer<u8>& left, const gyre::Buffer<u8>& right,
                const gyre::Buffer<u8>& out, u64 skipped) {
  const std::string type = gyre::scalar_type<T>().name();
  const auto typed = [&](const gyre::Buffer<u8>& bytes) {
    return gyre::Buffer<T>(bytes.reinterpret(gyre::Element::of<T>())).view(skipped);
  };
  const gyre::Buffer<T> a = typed(left);
  const gyre::Buffer<T> b = typed(right);
  const gyre::Buffer<T> c = typed(out);
  const gyre::Module module = gyre::compile(R"(
    kernel add<T>(a: [T], b: [T], c: mut [T]) for i in len(c) { c[i] = a[i] + b[i]; })");
  out.fill(0xAB);
  const gyre::Sequence five = gyre::Sequence().step_list(module["add<" + type + ">"], {a, b, c}, 5);
  const double time = median_microseconds(9, [&] { gpu.run(five); }) / 5;
  const std::vector<T> as = a.download();
  const std::vector<T> bs = b.download();
  const std::vector<T> cs = c.download();
  bool is_right = true;
  for (std::size_t i = 0; i < cs.size(); ++i) {
    const auto sum = static_cast<T>(as[i] + bs[i]);
    is_right = is_right && (cs[i] == sum || (std::isnan(sum) && std::isnan(cs[i])));
  }
  require(is_right, "add " + type);
  report("add " + type + (skipped == 0 ? "" : " from element 1"), 3.0 * static_cast<double>(c.bytes()) / time / 1e3,
         "GB/s");
}

}  // namespace

std::string chain_text(u32 salt) {
  std::string text = "kernel chain(x: mut [u32]) for i in len(x) {\n  var v = x[i];\n";
  for (u32 round = 0; round < 10; ++round)
    text += "  v = v * " + std::to_string(multiplier(salt, round)) + " + u32(i);\n  v ^= v >> 13;\n";
  return text + "  x[i] = v;\n}\n";
}

u32 chain_value(u32 value, u32 index, u32 salt) {
#pragma GCC unroll 10
  for (u32 round = 0; round < 10; ++round) {
    value = value * multiplier(salt, round) + index;
    value ^= value >> 13;
  }
  return value;
}

void bandwidth(const gyre::Device& gpu) {
  constexpr u64 bytes = 1ULL << 30;
  const gyre::Buffer<u8> a = random_bytes(gpu, bytes, 1);
  const gyre::Buffer<u8> b = random_bytes(gpu, bytes, 2);
  const gyre::Buffer<u8> c = gpu.allocate<u8>(bytes);
  const gyre::Entry copies =
      gyre::compile("pipeline p(to: mut [u8], x: [u8]) { unroll for k in 0..5 { copy(to, x); } }")["p"];
  report("copy by the driver", 2.0 * bytes * 5 / median_microseconds(9, [&] { gpu.run(copies, c, a); }) / 1e3, "GB/s");
  add_arrays<u8>(gpu, a, b, c, 0);
  add_arrays<u32>(gpu, a, b, c, 0);
  add_arrays<float>(gpu, a, b, c, 0);
  add_arrays<double>(gpu, a, b, c, 0);
  add_arrays<u32>(gpu, a, b, c, 1);
}

void compile_time(const gyre::Device& gpu) {
  const ScratchFolder cache;
  const gyre::Device device =
      gyre::Device::open({.name = gpu.info().name, .cache_folder = cache.path, .tier = gyre::Tier::Compile});
  u32 salt = std::random_device()() >> 12;  // So that the driver's own cache has seen none of them.
  text_to_result(device, salt);
  std::vector<double> times(21);
  for (double& time : times) time = text_to_result(device, ++salt);
  require(device.counters().jit_compilations == times.size() + 1, "each kernel must be compiled");
  report("new kernel", median(times) / 1e3, "ms");
}

void first_run_of_process(const std::string& cache_folder) {
  const gyre::Device device = gyre::Device::open({.name = "cuda", .cache_folder = cache_folder});
  const double time = text_to_result(device, 1);
  require(device.counters().jit_compilations == 0, "the cache must be warm");
  report("warm cache", time / 1e3, "ms");
}

void warm_cache(const gyre::Device& gpu) {
  ScratchFolder cache;
  text_to_result(gyre::Device::open({.name = gpu.info().name, .cache_folder = cache.path, .tier = gyre::Tier::Compile}),
                 1);
  std::string self = "/proc/self/exe";
  std::string flag = "--first-run";
  const std::array<char*, 4> words{self.data(), flag.data(), cache.path.data(), nullptr};
  for (int run = 0; run < 5; ++run) {
    pid_t child = 0;
    int status = 0;
    require(posix_spawn(&child, self.c_str(), nullptr, nullptr, words.data(), environ) == 0 &&
                waitpid(child, &status, 0) == child && status == 0,
            "the new process");
  }
}

void cpu_speed(const gyre::Device& cpu) {
  constexpr u32 salt = 5;
  std::vector<u32> interpreted = random_words(1U << 22);
  std::vector<u32> native = interpreted;
  const gyre::Prepared chain = cpu.prepare(gyre::compile(chain_text(salt))["chain"]);
  const double own = median_microseconds(9, [&] { chain.run(interpreted); });
  const double compiled = median_microseconds(9, [&] {
    for (std::size_t i = 0; i < native.size(); ++i) native[i] = chain_value(native[i], static_cast<u32>(i), salt);
  });
  require(interpreted == native, "the CPU device");
  report("CPU device", own * 1e3 / static_cast<double>(native.size()), "ns an element");
  report("the loop in C++", compiled * 1e3 / static_cast<double>(native.size()), "ns an element");
}

}  // namespace bench
