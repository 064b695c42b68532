#include "fleet/seals.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "fleet/host_id.hpp"

#include <fmt/format.h>
#include <sodium.h>
#include <zstd.h>

#include <span>

namespace halo::fleet {
namespace {

constexpr std::size_t nonce_size = crypto_secretbox_NONCEBYTES;
constexpr std::size_t overhead = nonce_size + crypto_secretbox_MACBYTES;
constexpr int compression_level = 9;

const unsigned char* in(std::string_view bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* out(std::string& bytes) {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

void prepare() {
    if (sodium_init() < 0)
        throw Error("cannot start libsodium");
}

/// A key or a seed, from 64 hexadecimal digits.
std::string binary(std::string_view digits) {
    std::string bytes(crypto_sign_SEEDBYTES, '\0');
    if (digits.size() != 2 * bytes.size() || sodium_hex2bin(out(bytes), bytes.size(), digits.data(),
                                                            digits.size(), nullptr, nullptr, nullptr) != 0)
        throw Error("a key is damaged");
    return bytes;
}

std::string key_from(const std::string& secret) {
    return binary(digest("key " + secret));
}

} // namespace

std::string seal(std::string_view text, const std::string& secret) {
    prepare();
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), compression_level));
    // A nonce comes twice only with the same message.
    std::string sealed = binary(digest("nonce " + secret + digest(packed))).substr(0, nonce_size);
    sealed.resize(overhead + packed.size());
    crypto_secretbox_easy(out(sealed) + nonce_size, in(packed), packed.size(), in(sealed),
                          in(key_from(secret)));
    return sealed;
}

std::optional<std::string> unseal(std::string_view sealed, const std::string& secret, std::size_t limit) {
    prepare();
    if (sealed.size() < overhead)
        return std::nullopt;
    std::string packed(sealed.size() - overhead, '\0');
    if (crypto_secretbox_open_easy(out(packed), in(sealed) + nonce_size, sealed.size() - nonce_size,
                                   in(sealed), in(key_from(secret))) != 0)
        return std::nullopt;
    // Its codes for errors are above any limit.
    const std::size_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    if (size > limit)
        return std::nullopt;
    std::string text(size, '\0');
    if (ZSTD_decompress(text.data(), size, packed.data(), packed.size()) != size)
        return std::nullopt;
    return text;
}

Signer::Signer(const std::filesystem::path& file) : secret_(crypto_sign_SECRETKEYBYTES, '\0') {
    prepare();
    std::string key(crypto_sign_PUBLICKEYBYTES, '\0');
    crypto_sign_seed_keypair(out(key), out(secret_), in(binary(lasting_random(file, crypto_sign_SEEDBYTES))));
    key_ = fmt::format("{:02x}", fmt::join(std::span(in(key), key.size()), ""));
}

std::string Signer::sign(std::string_view message) const {
    std::string bytes(crypto_sign_BYTES + message.size(), '\0');
    crypto_sign(out(bytes), nullptr, in(message), message.size(), in(secret_));
    return bytes;
}

std::optional<std::string> verified(std::string_view signed_message, const std::string& key) {
    prepare();
    if (signed_message.size() < crypto_sign_BYTES)
        return std::nullopt;
    const std::string_view message = signed_message.substr(crypto_sign_BYTES);
    if (crypto_sign_verify_detached(in(signed_message), in(message), message.size(), in(binary(key))) != 0)
        return std::nullopt;
    return std::string(message);
}

} // namespace halo::fleet
