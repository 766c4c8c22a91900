// Digests are worked out on demand, by whichever thread asks first.
#include "ir/digest.hpp"

#include <gtest/gtest.h>

#include <thread>

#include "ir/builder.hpp"

namespace gyre::ir {
namespace {

/// Each function calls the next twice, so hashing a callee once for each call would never end. Callers come first, so
/// that freeing them does not recurse.
std::vector<FunctionPtr> tower(std::size_t height, std::uint32_t lowest_value) {
  std::vector<FunctionPtr> functions(height);
  for (std::size_t at = height; at-- > 0;) {
    Builder out;
    out.function.returns = Type::U32;
    const auto call_lower = [&] { return out.emit(Op::Call, Type::U32, {}, out.callee(functions[at + 1])); };
    const Value value = at + 1 == height ? out.u32(lowest_value) : out.apply(Op::Add, {call_lower(), call_lower()});
    out.emit(Op::Return, {}, {value});
    functions[at] = seal(std::move(out.function));
  }
  return functions;
}

TEST(Digests, CoverCalleesAtAnyDepth) {
  constexpr std::size_t height = 50'000;
  const Digest digest = sealed_digest(*tower(height, 1)[0]);
  EXPECT_EQ(sealed_digest(*tower(height, 1)[0]), digest);
  EXPECT_NE(sealed_digest(*tower(height, 2)[0]), digest);
}

TEST(Digests, AreTheSameForThreadsThatAskAtOnce) {
  constexpr std::size_t height = 2000;
  const std::vector<FunctionPtr> shared = tower(height, 1);
  std::array<Digest, 4> seen;
  {
    std::vector<std::jthread> threads;
    threads.reserve(seen.size());
    for (Digest& digest : seen) threads.emplace_back([&] { digest = sealed_digest(*shared[0]); });
  }
  const Digest alone = digest_of(*tower(height, 1)[0]);
  for (const Digest& digest : seen) EXPECT_EQ(digest, alone);
}

}  // namespace
}  // namespace gyre::ir
