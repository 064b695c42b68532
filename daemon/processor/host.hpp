#pragma once

#include "model/image.hpp"
#include "processor/frame_rule.hpp"

#include <span>

/// What halod needs of the processor that it runs on. One folder's files are built.
namespace halo::host {

extern const unsigned audit_architecture;

/// DWARF's numbers.
struct RegisterNumbers {
    int stack_pointer;
    int frame_pointer;
    int return_address;
};
extern const RegisterNumbers registers;

/// At a function's first instruction. Without a return address, the processor has a link register.
extern const FrameRule entry_rule;
/// The vDSO has no file to read tables from.
extern const FrameRule vdso_rule;
/// A CIE with the first rule, of 24 bytes.
extern const std::string_view entry_cie;

/// A return address as it would be without pointer authentication.
std::uint64_t without_signature(std::uint64_t address);

extern const std::uint32_t probe_size;
/// Appends code that counts a call in 32 bits, closes the gate at `limit`, and goes on to the body.
void add_probe(Image& image, std::int64_t counter, std::uint32_t limit, std::int64_t gate, std::int64_t body);

/// After this, every CPU sees these bytes, as code and as data, through any mapping.
void publish(std::span<char> code);

} // namespace halo::host
