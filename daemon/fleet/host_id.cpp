#include "fleet/host_id.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <unistd.h>

#include <vector>

namespace halo::fleet {

std::string random_digits(std::size_t bytes) {
    std::vector<unsigned char> bits(bytes);
    check(getrandom(bits.data(), bits.size(), 0), "draw random bytes");
    return fmt::format("{:02x}", fmt::join(bits, ""));
}

std::string lasting_random(const std::filesystem::path& file, std::size_t bytes) {
    const Descriptor stored = Descriptor::open(file, O_RDWR | O_CREAT | O_NOFOLLOW);
    std::string digits(2 * bytes, '\0');
    check(read(stored.get(), digits.data(), digits.size()), "read " + file.string());
    if (digits.find_first_not_of("0123456789abcdef") == digits.npos)
        return digits;

    digits = random_digits(bytes);
    check(pwrite(stored.get(), digits.data(), digits.size(), 0), "write " + file.string());
    check(fsync(stored.get()), "write " + file.string());
    return digits;
}

std::string host_id(const std::filesystem::path& state_directory) {
    constexpr std::size_t bytes = 16;
    return lasting_random(state_directory / "fleet-host", bytes);
}

} // namespace halo::fleet
