#include "haloctl/doctor/check.hpp"

#include "base/text.hpp"
#include "haloctl/text/json.hpp"
#include "model/configuration_text.hpp"
#include "policy/config.hpp"

#include <fmt/core.h>

namespace halo {

CheckedFile check_file(const std::filesystem::path& path) try {
    const Source source = source_of(path);
    return {.path = path, .settings = describe(read_settings(path, source), source)};
} catch (const std::runtime_error& error) {
    return {.path = path, .error = error.what()};
}

std::string checked_text(const CheckedFile& file) {
    std::string text = printable(file.path.native()) + ": ok\n";
    for (const auto& [key, value] : file.settings)
        text += fmt::format("  {} = {}\n", key, printable(value));
    return text;
}

std::string checked_json(const std::vector<CheckedFile>& files) {
    using Json = nlohmann::json;
    Json list = Json::array();
    bool ok = true;
    for (const auto& [path, error, settings] : files) {
        ok &= error.empty();
        list.push_back({{"path", path.native()},
                        {"error", error.empty() ? Json() : Json(error)},
                        {"settings", Json::object_t(settings.begin(), settings.end())}});
    }
    return json_line({{"version", 1}, {"ok", ok}, {"files", list}});
}

} // namespace halo
