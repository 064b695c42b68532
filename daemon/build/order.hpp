#pragma once

#include "fleet/line.hpp"
#include "fleet/seals.hpp"
#include "model/job.hpp"

/// How a job travels to a compile host, and its result back. Both lie on the shelf that has the order's ID:
/// the order under one label, and a result under the key that signed it.
namespace halo {

inline constexpr char order_label[] = "order";
inline constexpr std::size_t largest_job_file = std::size_t{256} << 20;

struct Order {
    std::string build;              ///< of the workers that can compile it
    std::string audience;           ///< see JobSource
    std::vector<std::string> files; ///< their digests
    Job job;

    /// Orders have the same ID only if the code for one serves the other.
    [[nodiscard]] std::string id() const;
    [[nodiscard]] std::string encoded() const;
    /// Throws unless it is an order.
    static Order decoded(std::string_view bytes);
};

struct Answer {
    JobResult result;
    Seconds cost{};

    [[nodiscard]] std::string signed_by(const fleet::Signer& signer, const std::string& id) const;
    /// Throws unless this key has signed it as the answer to that order.
    static Answer verified(std::string_view bytes, const std::string& key, const std::string& id);
};

/// Of an executable, a library or a companion.
inline fleet::Parcel parcel_of_file(const std::string& digest) {
    return {digest, "file", digest};
}

} // namespace halo
