// Every op on every type, on the values where implementations differ.
#include <cfenv>
#include <cmath>

#include "devices.hpp"
#include "gyre/files.hpp"
#include "ir/ops.hpp"
#include "ir/spelling.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::test {
namespace {

std::vector<Type> scalar_types() {
  std::vector<Type> types;
  for (int kind = Type::Bool; kind <= Type::F64; ++kind) types.emplace_back(static_cast<Type::Kind>(kind));
  return types;
}

std::vector<u64> edges(Type type) {
  if (type == Type::Bool) return {0, 1};
  const u64 ones = all_ones(type);
  if (type.is_integer()) {
    const u64 bits = width(type);
    return {0,
            1,
            2,
            7,
            bits - 1,
            bits,
            bits + 1,
            100,
            ones,
            ones - 1,
            ones / 2,
            ones / 2 + 1,
            ones / 2 + 2,
            ones / 3,
            0x0101000100000001 & ones,
            0x80800001 & ones,
            0x01010001 & ones};
  }
  const u64 sign = ones / 2 + 1;
  const u64 least_normal = infinity(type) & (0 - infinity(type));
  const u64 one = from_double(type, 1);
  std::vector<u64> values{0,
                          sign,
                          1,
                          sign | 1,
                          least_normal - 1,
                          least_normal,
                          highest(type),
                          lowest(type),
                          infinity(type),
                          sign | infinity(type),
                          ones / 2,
                          infinity(type) + 1,
                          one + 1,
                          from_double(type, 0.5) - 1};
  for (const double value : {1.0, -1.0, 0.5, -1.5, 2.5, 3.0, 1.0 / 3, 255.5, -129.0, 65520.0, 0x1p31, -0x1p63, 0x1p64,
                             1 + 0x1p-8 + 0x1p-40}) {
    values.push_back(from_double(type, value));
  }
  return values;
}

/// Each op of the table that takes `type`, and each conversion from it, over the operands A, B and C.
struct Expression {
  std::string text;
  Type result;
  int operands;
};

std::vector<Expression> expressions(Type type) {
  std::vector<Expression> all;
  for (std::size_t row = 0; row < ir::op_table.size(); ++row) {
    const ir::OpInfo& op = ir::op_table[row];
    if (ir::is_approximate(static_cast<ir::Op>(row))) continue;
    if (op.effect != ir::Effect::Pure || op.rule == ir::Rule::Own || !ir::accepts(op.rule, type)) continue;
    std::string text = op.form == ir::Form::Infix
                           ? concat("A ", op.spelling, " B")
                           : concat(op.spelling, '(', std::string_view("A, B, C", 3 * op.operands - 2), ')');
    if (type.is_integer() && (op.spelling == "/" || op.spelling == "%"))
      text = concat("B == 0 ? ", type, "(77) : ", text);
    all.push_back({text, ir::is_comparison(static_cast<ir::Op>(row)) ? Type::Bool : type, op.operands});
  }
  all.push_back({"select(A == B, A, C)", type, 3});
  for (const Type to : scalar_types()) {
    all.push_back({concat(to, "(A)"), to, 1});
    if (to.is_number() && type.is_number() && to.size() == type.size())
      all.push_back({concat("bitcast<", to, ">(A)"), to, 1});
  }
  return all;
}

/// Stores the bits, with one pattern for every NaN. Widening a signed result shows a register that was left dirty.
std::string statement(const Expression& expression, const std::array<std::string, 3>& operands,
                      std::string_view place) {
  std::string text;
  for (const char c : expression.text) text += c >= 'A' && c <= 'C' ? "(" + operands[c - 'A'] + ")" : std::string(1, c);
  if (!expression.result.is_float()) return concat("  out[", place, "] = u64(", text, ");\n");
  return concat("  { let r = ", text, "; out[", place, "] = select(r != r, 1234, u64(bitcast<",
                unsigned_type(expression.result.size()), ">(r))); }\n");
}

class EdgeValues : public testing::TestWithParam<Type> {
 protected:
  [[nodiscard]] std::string literal(std::size_t which) const {
    return ir::Spelling().constant(type, reinterpret_cast<const char*>(&values[which % values.size()]), false);
  }

