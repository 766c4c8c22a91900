#include "random_programs.hpp"

#include <algorithm>
#include <random>
#include <sstream>
#include <vector>

#include "support/text.hpp"

namespace gyre::test {
namespace {

/// Draws stand in statements of their own or in braced lists, so that a seed means one program under every compiler.
class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  std::string program() {
    std::string text = kernel("ka");
    text += kernel("kb");
    text += reducing_kernel();
    text += queue_kernels();
    place_ = Pipeline;
    variables_ = {{"n", "u32", false}, {"r", "u32", true}};
    return text + all({"pipeline p(a: [u32], n: u32) -> (c: [u32; len(a)], cells: [u64; 8], r: u32) {\n"
                       "var d: [u32; len(a)];\nvar q: queue<u32>(len(a));\nvar own: [u32; 4];\nka(a, c, cells, n);\n",
                       block(2, false), block(2, false), "}\n"});
  }

 private:
  struct Variable {
    std::string name, type;
    bool is_mutable;
  };
  enum Place : std::uint8_t { Pipeline, OwnElement, NoElement };

  static std::string all(const std::vector<std::string>& parts) { return join(parts, ""); }
  static bool is_float(const std::string& type) { return type[0] == 'f' || type == "bf16"; }

  std::size_t pick(std::size_t count) { return random_() % count; }
  std::string one_of(std::initializer_list<const char*> choices) { return choices.begin()[pick(choices.size())]; }
  std::string integer() { return one_of({"u8", "i8", "u16", "i16", "u32", "u32", "i32", "u64", "u64", "i64"}); }
  std::string number() { return pick(4) == 0 ? one_of({"f16", "bf16", "f32", "f32", "f64"}) : integer(); }
  std::string any_type() { return pick(12) == 0 ? "bool" : number(); }
  const Variable& any_variable() { return variables_[pick(variables_.size())]; }

  std::string head(const char* name, const char* more) {
    variables_ = {{"i", "u64", false}, {"n", "u32", false}};
    return concat("kernel ", name, "(a: [u32], ", more, ", cells: mut [u64], n: u32) for ");
  }

  std::string kernel(const char* name) {
    std::string text = head(name, "c: mut [u32]");
    if (pick(2) == 0) {
      text += "i in len(c) {\nvar own: [u32; 4];\n";
    } else {
      const std::string lanes = one_of({"20", "64", "96"});
      append(text, "g in (len(c) + ", lanes, " - 1) / ", lanes, " with lane in ", lanes, " {\nlet i = g * ", lanes,
             " + lane;\nvar own: [u32; 4];\nshared tile: [u32; ", lanes, "];\n");
      place_ = NoElement;
      for (std::size_t left = pick(4); left > 0; --left) text += meeting(lanes);
      text += "if i >= len(c) { return; }\n";
    }
    place_ = OwnElement;
    return text +
           all({block(static_cast<int>(pick(4)), false), "c[i] ^= ", value("u32", 2), " + a[i] + own[i & 3];\n}\n"});
  }

  /// What every lane of a group reaches.
  std::string meeting(const std::string& lanes) {
    const std::string type = number();
    const std::string given = value(type, 1);
    const std::string combiner =
        is_float(type) ? one_of({"add", "min", "max"}) : one_of({"add", "min", "max", "and", "or", "xor"});
    const std::string other = value("u32", 1);
    switch (pick(7)) {
      case 0: return declare(type, all({one_of({"warp_reduce(", "warp_scan("}), given, ", ", combiner, ")"}));
      case 1: return declare(type, all({"warp_shuffle(", given, ", ", other, ")"}));
      case 2: return declare(type, all({"group_broadcast(", given, ", n % ", lanes, ")"}));
      case 3:
        return declare("u32", pick(2) == 0 ? "warp_match(" + other + " & 3)" : "warp_ballot(" + condition(1) + ")");
      case 4: return all({"if group_any(", condition(1), ") { own[1] += warp_scan(", other, "); }\n"});
      case 5:
        return all(
            {"atomic_add(tile[", other, " & 7], u32(", given, ")); barrier(); own[2] ^= tile[lane & 7]; barrier();\n"});
      default:
        return all({"for round in 0..n % 3 { tile[lane] = own[0] + u32(", given, "); barrier(); own[0] += tile[", other,
                    " % ", lanes, "]; barrier(); }\n"});
    }
  }

  std::string reducing_kernel() {
    place_ = OwnElement;
    const std::string type = number();
    std::string text = head("kr", "c: mut [u32]");
    append(text, "i in len(c) -> (sum: ", type, " by add, top: i64 by max, any: bool by or) {\nvar own: [u32; 4];\n");
    return text + all({block(1, false), "sum += ", value(type, 2), ";\ntop = max(top, ", value("i64", 1),
                       ");\nany |= ", condition(1), ";\n}\n"});
  }

