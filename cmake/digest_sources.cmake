# Writes OUTPUT, a C++ file with a digest of the library's sources under INPUT, so that any change to the compiler
# changes every cache key.
file(GLOB_RECURSE sources RELATIVE "${INPUT}" "${INPUT}/src/*.?pp" "${INPUT}/include/*.hpp")
set(digests "")
foreach(path IN LISTS sources)
  file(SHA256 "${INPUT}/${path}" digest)
  string(APPEND digests "${path} ${digest}\n")
endforeach()
string(SHA256 digest "${digests}")
file(WRITE "${OUTPUT}" "#include <string_view>

namespace gyre::cuda {
extern const std::string_view compiler_digest = \"${digest}\";
}
")
