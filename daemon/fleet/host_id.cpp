#include "fleet/host_id.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>

namespace halo::fleet {

std::string host_id(const std::filesystem::path& file) {
    std::array<unsigned char, 16> bits{};
    const Descriptor stored = Descriptor::open(file, O_RDWR | O_CREAT | O_NOFOLLOW);
    std::string id(2 * bits.size(), '\0');
    check(read(stored.get(), id.data(), id.size()), "read " + file.string());
    if (id.find_first_not_of("0123456789abcdef") == id.npos)
        return id;

    check(getrandom(bits.data(), bits.size(), 0), "draw a name for this host");
    id = fmt::format("{:02x}", fmt::join(bits, ""));
    check(pwrite(stored.get(), id.data(), id.size(), 0), "write " + file.string());
    return id;
}

} // namespace halo::fleet