  /// Each iteration pushes at most once, and items shrink, so the queue neither overflows nor lasts.
  std::string queue_kernels() {
    place_ = NoElement;
    std::string text = head("seed", "q: queue<u32>");
    text += all({"i in len(a) {\nvar own: [u32; 4];\nif ", condition(1), " { push(q, ", value("u32", 1), "); }\n}\n"});
    text += head("drain", "q: queue<u32>");
    text += all({"item in q -> (total: u32 by add) {\nlet i = u64(item);\nvar own: [u32; 4];\n", block(1, false),
                 "if item > 9 { push(q, item >> 7); }\nlet end = ", value("u32", 1),
                 one_of({" % 5", " % 70", " % 1500"}), ";\n"});
    return text + "spread k in 0..end { total += a[k % len(a)] ^ item; }\n}\n";
  }

  std::string literal(const std::string& type) {
    if (pick(5) != 0) return concat(type, '(', one_of({"0", "1", "2", "3", "4", "7", "31", "64", "100"}), ')');
    return type + (is_float(type) ? one_of({".MAX", ".INF", ".NAN", "(0.1)", "(-0.0)"}) : one_of({".MAX", ".MIN"}));
  }

  std::string leaf() {
    if (pick(4) != 0) return any_variable().name;
    const std::string index = value(integer(), 1);
    if (pick(2) == 0) return concat("own[", index, pick(200) == 0 ? " % 5]" : " & 3]");
    if (place_ != OwnElement)
      return place_ == Pipeline ? "c[u64(" + index + ") % len(c)]" : "a[u64(" + index + ") % len(a)]";
    return one_of({"a[i]", "c[i]", "a[min(i + 1, len(a) - 1)]", "(i > 0 ? a[i - 1] : 0)", "own[2]"});
  }

  /// Nothing here shows a NaN's sign or payload, on which the devices may differ.
  std::string float_operation(const std::string& a, const std::string& b) {
    switch (pick(4)) {
      case 0:
        return all({one_of({"sqrt(", "abs(", "floor(", "ceil(", "trunc(", "round(", "round_even(", "(-"}), a, ")"});
      case 1:
        return pick(3) == 0 ? all({"fma(", a, ", ", b, ", ", b, ")"})
                            : all({one_of({"min(", "max("}), a, ", ", b, ")"});
      default: return all({"(", a, one_of({" + ", " - ", " * ", " / "}), b, ")"});
    }
  }

  std::string integer_operation(const std::string& a, const std::string& b) {
    switch (pick(7)) {
      case 0: return all({one_of({"popcount(", "clz(", "ctz(", "reverse_bits(", "abs(", "(!", "(-"}), a, ")"});
      case 1: return all({one_of({"min(", "max(", "mul_high(", "rotl(", "rotr("}), a, ", ", b, ")"});
      case 2: return all({"(", a, one_of({" / (", " % ("}), b, pick(200) == 0 ? "))" : " | 1))"});
      default: return all({"(", a, one_of({" + ", " + ", " - ", " * ", " & ", " | ", " ^ ", " << ", " >> "}), b, ")"});
    }
  }

  std::string value(const std::string& type, int depth) {
    if (type == "bool") return "(" + condition(depth) + ")";
    if (depth <= 0) return pick(3) == 0 ? literal(type) : concat(type, '(', any_variable().name, ')');
    if (pick(7) == 0) return concat(type, '(', value(any_type(), depth - 1), ')');
    const std::string a = pick(2) == 0 ? concat(type, '(', leaf(), ')') : value(type, depth - 1);
    const std::string b = value(type, depth - 1);
    if (pick(7) == 0) return concat('(', condition(depth - 1), " ? ", a, " : ", b, ')');
    return is_float(type) ? float_operation(a, b) : integer_operation(a, b);
  }

  std::string condition(int depth) {
    const std::string type = number();
    const std::string test =
        all({value(type, depth), one_of({" < ", " <= ", " > ", " >= ", " == ", " != "}), value(type, depth - 1)});
    return depth > 0 && pick(4) == 0 ? all({"(", test, one_of({" && ", " || "}), condition(depth - 1), ")"}) : test;
  }

  std::string declare(const std::string& type, const std::string& initial) {
    variables_.push_back({concat('v', names_++), type, true});
    return concat("var ", variables_.back().name, " = ", initial, ";\n");
  }