  /// A kernel that fills out[(a * n + b) * ops + op], where `a` or `b` may be literals and C is their mix.
  [[nodiscard]] std::string kernel(bool a_is_literal, bool b_is_literal) const {
    const std::size_t n = values.size();
    std::string text = concat("kernel k(x: [", type, "], out: mut [u64]) for (a, b) in (", a_is_literal ? 1 : n, ", ",
                              b_is_literal ? 1 : n, ") {\n");
    // One test of the lengths proves every index, which spares the driver's compiler thousands of checks.
    append(text, "  if len(x) < ", n, " || len(out) < ", n * n * ops.size(), " { return; }\n");
    text += "  let va = x[a];\n  let vb = x[b];\n";
    for (std::size_t a = 0; a < (a_is_literal ? n : 1); ++a) {
      for (std::size_t b = 0; b < (b_is_literal ? n : 1); ++b) {
        const bool folds = a_is_literal && b_is_literal;
        append(text, "  let row = ((a + ", a, ") * ", n, " + b + ", b, ") * ", ops.size(), ";\n");
        append(text,
               "  let vc = ", folds ? literal(a + 3 * b) : concat("x[(a + ", a, " + 3 * (b + ", b, ")) % ", n, ']'),
               ";\n");

        for (std::size_t op = 0; op < ops.size(); ++op) {
          if (is_left_out(op, a_is_literal, b_is_literal, b)) continue;
          text += statement(ops[op], {a_is_literal ? literal(a) : "va", b_is_literal ? literal(b) : "vb", "vc"},
                            concat("row + ", op));
        }
      }
    }
    return text + "}\n";
  }

  /// An op of one operand is the same for every b, and has no form that is half literal.
  [[nodiscard]] bool is_left_out(std::size_t op, bool a_is_literal, bool b_is_literal, std::size_t b) const {
    return ops[op].operands == 1 && (a_is_literal != b_is_literal || (b_is_literal && b != 0));
  }

  [[nodiscard]] std::vector<u64> run(const Device& device, const Module& module) const {
    HostArray x{type, ""};
    for (const u64& value : values) x.bytes.append(reinterpret_cast<const char*>(&value), type.size());
    std::vector<u64> out(values.size() * values.size() * ops.size());
    device.run(module["k"], x.span(), out);
    return out;
  }

  void expect_same(const Device& device, bool a_is_literal, bool b_is_literal) const {
    const std::string text = kernel(a_is_literal, b_is_literal);
    const std::vector<u64> got = run(device, a_is_literal && b_is_literal ? compile(text) : compiled(text));
    const std::vector<u64> wanted = run(open("cpu"), compiled(kernel(false, false)));
    int failures = 0;
    for (std::size_t at = 0; at < got.size() && failures < 10; ++at) {
      const std::size_t op = at % ops.size();
      const std::size_t b = at / ops.size() % values.size();
      const std::size_t a = at / ops.size() / values.size();
      if (got[at] == wanted[at] || is_left_out(op, a_is_literal, b_is_literal, b)) continue;
      ++failures;
      ADD_FAILURE() << ops[op].text << " with A = " << literal(a) << ", B = " << literal(b)
                    << ", C = " << literal(a + 3 * b) << " gave " << std::hex << got[at] << ", not " << wanted[at]
                    << "; literals: " << a_is_literal << b_is_literal;
    }
  }

