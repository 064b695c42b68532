#include "base/log.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"

#include <cerrno>
#include <cstdio>

namespace halo::log {
namespace {

Level threshold = Level::Info;
const Time started = Clock::now();

} // namespace

void set_level(Level most_verbose) {
    threshold = most_verbose;
}

void write(Level level, std::string_view message) {
    if (level > threshold)
        return;
    const std::string stamp =
        threshold == Level::Debug ? fmt::format("[{:7.3f}] ", (Time(Clock::now()) - started).count()) : "";
    std::fputs(fmt::format("{}{}: {}\n", stamp, program_invocation_short_name, printable(message)).c_str(),
               stderr);
}

} // namespace halo::log
