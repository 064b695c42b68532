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

bool is_line_profile(std::string_view text) {
    return text.ends_with('\n') &&
           std::ranges::all_of(text, [](char each) { return each == '\n' || (each >= ' ' && each <= '~'); });
}

void LineProfiles::keep(const SectionKey& key, const std::filesystem::path& path, std::string_view content,
                        std::string_view text) {
    if (!is_line_profile(text))
        return;
    store_.save_code(key, stored_name,
                     fmt::format("# {} {}\n{}", digest(path.filename().native()), content, text));
    fresh_.push_back(key);
}

std::optional<LineProfile> LineProfiles::at(const SectionKey& key) {
    const std::optional<std::string> text = store_.code(key, stored_name);
    if (!text)
        return std::nullopt;
    const std::size_t body = text->find('\n') + 1;
    LineProfile profile{.key = key, .text = text->substr(body)};
    std::string mark;
    std::istringstream(text->substr(0, body)) >> mark >> profile.file >> profile.build;
    return profile;
}

std::vector<SectionKey> LineProfiles::keys() {
    std::vector<SectionKey> all;
    for (const std::string& exe : store_.paths())
        std::ranges::move(store_.holders_of(exe, stored_name), std::back_inserter(all));
    return all;
}

std::vector<LineProfile> LineProfiles::latest(const std::string& exe) {
    std::map<std::string, std::string> latest_builds;
    std::vector<LineProfile> profiles;
    for (const SectionKey& key : store_.holders_of(exe, stored_name))
        if (std::optional<LineProfile> profile = at(key);
            profile &&
            latest_builds.try_emplace(profile->file, profile->build).first->second == profile->build)
            profiles.push_back(std::move(*profile));
    return profiles;
}

std::string LineProfiles::joined(const std::string& exe) {
    std::string text;
    for (const LineProfile& profile : latest(exe))
        text += profile.text;
    if (!text.empty())
        return text;
    if (store_.knows_path(exe))
        throw Error("there is no profile of {} by lines; build it with -g, and wait until `haloctl status` "
                    "no longer says that it is being profiled or compiled",
                    exe);
    throw Error("nothing is stored about {}; have Halo tune it first", exe);
}

} // namespace halo
