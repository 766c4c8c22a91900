#include "ptx/assembler.hpp"

#include <gtest/gtest.h>

#include "gyre/error.hpp"

namespace gyre::ptx {
namespace {

TEST(Assembler, WritesTheLongestImmediatesWhole) {
  Assembler out(90);
  const Operand sum =
      out.make(Type::I64, "add.s64", out.constant(Type::I64, 1ULL << 63), out.constant(Type::U64, ~0ULL));
  out.op("mov.b64", sum, out.constant(Type::F64, 0xC000'0000'0000'0001));
  EXPECT_EQ(lower_case(out.text.view()),
            "\tadd.s64 %d0, -9223372036854775808, 18446744073709551615;\n\tmov.b64 %d0, 0dc000000000000001;\n");
  EXPECT_THROW(Operand(std::string(Operand::capacity + 1, '1')), Error);
}

TEST(Assembler, KeepsItsTextAsItGrows) {
  Text text;
  std::string wanted;
  for (std::size_t i = 0; i < 1500; ++i) {
    const std::string filler(i, 'x');
    text.append(filler, Operand('r', i), ' ', i, ";\n");
    append(wanted, filler, "%r", i, ' ', i, ";\n");
  }
  EXPECT_EQ(text.view(), wanted);
}

}  // namespace
}  // namespace gyre::ptx
