// Gets the text of an hwloc XML file ready for hwloc, whose own parser accepts little more than
// what it wrote itself, and explains a file that it refuses.
#pragma once

#include <filesystem>
#include <string>

namespace rigscale::probes {

// The <topology> element alone, whatever the compression, encoding, line ends and comments.
// Throws std::invalid_argument if the file cannot be read or holds no such element.
std::string read_topology_xml(const std::filesystem::path& file);

std::string unreadable_xml_message(const std::filesystem::path& file, const std::string& xml);

}  // namespace rigscale::probes
