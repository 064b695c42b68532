#include "store/rulings.hpp"

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "store/encoding.hpp"

namespace halo {

Rulings::Rulings(const std::filesystem::path& state_directory) : path_(state_directory / "rulings") {
    try {
        if (std::filesystem::exists(path_))
            rulings_ = decode_rulings(read_file(path_));
    } catch (const std::runtime_error& error) {
        throw Error("{}; restore {}, or move it away and pin and ban again", error.what(), path_.string());
    }
}

Ruling Rulings::of(const std::string& subject) const {
    Ruling all;
    for (const RulingMap& rulings : rulings_) {
        if (const auto found = rulings.empty() ? rulings.end() : rulings.find(digest(subject));
            found != rulings.end()) {
            all.pinned = all.pinned ? all.pinned : found->second.pinned;
            all.banned.insert(found->second.banned.begin(), found->second.banned.end());
        }
    }
    if (all.pinned && all.banned.contains(*all.pinned))
        all.pinned.reset();
    return all;
}

void Rulings::decree(const std::string& subject, const Decree& decree, bool for_fleet) {
    std::array<RulingMap, 2> changed = rulings_;
    RulingMap& rulings = changed[for_fleet ? Fleet : Host];
    rulings[digest(subject)].apply(decree);
    std::erase_if(rulings, [](const auto& each) { return each.second == Ruling(); });
    replace_file(path_, encode_rulings(changed));
    rulings_ = std::move(changed);
}

void Rulings::hear(RulingMap of_fleet) try {
    if (of_fleet == rulings_[Fleet])
        return;
    rulings_[Fleet] = std::move(of_fleet);
    replace_file(path_, encode_rulings(rulings_));
} catch (const Error& error) {
    log::warning("the fleet's pins and bans will not outlast a restart: {}", error.what());
}

} // namespace halo
