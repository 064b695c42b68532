#pragma once

#include "base/descriptor.hpp"

#include <filesystem>
#include <optional>

namespace halo {

/// The directories of one `haloctl run`, held by locks that end with the process.
///
/// The sockets are in a fresh directory under /run, since any user must reach them, by a path that fits
/// sun_path. The state directory only points there.
class Workspace {
public:
    /// Without `state`, nothing outlives this object. Throws if another run uses `state`.
    explicit Workspace(const std::optional<std::filesystem::path>& state);
    ~Workspace();

    [[nodiscard]] const std::filesystem::path& state() const { return state_; }
    [[nodiscard]] const std::filesystem::path& runtime() const { return runtime_.path; }
    [[nodiscard]] std::filesystem::path bus_socket() const { return runtime() / "bus"; }
    [[nodiscard]] std::filesystem::path attach_socket() const { return runtime() / "attach"; }

    /// The bus of the run that uses `state`, or used it last; nothing if there is none.
    static std::optional<std::filesystem::path> find_bus(const std::filesystem::path& state);

private:
    struct RuntimeDirectory {
        RuntimeDirectory();
        ~RuntimeDirectory();

        std::filesystem::path path;
        Descriptor lock;
    };

    RuntimeDirectory runtime_;
    std::filesystem::path state_;
    Descriptor state_lock_;
};

} // namespace halo
