#pragma once

#include "fleet/errand.hpp"

namespace halo::fleet {

/// Its parameters and its columns are in binary form, and all of the types text or bytea. It gives no more
/// than fits a packet. Throws if there is no such errand.
std::string statement_for(Errand errand);

} // namespace halo::fleet
