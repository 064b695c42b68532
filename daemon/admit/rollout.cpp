#include "admit/rollout.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/kernel_facts.hpp"

#include <sys/utsname.h>

#include <cmath>

namespace halo {

double lot_of(std::string_view name) {
    return std::ldexp(std::stoul(digest(name).substr(0, 8), nullptr, 16), -32);
}

std::string why_held_out(pid_t pid, const TuneSettings& settings) {
    utsname system{};
    check(uname(&system), "name the host");
    if (settings.host_share < 1 && lot_of(system.nodename) >= settings.host_share)
        return fmt::format("this host is held out, since its policy has host_share = \"{:g}%\"",
                           100 * settings.host_share);
    if (settings.process_share < 1 &&
        lot_of(fmt::format("{} {:.2f}", pid, times_of(pid).started.count())) >= settings.process_share)
        return fmt::format("it is held out, since its policy has process_share = \"{:g}%\"",
                           100 * settings.process_share);
    return "";
}

} // namespace halo
