#pragma once

#include <fcntl.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace halo {

/// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    static Descriptor open(const std::filesystem::path& path, int flags = O_RDONLY);
    /// For a path that someone else controls. Throws unless it leads to a regular file.
    static Descriptor open_regular(const std::filesystem::path& path);
    /// The same, with the path and its links taken to start at `root`.
    static Descriptor open_regular(const std::filesystem::path& root, const std::filesystem::path& path);
    /// A sealable file in memory, positioned at the start of `content`.
    static Descriptor in_memory(const char* name, std::string_view content = {});

    [[nodiscard]] int get() const { return fd_; }
    /// The caller closes it.
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

    [[nodiscard]] std::uint64_t size() const;
    /// Reads from the current position to the end; throws past `limit` bytes.
    [[nodiscard]] std::string read_all(std::size_t limit) const;
    void write_all(std::string_view bytes) const;

private:
    int fd_ = -1;
};

/// The content of a file, also of one in /proc; throws past `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t limit = std::size_t{64} << 20);

/// A reader sees the old content or the new, never a part.
void replace_file(const std::filesystem::path& path, std::string_view text);

/// To the most that this process may have.
void raise_descriptor_limit();

} // namespace halo
