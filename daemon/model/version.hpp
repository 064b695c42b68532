#pragma once

#include "model/image.hpp"

namespace halo {

/// Some code for a section, by its name.
struct Version {
    std::string name;             ///< empty for the original code
    const Image* image = nullptr; ///< null for the original code

    [[nodiscard]] bool shares_loops() const { return image && image->shares_loops; }
};

} // namespace halo
