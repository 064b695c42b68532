#pragma once

#include <string>

namespace halo {

/// Stands for this processor's model and features. Code that was made for one does not suit another.
const std::string& cpu_digest();

} // namespace halo
