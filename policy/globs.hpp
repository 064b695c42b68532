#pragma once

#include "policy/parse.hpp"

/// The values of the keys that take globs. One that could never fit what its author meant is refused, since
/// it would quietly withhold nothing.
namespace halo {

std::vector<std::string> path_globs(const Assignment& assignment);
std::vector<std::string> unit_globs(const Assignment& assignment);
std::vector<std::string> user_globs(const Assignment& assignment);
/// For the names of containers, and of their images.
std::vector<std::string> container_globs(const Assignment& assignment);
std::vector<std::string> cgroup_globs(const Assignment& assignment);
std::vector<std::string> function_globs(const Assignment& assignment);

} // namespace halo
