#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace halo::fleet {

/// Compresses the text, and encrypts it for those who know the secret. The same text gives the same bytes.
std::string seal(std::string_view text, const std::string& secret);
/// Nothing unless seal() made it with that secret, from a text within the `limit`.
std::optional<std::string> unseal(std::string_view sealed, const std::string& secret, std::size_t limit);

/// An Ed25519 key pair.
class Signer {
public:
    /// The secret key is in the file, which is made if it is missing.
    explicit Signer(const std::filesystem::path& file);

    /// The public one, in hexadecimal.
    [[nodiscard]] const std::string& key() const { return key_; }
    /// The message with its signature.
    [[nodiscard]] std::string sign(std::string_view message) const;

private:
    std::string key_;
    std::string secret_;
};

/// The message, if the Signer with this key signed it.
std::optional<std::string> verified(std::string_view signed_message, const std::string& key);

} // namespace halo::fleet
