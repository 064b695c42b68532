#include "target/wake.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"
#include "shim/processor/native.hpp"

#include <fmt/format.h>
#include <sys/random.h>

#include <array>

namespace halo {
namespace {

/// A thread that knocks may neither ask the kernel for the time nor rely on having a counter.
std::uint64_t spins_in_a_knock() {
    constexpr unsigned spins = 500;
    Seconds fastest = 1s;
    for (int round = 0; round < 8; ++round) {
        const Time start = Clock::now();
        for (unsigned spin = 0; spin < spins; ++spin)
            spin_once();
        fastest = std::min<Seconds>(fastest, Clock::now() - start);
    }
    return static_cast<std::uint64_t>(std::chrono::nanoseconds(abi::knock_ns) / fastest * spins);
}

abi::Region region_of(AddressRange range) {
    return {range.start, range.size()};
}

} // namespace

Wake::Wake(const ModuleMemory& memory, std::uint64_t mailbox, pid_t own_pid)
    : memory_(memory), address_(mailbox + offsetof(abi::Mailbox, request)), own_pid_(own_pid) {
    const auto earlier = memory_.read<abi::Request>(address_);
    if ((earlier.state == abi::Attachment::Knocking || earlier.state == abi::Attachment::Working) &&
        earlier.pid == own_pid)
        throw Error("it is still busy with an earlier request to attach");
    std::array<unsigned char, abi::token_size / 2> secret{};
    check(getrandom(secret.data(), secret.size(), 0), "make a secret");
    token_ = fmt::format("{:02x}", fmt::join(secret, ""));
}

void Wake::request(const Layout& layout, AddressRange gates, const std::filesystem::path& socket) const {
    static const std::uint64_t spins = spins_in_a_knock();
    abi::Request request{.state = abi::Attachment::Idle,
                         .pid = own_pid_,
                         .spins = spins,
                         .gates = region_of(gates),
                         .arena = region_of(layout.arena),
                         .table = region_of(layout.table),
                         .ring = region_of(layout.ring),
                         .scratch = region_of(layout.scratch),
                         .table_protection = layout.table_protection};
    token_.copy(request.token, sizeof request.token);
    socket.native().copy(request.socket, sizeof request.socket - 1);
    // The child of a fork may have inherited a request that stands, and must not act on half of this one.
    memory_.write(address_ + offsetof(abi::Request, state), abi::Attachment::Idle);
    memory_.write(address_, request);
    memory_.write(address_ + offsetof(abi::Request, state), abi::Attachment::Requested);
}

abi::Attachment Wake::progress() const {
    const auto request = memory_.read<abi::Request>(address_);
    if (std::string_view(request.token, sizeof request.token) != token_)
        throw Error("another halod has taken it over");
    return request.state;
}

bool Wake::is_inherited_by(const ModuleMemory& child) const {
    const auto request = child.read<abi::Request>(address_);
    return request.state == abi::Attachment::Attached &&
           std::string_view(request.token, sizeof request.token) == token_;
}

void Wake::permit(abi::Permit permit) const {
    memory_.write(address_ + offsetof(abi::Request, permit), permit);
}

std::string Wake::failure() const {
    const int error = memory_.read<abi::Request>(address_).error;
    if (error == ENOENT || error == ECONNREFUSED || error == EACCES)
        return fmt::format("it cannot reach halod ({}); halod will try another way", std::strerror(error));
    return fmt::format("it could not attach ({}); halod will try again", std::strerror(error));
}

} // namespace halo