  std::string loop(int depth) {
    const std::string counter = concat('k', names_++);
    const std::string type = integer();
    const std::string head =
        pick(3) == 0 ? concat("var ", counter, ": ", type, ";\nwhile ", counter, " < 3 { ", counter, " += 1;\n")
                     : all({"for ", counter, " in ", type, one_of({"(0)", "(1)"}), "..", value(type, 1), " % 5",
                            one_of({"", " step 2"}), " {\n"});
    variables_.push_back({counter, type, false});
    const std::string body = block(depth - 1, true);
    variables_.pop_back();
    return concat(head, body, "}\n");
  }

  std::string step() {
    switch (pick(8)) {
      case 0:
      case 1:
        return one_of({"swap(c, d);\n", "copy(d, c);\n", "fill(d[1..], r);\n", "r = r * 3 + c[0];\n",
                       "r ^= u32(cells[n & 7]);\n"});
      case 2:
        return all({"if true { let (sum, top, any) = kr(d, c, cells, ", value("u32", 1),
                    "); r += u32(sum) ^ u32(top) ^ u32(any); }\n"});
      case 3:
        return all({"seed(c, q, cells, ", value("u32", 1), "); while len(q) > 0 { r += drain(a, q, cells, r); }\n"});
      default:
        return all(
            {one_of({"ka(a, c, cells, ", "kb(d, c, cells, ", "kb(c[1..], d[1..], cells, "}), value("u32", 1), ");\n"});
    }
  }

  /// Each cell has one kind of atomic, whose old value goes unused.
  std::string effect() {
    if (place_ == Pipeline) return step();
    if (place_ == OwnElement && pick(3) != 0) return all({"c[i]", one_of({" = ", " += "}), value("u32", 2), ";\n"});
    return all({one_of({"atomic_add(cells[0", "atomic_add(cells[2", "atomic_max(cells[4", "atomic_xor(cells[6"}),
                " + (", value("u32", 0), " & 1)], ", value("u64", 1), ");\n"});
  }

  std::string statement(int depth, bool in_loop) {
    const Variable target = any_variable();
    const Variable partner = any_variable();
    switch (pick(depth > 0 ? 11 : 7)) {
      case 0: {
        const std::string type = any_type();
        return declare(type, value(type, 2));
      }
      case 1: return all({"own[", value("u8", 1), " & 3] = ", value("u32", 1), ";\n"});
      case 2:
        return all({"if ", condition(1), " { ",
                    in_loop        ? one_of({"break", "continue"})
                    : pick(3) == 0 ? "return"
                                   : "own[0] += 1",
                    "; }\n"});
      case 3:
        if (!target.is_mutable || !partner.is_mutable)
          return "if true { let held = own[0]; own[0] = own[3]; own[3] = held; }\n";
        return concat("if true { let held = ", target.name, "; ", target.name, " = ", target.type, '(', partner.name,
                      "); ", partner.name, " = ", partner.type, "(held); }\n");
      case 4:
        if (target.is_mutable)
          return all(
              {target.name, target.type == "bool" ? " ^= " : one_of({" = ", " += "}), value(target.type, 2), ";\n"});
        [[fallthrough]];
      case 5:
      case 6: return effect();
      case 7:
      case 8: return loop(depth);
      default:
        return all({"if ", condition(1), " {\n", block(depth - 1, in_loop),
                    pick(2) == 0 ? "} else {\n" + block(depth - 1, in_loop) : "", "}\n"});
    }
  }

  std::string block(int depth, bool in_loop) {
    const std::size_t outer = variables_.size();
    std::string text;
    for (std::size_t left = 1 + pick(3); left > 0; --left) text += statement(depth, in_loop);
    variables_.resize(outer);
    return text;
  }

  std::mt19937 random_;
  std::vector<Variable> variables_;
  std::size_t names_ = 0;
  Place place_ = Pipeline;
};

}  // namespace

std::string random_program(std::uint32_t seed) { return Generator(seed).program(); }

std::string shrink(const std::string& text, const std::function<bool(const std::string&)>& still_fails) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line + '\n');
  // From the end, so that the uses of a name go before its declaration.
  for (std::size_t first = lines.size(); first-- > 0;) {
    auto last = lines.begin() + static_cast<std::ptrdiff_t>(first);
    std::vector<std::string> fewer(lines.begin(), last);
    if (last->starts_with('}')) continue;
    std::ptrdiff_t depth = 0;
    do {
      depth += std::ranges::count(*last, '{') - std::ranges::count(*last, '}');
    } while (++last != lines.end() && depth > 0);
    fewer.insert(fewer.end(), last, lines.end());
    if (still_fails(join(fewer, ""))) lines = std::move(fewer);
  }
  return join(lines, "");
}

}  // namespace gyre::test
