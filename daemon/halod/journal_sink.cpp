#include "halod/journal_sink.hpp"

#include "base/log.hpp"

#include <sys/stat.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>
#include <unistd.h>

namespace halo {
namespace {

void to_journal(log::Level level, const std::string& message, const log::Fields& fields) {
    std::vector<std::string> lines{"MESSAGE=" + message, fmt::format("PRIORITY={}", static_cast<int>(level))};
    for (const auto& [name, value] : fields)
        lines.push_back(fmt::format("{}={}", name, value));
    std::vector<iovec> parts;
    parts.reserve(lines.size());
    for (std::string& line : lines)
        parts.push_back({line.data(), line.size()});
    sd_journal_sendv(parts.data(), static_cast<int>(parts.size()));
}

} // namespace

void prefer_journal() {
    // The variable alone may have been inherited from a service that then redirected the stream.
    const char* const stream = std::getenv("JOURNAL_STREAM");
    if (struct stat status{}; stream && fstat(STDERR_FILENO, &status) == 0 &&
                              stream == fmt::format("{}:{}", status.st_dev, status.st_ino))
        log::set_sink(to_journal);
}

} // namespace halo
