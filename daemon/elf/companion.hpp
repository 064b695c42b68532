#pragma once

#include "base/address_range.hpp"
#include "base/error.hpp"
#include "elf/file_content.hpp"

#include <vector>

namespace halo {

/// What abi::link_section says.
struct CompanionLink {
    static constexpr std::uint64_t max_size = 256;

    /// Throws if the text is damaged.
    static CompanionLink parse(std::string_view text);

    [[nodiscard]] AddressRange range() const { return {containers.start, records.end}; }
    [[nodiscard]] bool holds(std::uint64_t address, std::uint64_t size) const {
        return range().contains(address) && size <= range().end - address;
    }

    std::string digest;
    AddressRange containers;
    AddressRange records;
};

struct CompanionMissing : Error {
    using Error::Error;
};

/// The file beside a program that holds its IR and its records. It is known by its hash, so it may come from
/// anywhere.
class Companion {
public:
    explicit Companion(CompanionLink link) : link_(std::move(link)) {}

    [[nodiscard]] const CompanionLink& link() const { return link_; }
    /// The program lies at `path` for those whose files start at `root`.
    void look_near(std::filesystem::path root, std::filesystem::path path);
    /// Looks for it until it has been found. Throws, with the remedy, if it is not there.
    const Descriptor& file();
    /// Whether it has changed since it was found.
    bool is_spoilt() { return content_ && !content_->revision(file_); }

private:
    [[nodiscard]] std::vector<std::filesystem::path> places() const;

    CompanionLink link_;
    std::filesystem::path root_ = "/";
    std::filesystem::path path_;
    Descriptor file_;
    std::optional<FileContent> content_;
};

} // namespace halo
