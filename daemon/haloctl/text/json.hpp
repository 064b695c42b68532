#pragma once

#include <nlohmann/json.hpp>

namespace halo {

/// One line of ASCII, whatever bytes the strings hold.
inline std::string json_line(const nlohmann::json& json) {
    return json.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + '\n';
}

} // namespace halo
