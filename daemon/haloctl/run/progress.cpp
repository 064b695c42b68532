#include "haloctl/run/progress.hpp"

#include "base/error.hpp"
#include "base/log.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace halo {
namespace {

constexpr Seconds line_interval = 5s;
constexpr int bar_width = 20;

void say(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stderr);
}

} // namespace

Progress::Progress(bool has_bar) {
    if (!has_bar)
        return;
    int ends[2];
    check(pipe2(ends, O_CLOEXEC | O_NONBLOCK), "create a pipe");
    log_reader_ = Descriptor(ends[0]);
    log_writer_ = Descriptor(ends[1]);
}

int Progress::log_descriptor() const {
    return log_writer_ ? log_writer_.get() : STDERR_FILENO;
}

void Progress::show(double share, const std::string& text, Time now) {
    share_ = std::max(share_, share);
    if (!log_reader_) {
        if (now >= next_line_) {
            next_line_ = now + line_interval;
            log::info("{:.0f}%: {}", 100 * share_, text);
        }
        return;
    }
    clear();
    is_drawn_ = true;
    // A line that wrapped could not be drawn over.
    winsize size{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    say(fmt::format("[{:-<{}}] {:3.0f}% {}", std::string(static_cast<int>(share_ * bar_width), '#'),
                    bar_width, 100 * share_, text)
            .substr(0, size.ws_col - 1));
}

void Progress::clear() {
    if (!log_reader_)
        return;
    if (std::exchange(is_drawn_, false))
        say("\r\x1b[K");
    std::array<char, 4096> buffer;
    for (ssize_t size = 0; (size = read(log_reader_.get(), buffer.data(), buffer.size())) > 0;)
        say({buffer.data(), static_cast<std::size_t>(size)});
}

} // namespace halo
