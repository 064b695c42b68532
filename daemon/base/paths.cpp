#include "base/paths.hpp"

namespace halo {

std::filesystem::path installed_part(std::string_view name) {
    const auto directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return (directory.filename() == "bin" ? directory.parent_path() / "lib/halo" : directory) / name;
}

} // namespace halo
