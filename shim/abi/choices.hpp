#pragma once

/// What the embedded IR says of how the build goes on after it is embedded.
namespace halo::abi {

/// A flag of a module that is built with optimization.
inline constexpr char optimized_flag[] = "halo-optimized";

/// A flag of a module that the linker optimizes again.
inline constexpr char lto_flag[] = "halo-lto";

/// An attribute of a function with a call that the vectorizer may send to a vector library.
inline constexpr char vector_library_attribute[] = "halo-vector-library";

} // namespace halo::abi
