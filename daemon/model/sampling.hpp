#pragma once

namespace halo {

/// In Hz, while nothing is being tuned. The sampler starts at this rate.
inline constexpr unsigned watching_frequency = 19;

} // namespace halo
