#include "haloctl/text/words.hpp"

#include <fmt/format.h>

#include <pwd.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <sstream>

namespace halo {

// A look-up may go over the network.
std::string placed(const std::string& exe, const std::optional<std::string>& container_image) {
    return container_image ? fmt::format("{} in {}", exe, *container_image) : exe;
}

const std::string& user_name(uid_t uid) {
    static std::map<uid_t, std::string> names;
    const auto [entry, is_new] = names.try_emplace(uid);
    if (is_new) {
        const passwd* const account = getpwuid(uid);
        entry->second = account ? account->pw_name : std::to_string(uid);
    }
    return entry->second;
}

std::string file_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

std::string local_time(double since_epoch, std::string_view format) {
    const auto time = static_cast<std::time_t>(since_epoch);
    std::tm parts{};
    localtime_r(&time, &parts);
    return (std::ostringstream() << std::put_time(&parts, std::string(format).c_str())).str();
}

std::string date(std::time_t time) {
    return local_time(static_cast<double>(time), "%a %F %T %Z");
}

std::string span(std::int64_t seconds) {
    const std::int64_t minutes = seconds / 60;
    const std::int64_t hours = minutes / 60;
    return hours >= 24    ? fmt::format("{}d {}h", hours / 24, hours % 24)
           : hours >= 1   ? fmt::format("{}h {}min", hours, minutes % 60)
           : minutes >= 1 ? fmt::format("{}min {}s", minutes, seconds % 60)
                          : fmt::format("{}s", std::max<std::int64_t>(seconds, 0));
}

std::string byte_size(std::uint64_t bytes) {
    const double mebibytes = static_cast<double>(bytes) / (1 << 20);
    return mebibytes < 1024 ? fmt::format("{:.1f}M", mebibytes) : fmt::format("{:.1f}G", mebibytes / 1024);
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string shortened(const std::string& name, std::size_t most) {
    if (name.size() <= most)
        return name;
    while (most > 0 && (name[most] & 0xC0) == 0x80) // inside a character of UTF-8
        --most;
    return name.substr(0, most) + "...";
}

std::string gain_text(const ProgramGain& gain) {
    if (gain.low && gain.high)
        return fmt::format("{:.2f}x ({:.2f} to {:.2f})", gain.speedup, *gain.low, *gain.high);
    return gain.speedup == 1 ? "no gain" : fmt::format("{:.2f}x (not yet checked)", gain.speedup);
}

std::string outlook_text(const ProgramGain& gain) {
    constexpr double longest = 1e8;
    std::string text = gain.activity;
    if (gain.payback_seconds)
        text += (text.empty() ? "" : "; ") +
                (*gain.payback_seconds == 0
                     ? "has earned back its cost"
                     : "likely to earn back its cost in " +
                           span(std::lround(std::ceil(std::min(*gain.payback_seconds, longest)))));
    return text;
}

std::string ledger(const Status& status) {
    return fmt::format("{:+.1f} s net ({:.1f} s saved, {:.1f} s spent, {:.1f} s lost in trials)",
                       status.saved_seconds - status.cpu_seconds - status.lost_seconds, status.saved_seconds,
                       status.cpu_seconds, status.lost_seconds);
}

std::string fleet_text(const FleetStatus& fleet) {
    std::string text = fleet.server.empty() ? "configured" : fleet.server;
    if (fleet.trouble)
        text += ": " + *fleet.trouble;
    if (fleet.trouble || fleet.queued != 0)
        text += fmt::format("; {} queued", counted(fleet.queued, "result"));
    if (fleet.dropped != 0)
        text += fmt::format("; {} dropped from the full queue", fleet.dropped);
    if (fleet.jobs_sent != 0)
        text += fmt::format("; {} compiled elsewhere", counted(fleet.jobs_sent, "job"));
    if (fleet.key)
        text += fmt::format("; {} compiled for others", counted(fleet.jobs_served, "job"));
    if (fleet.job_trouble && !fleet.trouble)
        text += "; " + *fleet.job_trouble;
    return text;
}

std::string trial_text(const TrialStatus& trial) {
    return fmt::format("{}: {} {}", trial.purpose,
                       trial.pairs == 0
                           ? "waiting to time"
                           : fmt::format("{:.2f}x after {} for", trial.ratio, counted(trial.pairs, "pair")),
                       trial.challenger);
}

} // namespace halo