  Type type = GetParam();
  std::vector<u64> values = edges(type);
  std::vector<Expression> ops = expressions(type);
};

TEST_P(EdgeValues, LiteralsGiveTheBitsOfLoadedValues) {
  expect_same(open("cpu"), true, true);
  expect_same(open("cpu"), true, false);
  expect_same(open("cpu"), false, true);
}

/// With one operand a literal, the optimiser has the most to rewrite.
TEST_P(EdgeValues, TheSimulatedGpuGivesTheBitsOfTheCpu) {
  expect_same(open("simulated"), true, false);
  expect_same(open("simulated"), false, true);
}

TEST_P(EdgeValues, TheGpuGivesTheBitsOfTheCpu) {
  REQUIRE_GPU();
  for (const int sm : {70, 90}) {
    SCOPED_TRACE(sm);
    const Device gpu = open("cuda", {.sm = sm});
    expect_same(gpu, false, false);
    expect_same(gpu, true, false);
    expect_same(gpu, false, true);
  }
  expect_same(open("cuda"), true, true);
  expect_same(open("cuda_interpreted"), false, false);
}

INSTANTIATE_TEST_SUITE_P(, EdgeValues, testing::ValuesIn(scalar_types()),
                         [](const auto& test) { return test.param.name(); });

/// Worked out from the language's rules, not from any implementation.
struct Pinned {
  std::string type, expression, a, b, result_type, result;
};

// clang-format off
const std::vector<Pinned> pinned{
    {"u8", "a + b", "255", "2", "u8", "1"},                    {"i8", "a - b", "-128", "1", "i8", "127"},
    {"u16", "a * b", "65535", "65535", "u16", "1"},            {"i32", "a / b", "-2147483648", "-1", "i32", "-2147483648"},
    {"i8", "a / b", "-128", "-1", "i8", "-128"},               {"i64", "a % b", "-9223372036854775808", "-1", "i64", "0"},
    {"i32", "a / b", "-7", "2", "i32", "-3"},                  {"i32", "a % b", "-7", "2", "i32", "-1"},
    {"i16", "a % b", "7", "-2", "i16", "1"},                   {"u32", "a << b", "1", "33", "u32", "2"},
    {"u8", "a << b", "129", "9", "u8", "2"},                   {"i8", "a >> b", "-128", "15", "i8", "-1"},
    {"u64", "a >> b", "6", "65", "u64", "3"},                  {"i32", "a << b", "1", "-1", "i32", "-2147483648"},
    {"i16", "abs(a)", "-32768", "0", "i16", "-32768"},         {"u32", "-a", "1", "0", "u32", "4294967295"},
    {"u8", "!a", "15", "0", "u8", "240"},                      {"u16", "clz(a)", "0", "0", "u16", "16"},
    {"u64", "ctz(a)", "0", "0", "u64", "64"},                  {"i8", "popcount(a)", "-1", "0", "i8", "8"},
    {"u8", "reverse_bits(a)", "3", "0", "u8", "192"},          {"u8", "rotl(a, b)", "129", "9", "u8", "3"},
    {"u64", "rotr(a, b)", "1", "1", "u64", "0x8000000000000000"},
    {"u64", "mul_high(a, b)", "0xFFFFFFFFFFFFFFFF", "0xFFFFFFFFFFFFFFFF", "u64", "0xFFFFFFFFFFFFFFFE"},
    {"i8", "mul_high(a, b)", "-128", "3", "i8", "-2"},         {"i32", "min(a, b)", "-1", "1", "i32", "-1"},
    {"i8", "u64(a)", "-1", "0", "u64", "0xFFFFFFFFFFFFFFFF"},  {"u32", "i8(a)", "384", "0", "i8", "-128"},
    {"u32", "bool(a)", "256", "0", "bool", "true"},            {"f32", "bool(a)", "nan", "0", "bool", "true"},
    {"f32", "u8(a)", "300", "0", "u8", "255"},                 {"f32", "u32(a)", "-1", "0", "u32", "0"},
    {"f64", "i32(a)", "nan", "0", "i32", "0"},                 {"f32", "u64(a)", "nan", "0", "u64", "0"},
    {"f64", "i64(a)", "inf", "0", "i64", "9223372036854775807"}, {"f32", "i16(a)", "-2.9", "0", "i16", "-2"},
    {"u32", "f32(a)", "16777217", "0", "f32", "16777216"},     {"u32", "f32(a)", "16777219", "0", "f32", "16777220"},
    {"u32", "f16(a)", "65520", "0", "f16", "inf"},             {"u32", "f16(a)", "65519", "0", "f16", "65504"},
    // Just above a tie, which rounding twice would lose.
    {"u64", "bf16(a)", "0x0101000000000001", "0", "bf16", "0x0102000000000000"},
    {"f64", "f16(a)", "1.00048828125000022", "0", "f16", "1.0009765625"},
    {"bf16", "fma(a, a * 0 + 1.5, b)", "1.0234375", "1e-30", "bf16", "1.5390625"},
    {"f32", "min(a, b)", "0", "-0", "f32", "-0"},              {"f64", "max(a, b)", "-0", "0", "f64", "0"},
    {"f16", "min(a, b)", "nan", "2", "f16", "2"},              {"f32", "max(a, b)", "-2", "nan", "f32", "-2"},
    {"f32", "a != b", "nan", "nan", "bool", "true"},           {"f32", "a >= b", "nan", "0", "bool", "false"},
    {"f32", "a == b", "0", "-0", "bool", "true"},              {"f32", "a * b", "1.17549435e-38", "0.5", "f32", "5.877472e-39"},
    {"f16", "a + b", "5.96e-8", "5.96e-8", "f16", "1.192e-7"}, {"f16", "a + b", "2048", "1", "f16", "2048"},
    {"bf16", "a + b", "256", "3", "bf16", "260"},              {"f32", "a / b", "-1", "0", "f32", "-inf"},
    {"f64", "a - b", "inf", "inf", "f64", "nan"},              {"f32", "sqrt(a)", "-0", "0", "f32", "-0"},
    {"f32", "a * a - b", "4097", "16785408", "f32", "0"},      {"f32", "fma(a, a, -b)", "4097", "16785408", "f32", "1"},
    {"f32", "round(a)", "2.5", "0", "f32", "3"},               {"f32", "round(a)", "0.49999997", "0", "f32", "0"},
    {"f64", "round_even(a)", "2.5", "0", "f64", "2"},          {"f32", "ceil(a)", "-0.5", "0", "f32", "-0"},
    {"f16", "floor(a)", "-0.5", "0", "f16", "-1"},             {"f64", "trunc(a)", "-1.9", "0", "f64", "-1"},
};
// clang-format on

void expect_pinned(const Device& device) {
  std::string text;
  std::vector<u64> in;
  for (std::size_t i = 0; i < pinned.size(); ++i) {
    const Pinned& row = pinned[i];
    for (const std::string* operand : {&row.a, &row.b})
      in.push_back(load_bits(Type::scalar(row.type).value(),
                             parse_array(*operand, Type::scalar(row.type).value(), "").bytes.data()));
    append(text, "  { let a = load<", row.type, ">(x, ", 2 * i, "); let b = load<", row.type, ">(x, ", 2 * i + 1,
           "); store<", row.result_type, ">(out, ", i, ", ", row.expression, "); }\n");
  }
  std::vector<u64> out(pinned.size());
  device.run(compiled("kernel k(x: [u64], out: mut [u64]) for i in 1 {\n" + text + "}")["k"], in, out);
  const StandardFloats floats;
  for (std::size_t i = 0; i < pinned.size(); ++i) {
    const Type type = Type::scalar(pinned[i].result_type).value();
    EXPECT_EQ(format_scalar(type, out[i]), format_scalar(type, parse_array(pinned[i].result, type, "").bytes.data()))
        << pinned[i].type << ": " << pinned[i].expression << " of " << pinned[i].a << ", " << pinned[i].b;
  }
}

using Ops = OnDevice;
ON_EACH_DEVICE(Ops);
ALSO_SIMULATED(Ops, {"simulated"});

TEST_P(Ops, GiveTheResultsThatTheRulesSay) {
  expect_pinned(device);
  if (on_gpu()) expect_pinned(reopened({.sm = 70}));
}

TEST_P(Ops, DivideByConstantsAsByLoadedValues) {
  const Module module = compiled(R"(
    use std.bits;
    const DIVISORS: [i64; 20] = [1, 2, 3, 5, 6, 7, 10, 14, 19, 64, 100, 127, 641, 1000003, 0x7FFFFFFF, 0x80000001,
                                 0xFFFFFFFB, 0x100000001, 0x5555555555555555, 0x7FFFFFFFFFFFFFFF];
    fn is_wrong<T>(n: T, known: T, zero: T) -> bool {
      return known != 0 && (n / known != n / (known + zero) || n % known != n % (known + zero));
    }
    kernel differences<T>(zero: T) for i in 1 << 16 -> (count: u32 by add) {
      let bits = scramble(i) >> i % 64;
      unroll for k in 0..20 {
        let d = T(DIVISORS[k]);
        let n = i < 256 ? T.MIN + T(i - 128) : i % 3 == 0 ? T(bits) * d - T(i % 2) : T(bits);
        count += u32(is_wrong(n, d, zero)) + u32(is_wrong(n, 0 - d, zero));
      }
    }
  )");
  for (const std::string type : {"u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64"}) {
    EXPECT_EQ(device.run(module["differences<" + type + ">"], 0).value<u32>("count"), 0U) << type;
  }
}

TEST_P(Ops, IgnoreTheHostsRoundingAndFlushModes) {
  const StandardFloats restored;
  ASSERT_EQ(std::fesetround(FE_UPWARD), 0);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
  expect_pinned(device);
  const Results results = device.run(
      compile("pipeline p(a: f32) -> (folded: f32, on_host: f32) { folded = 16777216.0 + 1; on_host = a + 1; }")["p"],
      16777217);
  EXPECT_EQ(results.value<float>("folded"), 16777216.0F);
  EXPECT_EQ(results.value<float>("on_host"), 16777216.0F);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
}

}  // namespace
}  // namespace gyre::test
