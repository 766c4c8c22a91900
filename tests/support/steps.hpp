#pragma once

#include "devices.hpp"

namespace gyre::test {

/// The small programs that the run time's tests run.
inline Entry step(const std::string& name) {
  static const Module module = compiled(R"(
    struct Pair { a: u8, b: f64 }
    const SQUARES: [u32; 4] = [0, 1, 4, 9];
    kernel add(x: mut [u32], n: u32 = 1) for i in len(x) { x[i] += n; }
    kernel triple(x: mut [u32]) for i in len(x) { x[i] *= 3; }
    kernel sum(a: [u32], b: [u32], c: mut [u32]) for i in len(c) { c[i] = a[i] + b[i]; }
    kernel shift(a: [u32], b: mut [u32]) for i in len(b) { b[i] = a[(i + 1) % len(a)]; }
    kernel poke(x: mut [u32], at: u32) for i in 1 { x[at] += 1; }
    kernel square(x: mut [u32]) for i in len(x) { x[i] = SQUARES[x[i] % 4]; }
    kernel above(x: [u32], limit: u32, flag: mut [u32]) for i in 1 { flag[0] = u32(x[0] > limit); }
    kernel spin(x: mut [u32]) for i in 1000 { while true { x[0] = 1; } }
    kernel slow(x: mut [u32], rounds: u32) for i in 1 { var v = x[0]; for k in 0..rounds { v = v * 3 ^ k; } x[1] = v; x[0] += 1; }
    kernel vast(x: mut [u32]) for i in 1 << 60 { x[0] = 1; }
    pipeline forever(x: mut [u32]) { while true { add(x); } }
    pipeline doubled(x: [u32]) -> (y: [u32; len(x)], first: u32) { sum(x, x, y); first = y[0]; }
    pipeline count_to(x: mut [u32], limit: u32) -> (rounds: u32) { while x[0] < limit { add(x); rounds += 1; } }
    kernel note(x: [u32], q: queue<u32>) for i in len(x) { push(q, x[i]); }
    pipeline grow(x: mut [u32], n: u32) {
      var made: [u32; 0];
      var q: queue<u32>(1);
      while len(made) < n { resize(made, 2 * len(made) + 200); add(made); add(x); }
      note(made, q);
      var same: [u32; len(q)];
      assert(len(same) == len(made));
    }
    pipeline second(x: [u32]) -> (y: u32) { y = x[1..2][0]; }
    pipeline echo(a: i64, b: u8, c: f32, p: Pair, v: [i16; 2]) -> (a2: i64, c2: f32, p2: Pair, last: i16) {
      a2 = a + b; c2 = c; p2 = p; last = v[1];
    }
  )");
  return module[name];
}

struct Pair {
  u8 a;
  double b;
  friend bool operator==(const Pair&, const Pair&) = default;
};

}  // namespace gyre::test
