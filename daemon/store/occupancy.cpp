#include "store/occupancy.hpp"

#include "base/error.hpp"

namespace halo {

// These locks are apart from those of flock(), with which one `haloctl run` keeps out another.

Descriptor occupy(const std::filesystem::path& state_directory) {
    Descriptor directory = Descriptor::open(state_directory, O_RDONLY | O_DIRECTORY);
    const flock lock{.l_type = F_RDLCK};
    check(fcntl(directory.get(), F_OFD_SETLK, &lock), "lock " + state_directory.string());
    return directory;
}

bool is_occupied(const std::filesystem::path& state_directory) {
    flock lock{.l_type = F_WRLCK};
    check(fcntl(Descriptor::open(state_directory, O_RDONLY | O_DIRECTORY).get(), F_OFD_GETLK, &lock),
          "test the lock of " + state_directory.string());
    return lock.l_type != F_UNLCK;
}

} // namespace halo
