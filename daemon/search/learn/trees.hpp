#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace halo {

/// Decision trees, fitted by XGBoost on the calling thread.
class Trees {
public:
    static constexpr float missing = std::numeric_limits<float>::quiet_NaN();

    struct Examples {
        std::vector<float> cells; ///< row by row
        std::vector<float> labels;
        std::vector<float> weights; ///< may be empty
    };
    using Parameter = std::pair<const char*, const char*>;

    Trees(const Examples& examples, int rounds, std::span<const Parameter> parameters);

    /// One answer for each row.
    [[nodiscard]] std::vector<float> predict(const std::vector<float>& cells) const;

private:
    using Handle = std::unique_ptr<void, int (*)(void*)>;

    [[nodiscard]] Handle matrix_of(const std::vector<float>& cells) const;

    std::size_t columns_;
    Handle booster_;
};

} // namespace halo
