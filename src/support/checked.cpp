#include "support/checked.hpp"

#include "gyre/error.hpp"
#include "support/text.hpp"

namespace gyre {

void throw_overflow(std::string_view what, std::uint64_t a, char operation, std::uint64_t b) {
  throw Error(ErrorKind::Argument, concat(what, " is too large: ", a, ' ', operation, ' ', b, " overflows 64 bits"),
              "check the sizes that it is computed from");
}

void throw_internal(std::string_view what) {
  throw Error(ErrorKind::Internal, concat("internal error: ", what), "this is a bug in Gyre: please report it");
}

}  // namespace gyre
