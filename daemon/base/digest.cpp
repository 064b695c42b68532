#include "base/digest.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace halo {

std::string digest(std::string_view bytes) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
    SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), sum.data());
    return fmt::format("{:02x}", fmt::join(sum, ""));
}

bool is_digest(std::string_view text) {
    return text.size() == std::size_t{2} * SHA256_DIGEST_LENGTH &&
           text.find_first_not_of("0123456789abcdef") == text.npos;
}

} // namespace halo
