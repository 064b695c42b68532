#pragma once

#include "base/kernel_facts.hpp"

#include <vector>

namespace halo {

/// The process that a container runtime leaves above a container: conmon for Podman and CRI-O, and
/// containerd's shim for Docker and for Kubernetes on containerd. It lies outside the container, as do its
/// files, so the container can forge neither.
class Supervisor {
public:
    /// Nothing if the process is none. `cgroup` is that of the process below it.
    static std::optional<Supervisor> at(const std::filesystem::path& directory, const KernelFacts& facts,
                                        const std::string& cgroup);

    /// Names the container alone, and takes no file to find.
    [[nodiscard]] Container bare() const;
    /// With its name and its image. Throws if the runtime's files cannot be read.
    [[nodiscard]] Container described() const;

private:
    struct Names {
        std::string container;
        std::string image;
        std::string image_id; ///< empty if only its name is known
        std::string tenant;   ///< the namespace of Kubernetes
    };

    [[nodiscard]] std::string option(std::string_view name) const;
    [[nodiscard]] std::string read(const std::filesystem::path& file) const;
    [[nodiscard]] Names from_conmon() const;
    [[nodiscard]] Names from_shim() const;

    std::filesystem::path directory_; ///< in /proc
    std::vector<std::string> arguments_;
    std::string id_;
    uid_t owner_ = 0;
    bool is_conmon_ = false;
};

} // namespace halo
