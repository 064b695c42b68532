#pragma once

#include "model/story.hpp"

namespace halo {

/// The ID of the section that a word stands for: the start of its ID, or its root. Throws with the near
/// matches unless there is just one.
std::string find_section(const Status& status, const std::string& word);

/// The text of `haloctl show`. Whatever came from a program is made printable.
std::string story_text(const SectionStory& story, bool colour);

} // namespace halo
