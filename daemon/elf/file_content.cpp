#include "elf/file_content.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/owned.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace halo {
namespace {

std::string hash(const Descriptor& file, std::uint64_t size) {
    if (size > FileContent::max_size)
        throw Error("the ELF file has {} bytes, and the limit is {}", size, FileContent::max_size);
    const Owned<EVP_MD_CTX, EVP_MD_CTX_free> hash(EVP_MD_CTX_new());
    if (!hash || EVP_DigestInit(hash.get(), EVP_sha256()) != 1)
        throw Error("cannot start SHA-256; check OpenSSL's configuration");
    std::string piece(64 << 10, '\0');
    for (std::uint64_t offset = 0; offset < size; offset += piece.size()) {
        const ssize_t got = TEMP_FAILURE_RETRY(pread(file.get(), piece.data(), piece.size(), offset));
        EVP_DigestUpdate(hash.get(), piece.data(), check(got, "read an ELF file"));
    }
    std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
    EVP_DigestFinal(hash.get(), sum.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(sum, ""));
}

} // namespace

FileContent::Stamp FileContent::stamp_of(const Descriptor& file) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    struct stat status{};
    check(fstat(file.get(), &status), "examine an ELF file");
    const auto changed =
        std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
    // Some file systems keep only whole seconds, and the others take their time from the kernel's tick.
    const Seconds tick = status.st_ctim.tv_nsec == 0 ? Seconds(2s) : 20ms;
    return {static_cast<std::uint64_t>(status.st_size), changed, abs(now - changed) > tick};
}

const std::string& FileContent::digest(const Descriptor& file) {
    if (digest_.empty()) {
        std::string found = hash(file, seen_.size);
        if (!revision(file))
            throw Error("its file changed while it was being read");
        digest_ = std::move(found);
    }
    return digest_;
}

std::optional<unsigned> FileContent::revision(const Descriptor& file) try {
    const Stamp now = stamp_of(file);
    if (!revision_ || (now == seen_ && (seen_.is_settled || digest_.empty())))
        return revision_;
    if (digest_.empty() || now.size != seen_.size || hash(file, now.size) != digest_)
        return revision_ = std::nullopt;
    *revision_ += now != std::exchange(seen_, now);
    return revision_;
} catch (const Error&) {
    return revision_ = std::nullopt;
}

} // namespace halo
