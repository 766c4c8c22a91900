// A built module is the magic, a BLAKE3 checksum of all that follows, and then packed parts: the format's version,
// the program's texts, and machine code by key. The texts are what lasts; the code only saves compiling them.
#include "api/content.hpp"
#include "support/text.hpp"

namespace gyre::built {
namespace {

constexpr std::uint64_t format_version = 1;

}  // namespace

std::string encode(const ModuleSources& sources, const runtime::MachineCode& code) {
  Packer out;
  out.number(format_version).part(sources.main.name).part(sources.main.text).number(sources.used.size());
  for (const auto& [use, source] : sources.used)
    out.part(use.first).part(use.second).part(source.name).part(source.text);
  out.number(code.size());
  for (const auto& [key, image] : code) out.part(key.view()).part(image);
  return concat(magic, out.digest().view(), out.bytes());
}

Module decode(std::string_view bytes, const std::string& path) {
  const std::string_view content = bytes.substr(std::min(bytes.size(), magic.size() + sizeof(Digest)));
  if (!bytes.starts_with(concat(magic, blake3(content).view()))) {
    throw Error(ErrorKind::Format, concat("the built module ", ticked(path), " is damaged or cut short"),
                "copy it again as binary, or build it again");
  }
  Unpacker in(content);
  if (const std::uint64_t version = in.number(); version != format_version) {
    throw Error(ErrorKind::Format,
                concat(ticked(path), " has format version ", version, ", and this Gyre reads ", format_version),
                "upgrade Gyre");
  }
  const auto text = [&] { return std::string(in.part()); };
  ModuleSources sources{{text(), text()}, {}};
  for (std::uint64_t count = in.number(); count > 0; --count) {
    const std::pair use{text(), text()};
    sources.used[use] = {text(), text()};
  }
  auto code = std::make_shared<runtime::MachineCode>();
  for (std::uint64_t count = in.number(); count > 0; --count) {
    Digest key;
    in.part().copy(key.bytes.data(), key.bytes.size());
    (*code)[key] = text();
  }
  return compile_sources(std::move(sources), false, std::move(code));
}

}  // namespace gyre::built
