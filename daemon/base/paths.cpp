#include "base/paths.hpp"

#include "shim/abi/installation.hpp"

namespace halo {

std::filesystem::path installed_part(std::string_view name) {
    const auto directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return (directory.filename() == "bin" ? directory.parent_path() / abi::parts_directory : directory) /
           name;
}

} // namespace halo
