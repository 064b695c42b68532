#include "fleet/line.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "fleet/messages.hpp"

#include <poll.h>
#include <unistd.h>

namespace halo::fleet {
namespace {

constexpr int glance_in_milliseconds = 50;

std::string interval(Seconds life) {
    return fmt::format("{:.0f} s", life.count());
}

} // namespace

void Line::configure(const FleetSettings& settings) {
    if (std::exchange(settings_, settings).url != settings.url)
        hang_up();
}

void Line::hang_up() {
    // A child's time passes to the kernel's account of those that have ended.
    if (link_ && link_->is_child())
        cpu_seconds_ -= link_->cpu_time().count();
    link_.reset();
}

std::string Line::exchange(const std::string& packet) {
    if (settings_.url.empty())
        throw Error("this host is in no fleet");
    Link& link = link_ ? *link_ : link_.emplace(relay_);
    const Seconds earlier = link.cpu_time();
    link.send(packet);
    for (const Time deadline = Clock::now() + patience_for(settings_); !stop_ && Clock::now() < deadline;) {
        pollfd wanted{.fd = link.descriptor(), .events = POLLIN};
        poll(&wanted, 1, glance_in_milliseconds);
        if (std::optional<std::string> answer = link.receive()) {
            cpu_seconds_ += (link.cpu_time() - earlier).count();
            return std::move(*answer);
        }
    }
    throw Error("no answer within {:g} s; check the server and the network", patience_for(settings_).count());
}

Words Line::run(Errand errand, Words words) try {
    words.insert(words.begin(), {settings_.url, {static_cast<char>(errand)}});
    const std::string answer = exchange(pack(words));
    if (!is_packed(answer))
        throw Error("{}", decode_reply(answer).trouble);
    return unpack(answer);
} catch (const Error&) {
    hang_up();
    throw;
}

bool Line::renew(const Parcel& parcel, Seconds life) {
    return !run(Errand::Renew, {parcel.shelf, parcel.label, parcel.digest, interval(life)}).empty();
}

void Line::keep(const Parcel& parcel, const Descriptor& content, Seconds life) {
    if (renew(parcel, life))
        return;
    const std::size_t parts = content.size() / part_size + 1;
    for (std::size_t part = 0; part < parts; ++part) {
        std::string bytes(part_size, '\0');
        bytes.resize(
            check(pread(content.get(), bytes.data(), part_size, part * part_size), "read a file to send"));
        run(Errand::PutPart, {parcel.shelf, parcel.label, parcel.digest, interval(life), std::to_string(part),
                              std::to_string(parts), std::move(bytes)});
    }
}

std::vector<Parcel> Line::list(const std::string& shelf) {
    const Words words = run(Errand::List, {shelf});
    std::vector<Parcel> parcels;
    for (std::size_t at = 0; at + 1 < words.size(); at += 2)
        parcels.push_back({shelf, words[at], words[at + 1]});
    return parcels;
}

bool Line::read(const Parcel& parcel, std::size_t limit, const std::function<void(std::string_view)>& take) {
    for (std::size_t part = 0; part * part_size <= limit; ++part) {
        const Words words =
            run(Errand::GetPart, {parcel.shelf, parcel.label, parcel.digest, std::to_string(part)});
        if (words.size() != 2)
            return false;
        take(words[1]);
        if (words[0] == std::to_string(part + 1))
            return true;
    }
    return false;
}

std::optional<std::string> Line::fetch(const Parcel& parcel, std::size_t limit) {
    std::string content;
    if (read(parcel, limit, [&](std::string_view part) { content += part; }) &&
        digest(content) == parcel.digest)
        return content;
    return std::nullopt;
}

} // namespace halo::fleet
