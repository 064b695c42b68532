#pragma once

namespace halo {

/// If systemd has connected standard error to the journal, logs there directly, with priorities and fields.
void prefer_journal();

} // namespace halo
