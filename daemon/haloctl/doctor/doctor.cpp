#include "haloctl/doctor/doctor.hpp"

#include "haloctl/text/json.hpp"
#include "haloctl/text/table.hpp"

#include <algorithm>

namespace halo {
namespace {

// In the order of the levels.
constexpr const char* names[] = {"ok", "warning", "lacking"};
constexpr std::string_view styles[] = {"", style::yellow, style::red};

} // namespace

Diagnosis lack_from(std::string check, std::string_view message, std::string_view default_remedy) {
    const std::size_t split = message.rfind("; ");
    return {std::move(check), Diagnosis::Level::Lacking, std::string(message.substr(0, split)),
            std::string(split == message.npos ? default_remedy : message.substr(split + 2))};
}

bool lacks_something(const Diagnoses& findings) {
    return std::ranges::count(findings, Diagnosis::Level::Lacking, &Diagnosis::level) != 0;
}

std::string findings_text(const Diagnoses& findings, bool colour) {
    std::vector<Row> rows;
    for (const auto& [check, level, detail, remedy] : findings) {
        rows.push_back({{names[static_cast<int>(level)], check, detail}, styles[static_cast<int>(level)]});
        if (!remedy.empty())
            rows.back().notes.push_back(remedy);
    }
    return table(rows, "<<", {colour});
}

std::string findings_json(const Diagnoses& findings) {
    nlohmann::json list = nlohmann::json::array();
    for (const auto& [check, level, detail, remedy] : findings)
        list.push_back({{"check", check},
                        {"state", names[static_cast<int>(level)]},
                        {"detail", detail},
                        {"remedy", remedy.empty() ? nlohmann::json() : nlohmann::json(remedy)}});
    return json_line({{"version", 1}, {"ok", !lacks_something(findings)}, {"findings", list}});
}

} // namespace halo
