#include "scan/input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "gyre/files.hpp"
#include "gyre/patience.hpp"

namespace gyre::scan {
namespace {

constexpr std::uint64_t map_from = 32U << 20;

struct Descriptor {
  explicit Descriptor(const std::string& path)
      : number(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  const int number;
};

}  // namespace

std::optional<std::uint64_t> regular_size(const std::string& path) {
  struct stat status{};
  if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

bool read_exactly(const std::string& path, std::span<char> room) {
  const Descriptor file(path);
  char beyond = 0;
  const std::array<iovec, 2> parts{{{room.data(), room.size()}, {&beyond, 1}}};
  return readv(file.number, parts.data(), parts.size()) == std::ssize(room);
}

WholeFile::WholeFile(const std::string& path) {
  const auto fail = [&] {
    const std::string cause = std::generic_category().message(errno);
    throw Error(ErrorKind::Io, "cannot read `" + format_plain(path) + "`: " + cause,
                "check the path and its permissions");
  };
  const Descriptor file(path);
  if (file.number < 0) fail();
  struct stat status{};
  if (fstat(file.number, &status) != 0) fail();
  if (const auto size = static_cast<std::uint64_t>(status.st_size);
      size >= map_from && lseek(file.number, 0, SEEK_CUR) == 0) {
    void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
    if (start == MAP_FAILED) fail();
    mapped_ = {static_cast<char*>(start), [size](char* bytes) { munmap(bytes, size); }};
    mapped_size_ = size;
    return;
  }
  const auto most = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 4;
  std::string piece(1U << 16, '\0');
  while (read_.size() <= most) {
    Patience::check();
    constexpr int milliseconds = 20;
    if (pollfd waited{file.number, POLLIN, 0}; poll(&waited, 1, milliseconds) <= 0) continue;
    const ssize_t count = read(file.number, piece.data(), piece.size());
    if (count == 0) return;
    if (count > 0) read_.append(piece, 0, static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR && errno != EAGAIN) fail();
  }
  throw Error(ErrorKind::Limit,
              "`" + format_plain(path) + "` gives more than a quarter of this machine's memory can hold",
              "save it as a file, and scan that");
}

}  // namespace gyre::scan
