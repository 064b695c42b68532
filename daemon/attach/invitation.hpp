#pragma once

#include "attach/attach_socket.hpp"
#include "attach/invitations.hpp"
#include "target/arena.hpp"
#include "target/wake.hpp"

namespace halo {

/// One request that a process attach, from its writing to its end: it answers the process's knock once its
/// seccomp filters have been checked, and admits its token.
class Invitation {
public:
    enum class Progress : std::uint8_t {
        Standing, ///< nobody has knocked
        Underway,
        Attached,
    };

    /// Both references must outlive the object. Throws if the process is busy with another.
    Invitation(const ModuleMemory& memory, Invitations& all, pid_t pid, pid_t own_pid, std::uint64_t mailbox);
    Invitation(const Invitation&) = delete;

    [[nodiscard]] const std::string& token() const { return wake_.token(); }
    /// Has it listen at an Outpost, whose name it returns.
    std::filesystem::path listen_beside(pid_t thread, AttachSocket::Admit admit);
    /// Throws if the process may not make the calls that attaching takes.
    void send(const Layout& layout, AddressRange gates, const std::filesystem::path& socket);
    /// Throws, with the cause, if it has failed.
    [[nodiscard]] Progress progress() const;
    [[nodiscard]] bool is_inherited_by(const ModuleMemory& child) const {
        return wake_.is_inherited_by(child);
    }
    /// True once, for its token.
    bool admit(std::string_view token);
    [[nodiscard]] bool is_admitted() const { return admitted_; }

private:
    bool listen();
    /// Returns whether to go on.
    bool serve_outpost();

    Wake wake_;
    Invitations& all_;
    pid_t pid_;
    int table_protection_ = 0;
    std::shared_ptr<Knocks::Listener> listener_;
    std::optional<AttachSocket> outpost_;
    std::optional<Time> answered_; ///< when its knock was
    std::string refusal_;
    bool admitted_ = false;
};

} // namespace halo
