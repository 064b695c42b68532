#include "elf/companion.hpp"

#include "base/bytes.hpp"
#include "base/digest.hpp"
#include "shim/abi/file.hpp"

#include <set>
#include <sstream>

namespace halo {

namespace fs = std::filesystem;

CompanionLink CompanionLink::parse(std::string_view text) {
    constexpr std::uint64_t max_address = std::uint64_t{1} << 32;
    std::istringstream words{std::string(text)};
    unsigned version = 0;
    if (words >> version && version > abi::link_version)
        throw too_new();
    CompanionLink link;
    words >> link.digest;
    for (AddressRange* range : {&link.containers, &link.records}) {
        std::uint64_t size = 0;
        if (!(words >> range->start >> size) || range->start > max_address || size > max_address)
            throw damaged("its link to its IR cannot be read");
        range->end = range->start + size;
    }
    if (!is_digest(link.digest) || link.containers.end > link.records.start)
        throw damaged("its link to its IR cannot be read");
    return link;
}

void Companion::look_near(fs::path root, fs::path path) {
    root_ = std::move(root);
    path_ = std::move(path);
}

/// These follow GDB's places for a file of debug information.
std::vector<fs::path> Companion::places() const {
    const fs::path debug = "/usr/lib/debug";
    const std::string name = path_.filename().string() + ".halo";
    return {debug / ".halo" / (link_.digest + ".halo"), path_.parent_path() / name,
            path_.parent_path() / ".debug" / name, debug / path_.parent_path().relative_path() / name};
}

const Descriptor& Companion::file() {
    if (file_)
        return file_;
    std::string other_build;
    for (const fs::path& root : std::set<fs::path>{root_, "/"}) {
        for (const fs::path& place : places()) {
            try {
                Descriptor file = Descriptor::open_regular(root, place);
                FileContent content(file);
                if (file.size() == link_.range().size() && content.digest(file) == link_.digest) {
                    content_ = std::move(content);
                    return file_ = std::move(file);
                }
                other_build = place;
            } catch (const Error&) {
                continue; // Most places hold nothing.
            }
        }
    }
    throw CompanionMissing(
        "its IR was split off, and {}; put the file that halo-split wrote for it at {} or {}",
        other_build.empty() ? "is not installed" : other_build + " is damaged or from another build",
        places()[1].string(), places()[0].string());
}

} // namespace halo
