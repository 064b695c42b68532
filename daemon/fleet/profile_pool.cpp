#include "fleet/profile_pool.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "elf/file_content.hpp"
#include "fleet/host_id.hpp"
#include "fleet/seals.hpp"

#include <set>

namespace halo::fleet {
namespace {

constexpr Seconds round_interval = 24h;
constexpr Seconds life = 30 * round_interval;
constexpr Seconds rest = 1min;
/// What nobody has asked for within this time would be stale when somebody does.
constexpr Seconds fetch_life = 5s;
constexpr std::size_t most_fetches = 4;
constexpr std::size_t largest_profile = std::size_t{8} << 20;
/// No further profile is fetched after this much text or time.
constexpr std::size_t enough_text = std::size_t{12} << 20;
constexpr Seconds enough_time = 20s;

std::string shelf_of(const std::string& build) {
    return digest("profiles " + build);
}

std::set<std::string> build_at(const std::string& path) try {
    const Descriptor file = Descriptor::open_regular(path);
    return {FileContent(file).digest(file)};
} catch (const Error&) {
    return {};
}

} // namespace

std::string ProfilePool::label_of(const SectionKey& key) const {
    return digest(fmt::format("{} {} {}", host_id(state_directory_), key.program, key.root));
}

void ProfilePool::send_next() {
    std::optional<LineProfile> profile;
    while (!unsent_.empty() && !(profile = own_.at(unsent_.front())))
        unsent_.pop_front();
    if (!profile)
        return;
    sending_ = courier_.send([label = label_of(profile->key), profile = std::move(*profile)](Line& line) {
        const std::string sealed = seal(profile.text, profile.build);
        const Parcel parcel{shelf_of(profile.build), label, digest(sealed)};
        if (profile.text.size() > largest_profile || line.renew(parcel, life))
            return;
        line.run(Errand::Drop, {parcel.shelf, parcel.label});
        line.keep(parcel, Descriptor::in_memory("halo-profile", sealed), life);
    });
}

void ProfilePool::step(Time now) try {
    std::erase_if(fetches_, [&](const auto& each) { return now > each.second.asked + fetch_life; });
    if (is_back(sending_)) {
        std::exchange(sending_, {}).get();
        unsent_.pop_front();
    }
    if (sending_.valid())
        return;
    std::ranges::move(own_.take_fresh(), std::back_inserter(unsent_));
    if (const std::string url = is_shared() ? courier_.settings().url : ""; url.empty()) {
        url_.clear();
        unsent_.clear();
    } else if (std::exchange(url_, url) != url || now >= next_round_) {
        const std::vector<SectionKey> all = own_.keys();
        unsent_.assign(all.begin(), all.end());
        next_round_ = now + round_interval;
    }
    if (now >= resting_until_)
        send_next();
} catch (const Error& error) {
    log::debug("fleet: a profile has to wait: {}", error.what());
    resting_until_ = now + rest;
}

std::future<ProfilePool::Fetched> ProfilePool::fetch(const std::string& exe) {
    std::set<std::string> builds;
    std::set<std::string> labels;
    for (const LineProfile& profile : own_.latest(exe)) {
        builds.insert(profile.build);
        labels.insert(label_of(profile.key));
    }
    return courier_.send([exe, builds, labels](Line& line) mutable {
        const Time deadline = Clock::now() + enough_time;
        if (builds.empty())
            builds = build_at(exe);
        Fetched fetched;
        for (std::size_t room = 0; const std::string& build : builds) {
            room += enough_text / builds.size();
            for (const Parcel& parcel : line.list(shelf_of(build))) {
                if (fetched.text.size() >= room || Clock::now() > deadline ||
                    !labels.insert(parcel.label).second)
                    continue;
                const std::optional<std::string> text =
                    unseal(line.fetch(parcel, largest_profile).value_or(""), build, largest_profile);
                if (text && is_line_profile(*text)) {
                    fetched.text += *text;
                    ++fetched.profiles;
                }
            }
        }
        return fetched;
    });
}

std::string ProfilePool::pooled(const std::string& exe, Time now) {
    if (!is_shared())
        return own_.joined(exe);
    if (!fetches_.contains(exe) && fetches_.size() < most_fetches)
        fetches_[exe] = {fetch(exe)};
    const auto found = fetches_.find(exe);
    if (found == fetches_.end())
        return "";
    found->second.asked = now;
    if (!is_back(found->second.outcome))
        return "";

    Fetched others;
    const std::size_t own = own_.latest(exe).size();
    try {
        others = fetches_.extract(found).mapped().outcome.get();
    } catch (const Error& error) {
        if (own == 0)
            throw Error("this host has no profile of {}, and the fleet cannot be used: {}", exe,
                        error.what());
        return fmt::format("# the profiles of other hosts are missing: {}\n{}", printable(error.what()),
                           own_.joined(exe));
    }
    return fmt::format("# pooled {} profile(s) of this host and {} of other hosts\n{}{}", own,
                       others.profiles, own == 0 && others.profiles != 0 ? "" : own_.joined(exe),
                       others.text);
}

} // namespace halo::fleet
