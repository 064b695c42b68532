#pragma once

#include "model/image.hpp"
#include "target/region_names.hpp"

#include <sys/types.h>

#include <deque>
#include <filesystem>

namespace halo {

/// Where halod keeps the files that name new code for perf.
///
/// perf takes a memfd for a file, so it reads no /tmp/perf-PID.map for it. It does look for that file's
/// symbols under /usr/lib/debug, by its whole path, and the name of a memfd may hold a slash.
///
/// Nothing is written unless the directory, or a link to where it should be, exists and only root can change
/// it. Nobody can list it, and a file can be read by root and one user. Failures only cost names.
class PerfDirectory {
public:
    static constexpr char usual_path[] = "/usr/lib/debug/memfd:" HALO_ARENA_NAME;
    /// A report comes after its process has ended, so the latest files outlast their arenas.
    static constexpr std::size_t max_retired_files = 1024;
    static constexpr std::uint64_t max_retired_size = std::uint64_t{16} << 20;

    /// Daemons that share a directory differ in `prefix`, with which the name of each arena starts. The files
    /// that are there count as retired.
    explicit PerfDirectory(std::string prefix, std::filesystem::path path = usual_path);

    [[nodiscard]] const std::string& prefix() const { return prefix_; }
    void write(const std::string& file, std::string_view content, uid_t reader) const;
    void retire(std::string file, std::uint64_t size);

private:
    std::string prefix_;
    std::filesystem::path path_;
    std::deque<std::pair<std::string, std::uint64_t>> retired_; ///< oldest first
    std::uint64_t retired_size_ = 0;
};

/// The names of the code in one arena. They hold no address and no value.
class PerfSymbols {
public:
    static constexpr std::uint64_t max_size = std::uint64_t{2} << 20;

    /// `directory` must outlive the object.
    PerfSymbols(PerfDirectory& directory, uid_t reader);
    PerfSymbols(const PerfSymbols&) = delete;
    ~PerfSymbols();

    /// What the arena's memfd must be called.
    [[nodiscard]] const std::string& arena_name() const { return arena_name_; }
    /// Of an image at this offset in the arena. Names past `max_size` are left out.
    void add(std::uint32_t offset, const std::vector<DebugInfo::Symbol>& symbols);

private:
    [[nodiscard]] std::string file() const;

    PerfDirectory& directory_;
    uid_t reader_;
    std::string arena_name_;
    std::vector<DebugInfo::Symbol> symbols_;
    std::uint64_t size_ = 0;
};

} // namespace halo
