#include "target/wake.hpp"

#include "base/error.hpp"
#include "target/arena.hpp"

#include <fmt/format.h>
#include <sys/random.h>

#include <array>

namespace halo {

Wake::Wake(const ProcessMemory& memory, std::uint64_t mailbox) : memory_(memory), mailbox_(mailbox) {
    std::array<unsigned char, abi::token_size / 2> secret{};
    check(getrandom(secret.data(), secret.size(), 0), "make a secret");
    token_ = fmt::format("{:02x}", fmt::join(secret, ""));
}

void Wake::request(pid_t own_pid, std::uint64_t arena, const std::filesystem::path& socket) const {
    abi::Mailbox request{.state = abi::Attachment::Idle,
                         .pid = own_pid,
                         .address = arena,
                         .arena_size = Arena::code_size,
                         .ring_size = Arena::ring_size,
                         .scratch_size = Arena::scratch_size};
    const auto earlier = memory_.read<abi::Mailbox>(mailbox_);
    if (earlier.state == abi::Attachment::Working && earlier.pid == own_pid)
        throw Error("it is still busy with an earlier request to attach");
    token_.copy(request.token, sizeof request.token);
    socket.native().copy(request.socket, sizeof request.socket - 1);
    memory_.write(mailbox_, request);
    memory_.write(mailbox_ + offsetof(abi::Mailbox, state), abi::Attachment::Requested);
}

Wake::Progress Wake::progress() const {
    const auto mailbox = memory_.read<abi::Mailbox>(mailbox_);
    if (std::string_view(mailbox.token, sizeof mailbox.token) != token_)
        throw Error("it has loaded the code anew, or another halod has taken it over");
    if (mailbox.state == abi::Attachment::Attached)
        return Progress::Attached;
    return mailbox.state == abi::Attachment::Failed ? Progress::Failed : Progress::Waiting;
}

std::string Wake::failure() const {
    const int error = memory_.read<abi::Mailbox>(mailbox_).error;
    if (error == ENOENT || error == ECONNREFUSED || error == EACCES)
        return fmt::format(
            "it cannot reach the bus or halod ({}); give its container or chroot the socket, which "
            "for the system's halod is in /run/halo",
            std::strerror(error));
    return fmt::format("it could not attach ({}); halod will try again", std::strerror(error));
}

} // namespace halo
