#include "base/log.hpp"

#include "base/clock.hpp"
#include "base/passwords.hpp"
#include "base/text.hpp"

#include <cerrno>
#include <cstdio>

namespace halo::log {
namespace {

Level threshold = Level::Info;
const Time started = Clock::now();

void to_standard_error(Level /*level*/, const std::string& message, const Fields& /*fields*/) {
    const std::string stamp =
        threshold == Level::Debug ? fmt::format("[{:7.3f}] ", (Time(Clock::now()) - started).count()) : "";
    std::fputs(fmt::format("{}{}: {}\n", stamp, program_invocation_short_name, message).c_str(), stderr);
}

Sink current_sink = to_standard_error;

} // namespace

void set_level(Level most_verbose) {
    threshold = most_verbose;
}

void set_sink(Sink sink) {
    current_sink = sink;
}

void write(Level level, std::string_view message, Fields fields) {
    if (level > threshold)
        return;
    for (auto& [name, value] : fields)
        value = printable(value);
    current_sink(level, printable(without_passwords(message)), fields);
}

} // namespace halo::log
