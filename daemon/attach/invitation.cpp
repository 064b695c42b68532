#include "attach/invitation.hpp"

#include "attach/outpost.hpp"
#include "base/error.hpp"

namespace halo {

Invitation::Invitation(const ModuleMemory& memory, Invitations& all, pid_t pid, pid_t own_pid,
                       std::uint64_t mailbox)
    : wake_(memory, mailbox, own_pid), all_(all), pid_(pid) {}

std::filesystem::path Invitation::listen_beside(pid_t thread, AttachSocket::Admit admit) {
    Outpost outpost = Outpost::beside(thread);
    outpost_.emplace(std::move(admit), std::move(outpost.listener));
    return outpost.name;
}

void Invitation::send(const Layout& layout, AddressRange gates, const std::filesystem::path& socket) {
    table_protection_ = layout.table_protection;
    // Only the check during the knock counts. This one spares the process a knock that is bound to fail.
    all_.permit(pid_, table_protection_);
    wake_.request(layout, gates, socket);
    listener_ = all_.knocks().add([this] { return listen(); });
}

bool Invitation::serve_outpost() {
    const Time now = Clock::now();
    if (outpost_)
        outpost_->step(now);
    if (admitted_ || now > *answered_ + std::chrono::nanoseconds(abi::patience_ns))
        outpost_.reset();
    return outpost_.has_value();
}

bool Invitation::listen() try {
    if (answered_)
        return serve_outpost();
    const abi::Attachment state = wake_.progress();
    if (state == abi::Attachment::Knocking) {
        abi::Permit permit = abi::Permit::Refused;
        try {
            permit = all_.permit(pid_, table_protection_);
        } catch (const Error& error) {
            refusal_ = error.what();
        }
        wake_.permit(permit);
        answered_ = Clock::now();
        if (outpost_)
            all_.knocks().hurry();
        return outpost_.has_value();
    }
    return state == abi::Attachment::Requested;
} catch (const Error&) {
    return false;
}

Invitation::Progress Invitation::progress() const {
    const abi::Attachment state = wake_.progress();
    if (!refusal_.empty())
        throw Error("{}", refusal_);
    if (state == abi::Attachment::Requested)
        return Progress::Standing;
    if (state == abi::Attachment::Knocking || state == abi::Attachment::Working)
        return Progress::Underway;
    // On a busy machine halod can be late, and the next request will do.
    if (state == abi::Attachment::Missed)
        throw OutOfReach();
    if (state != abi::Attachment::Attached || !admitted_)
        throw Error("{}", wake_.failure());
    return Progress::Attached;
}

bool Invitation::admit(std::string_view token) {
    return token == wake_.token() && !std::exchange(admitted_, true);
}

} // namespace halo
