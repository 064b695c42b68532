#include "build/pressure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>

namespace halo {
namespace {

constexpr double bearable_cpu = 0.5;
constexpr double least_share = 0.25;
constexpr double bearable_memory = 0.05;
constexpr std::uint64_t least_memory = std::uint64_t{128} << 20;

std::optional<double> number_after(const std::filesystem::path& file, std::string_view label) {
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);)
        if (line.starts_with(label))
            return std::strtod(line.c_str() + label.size(), nullptr);
    return std::nullopt;
}

} // namespace

Pressure Pressure::read(const std::filesystem::path& proc) {
    Pressure pressure{.cpu = number_after(proc / "pressure/cpu", "some avg10=").value_or(0) / 100,
                      .memory = number_after(proc / "pressure/memory", "some avg10=").value_or(0) / 100};
    if (const auto kilobytes = number_after(proc / "meminfo", "MemAvailable:"))
        pressure.available_memory = static_cast<std::uint64_t>(*kilobytes) << 10;
    return pressure;
}

double Pressure::budget_share() const {
    return std::lerp(1, least_share, std::clamp((cpu - bearable_cpu) / (1 - bearable_cpu), 0.0, 1.0));
}

bool Pressure::lacks_memory() const {
    return memory > bearable_memory || available_memory < least_memory;
}

std::string Pressure::describe() const {
    if (lacks_memory())
        return "the machine is short of memory, so nothing is compiled";
    if (budget_share() < 1)
        return fmt::format("tasks wait for a CPU {:.0f}% of the time, so only {:.0f}% of the budget is used",
                           100 * cpu, 100 * budget_share());
    return "";
}

} // namespace halo
