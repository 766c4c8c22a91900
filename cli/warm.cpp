// `gyre cache warm`, by hand and by itself.
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "commands.hpp"

namespace cli {

void warm_cache(const gyre::DeviceOptions& options) {
  const gyre::Device device = open_device(options);
  if (!device.info().is_gpu) {
    std::cout << "the CPU device compiles nothing, so there is nothing to warm\n";
    return;
  }
  const std::string folder = gyre::default_cache_folder();
  if (folder.empty() || !device.warm()) {
    throw gyre::Error(gyre::ErrorKind::Io, folder.empty() ? "there is no cache folder" : "cannot write to " + folder,
                      "set GYRE_CACHE_DIR to a folder with room, which only you can write");
  }
  std::cout << folder << ": has the interpreter for " << device.info().description << '\n';
}

void warm_cache_detached(const gyre::Device& device) {
  if (!device.needs_warming()) return;
  // The new process inherits the lock as its standard input, and so holds it until it ends.
  const int folder = open(gyre::default_cache_folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  if (flock(folder, LOCK_EX | LOCK_NB) == 0) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, folder, STDIN_FILENO);
    for (const int output : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    std::array<std::string, 4> words{"gyre", "cache", "warm", "--device=" + device.info().name};
    const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data()};
    // If it cannot start, the next run compiles as this one did.
    posix_spawn(nullptr, "/proc/self/exe", &files, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
  }
  close(folder);
}

}  // namespace cli
