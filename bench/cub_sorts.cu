// CUB's radix sort of 2^28 random words, alone and with a word beside each, timed as bench/primitives.cpp times Gyre's.
#include <thrust/device_vector.h>
#include <thrust/tabulate.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cub/cub.cuh>
#include <vector>

namespace {

constexpr int count = 1 << 28;
using Words = thrust::device_vector<unsigned>;

struct RandomWord {
  __device__ unsigned operator()(unsigned long long x) const {
    for (int round = 0; round < 3; ++round) x = (x ^ x >> 29) * 0x9E3779B97F4A7C15 + 1;
    return static_cast<unsigned>(x >> 32);
  }
};

/// `sort` is called as CUB's are: once to learn the scratch memory that it needs, and then with it.
template <class Sort>
void report(const char* name, const Words& sorted, const Sort& sort) {
  std::size_t bytes = 0;
  sort(nullptr, bytes);
  thrust::device_vector<char> scratch(bytes);
  std::vector<double> times;
  for (int run = 0; run < 10; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < 5; ++call) sort(scratch.data().get(), bytes);
    cudaDeviceSynchronize();
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / 5);
  }
  std::sort(times.begin() + 1, times.end());
  if (cudaGetLastError() == cudaSuccess && sorted[0] < sorted[count / 2] && sorted[count / 2] < sorted[count - 1])
    std::printf("CUB %s: %.0f us\n", name, times[5]);
}

}  // namespace

int main() {
  Words keys(count), values(count), sorted_keys(count), sorted_values(count);
  thrust::tabulate(keys.begin(), keys.end(), RandomWord());
  report("radix sort", sorted_keys, [&](void* scratch, std::size_t& bytes) {
    cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.data().get(), sorted_keys.data().get(), count);
  });
  report("sort of pairs", sorted_keys, [&](void* scratch, std::size_t& bytes) {
    cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data().get(), sorted_keys.data().get(), values.data().get(),
                                    sorted_values.data().get(), count);
  });
}
