#include "policy/links.hpp"

#include <sys/stat.h>

#include <deque>

namespace halo {
namespace {

namespace fs = std::filesystem;

/// As the kernel has it.
constexpr int most_links = 40;

std::string as_glob(const std::string& path) {
    std::string glob;
    for (const char c : path)
        glob += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string(1, c);
    return glob;
}

} // namespace

// std::filesystem::weakly_canonical() knows no other root, and does not tell whose links it has followed.
ResolvedGlob resolve_links(const std::string& glob, const fs::path& root) {
    if (!glob.starts_with('/'))
        return {glob};
    const std::size_t wildcard = glob.find_first_of("*?[");
    const std::size_t end = wildcard == glob.npos ? glob.size() : glob.rfind('/', wildcard);
    const fs::path literal = glob.substr(0, end);

    ResolvedGlob resolved;
    fs::path reached = "/";
    std::deque<fs::path> ahead(literal.begin(), literal.end());
    for (int links = 0; !ahead.empty();) {
        const fs::path part = std::move(ahead.front());
        ahead.pop_front();
        if (part.empty() || part == ".")
            continue;
        reached = part == ".." ? reached.parent_path() : reached / part;
        const fs::path file = root / reached.relative_path();
        std::error_code failure;
        struct stat status{};
        if (reached == "/" || lstat(file.c_str(), &status) < 0 || !S_ISLNK(status.st_mode))
            continue;
        const fs::path target = fs::read_symlink(file, failure);
        if (failure || ++links > most_links)
            return {glob};
        ahead.insert(ahead.begin(), target.begin(), target.end());
        reached = reached.parent_path();
        if (status.st_uid != 0)
            resolved.owners.insert(status.st_uid);
    }
    resolved.glob = (reached == "/" ? "" : as_glob(reached)) + glob.substr(end);
    return resolved;
}

} // namespace halo
