#include "haloctl/text/output.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace halo {

bool is_smart_terminal(int fd) {
    const char* const terminal = std::getenv("TERM");
    return isatty(fd) && terminal && std::strcmp(terminal, "dumb") != 0;
}

bool wants_colour() {
    return is_smart_terminal(STDOUT_FILENO) && !std::getenv("NO_COLOR");
}

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        throw Error("cannot write the output: {}", std::strerror(errno));
}

} // namespace halo
