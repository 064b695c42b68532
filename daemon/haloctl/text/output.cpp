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

void replace_file(const std::filesystem::path& path, std::string_view text) {
    // Renaming would replace the like of /dev/null itself.
    if (struct stat old{}; lstat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode))
        throw Error("{} is not a regular file; leave out -o to write to standard output", path.string());
    const std::string action = "write " + path.string();
    std::string temporary = path.string() + ".XXXXXX";
    const Descriptor file(check(mkostemp(temporary.data(), O_CLOEXEC), action));
    try {
        const mode_t mask = umask(0);
        umask(mask);
        check(fchmod(file.get(), 0666 & ~mask), action);
        file.write_all(text);
        check(rename(temporary.c_str(), path.c_str()), action);
    } catch (const Error&) {
        unlink(temporary.c_str());
        throw;
    }
}

} // namespace halo
