#pragma once

#include "elf/elf_file.hpp"
#include "fleet/line.hpp"

namespace halo {

/// A folder that keeps the files of other hosts' jobs. Past 2 GiB, the oldest go.
class FetchedFiles {
public:
    explicit FetchedFiles(std::filesystem::path folder);

    /// The file that has this digest, with its companion. Nothing if the fleet does not have them whole.
    /// `meanwhile` is called for each part that is fetched.
    std::shared_ptr<const ElfFile> open(fleet::Line& line, const std::string& digest,
                                        const std::function<void()>& meanwhile) const;

private:
    bool provide(fleet::Line& line, const std::string& digest, const std::function<void()>& meanwhile) const;
    [[nodiscard]] std::filesystem::path path_of(const std::string& digest) const;
    void make_room() const;

    std::filesystem::path folder_;
};

} // namespace halo
