#include "store/line_profiles.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <sstream>

namespace halo {
namespace {

// Each lies among its section's code. Its first line is a comment with the digests of its file's name and of
// that file's content.
constexpr char stored_name[] = "lines";

} // namespace

void keep_line_profile(Store& store, const SectionKey& key, const std::filesystem::path& path,
                       std::string_view content, std::string_view text) {
    if (text.ends_with('\n') &&
        std::ranges::all_of(text, [](char each) { return each == '\n' || (each >= ' ' && each <= '~'); }))
        store.save_code(key, stored_name,
                        fmt::format("# {} {}\n{}", digest(path.filename().native()), content, text));
}

std::string pooled_line_profile(Store& store, const std::string& exe) {
    std::map<std::string, std::string> latest_builds;
    std::string pooled;
    for (const SectionKey& key : store.holders_of(exe, stored_name)) {
        const std::string text = store.code(key, stored_name).value_or("");
        const std::size_t body = text.find('\n') + 1;
        std::string mark;
        std::string file;
        std::string build;
        std::istringstream(text.substr(0, body)) >> mark >> file >> build;
        if (latest_builds.try_emplace(file, build).first->second == build)
            pooled += text.substr(body);
    }
    if (!pooled.empty())
        return pooled;
    if (store.knows_path(exe))
        throw Error("there is no profile of {} by lines; build it with -g, and wait until `haloctl status` "
                    "no longer says that it is being profiled or compiled",
                    exe);
    throw Error("nothing is stored about {}; have Halo tune it first", exe);
}

} // namespace halo
