#include "cli/audit/bios_file.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <stdexcept>

#include "probes/system/text.h"
#include "rigs/import/text.h"

namespace rigscale::cli {
namespace {

using reports::audit::RawAttribute;
using RawAttributes = std::vector<RawAttribute>;

constexpr std::size_t kLargestDump = std::size_t{256} << 20;
constexpr int kDeepestDump = 64;

// Says what is wrong, without the file's name.
struct BadDump : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// zlib passes a file that is not compressed through as it is.
std::string dump_text(const std::filesystem::path& file) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> stream(gzopen(file.c_str(), "rb"), gzclose);
  if (!stream) throw BadDump(std::strerror(errno));
  std::string bytes;
  char block[16384];
  while (const int size = gzread(stream.get(), block, sizeof block)) {
    if (size < 0) throw BadDump("it cannot be read as a file");
    bytes.append(block, size);
    if (bytes.size() > kLargestDump) throw BadDump("it is over 256 MB");
  }
  int status = Z_OK;
  gzerror(stream.get(), &status);
  if (status != Z_OK) throw BadDump("it is cut short");
  std::string text;
  try {
    text = decode_if_marked(std::move(bytes));
  } catch (const std::exception&) {
    throw BadDump("its UTF-16 is damaged");
  }
  if (text.find('\0') != std::string::npos)
    throw BadDump("it is not text in UTF-8 or marked UTF-16");
  return as_utf8(text);
}

// Redfish keeps the settings of the next boot, and the defaults, beside those in force.
bool is_not_in_force(const std::string& path) {
  std::vector<std::string> parts = probes::split(lower_case(path), '/');
  std::erase_if(parts,
                [](const std::string& part) { return part.empty() || part == "index.json"; });
  if (parts.empty()) return false;
  const std::string& last = parts.back();
  const bool below_bios = parts.size() > 1 && parts[parts.size() - 2] == "bios";
  return last.find("pending") != std::string::npos || last == "baseconfigs" || last == "default" ||
         last == "defaults" || (below_bios && (last == "settings" || last == "sd"));
}

class JsonDump {
 public:
  // If the dump marks its Bios resources, nothing outside them counts.
  RawAttributes read(const nlohmann::json& document) {
    visit(document, "", false, 0);
    return in_bios_.empty() ? elsewhere_ : in_bios_;
  }

 private:
  static std::string text_at(const nlohmann::json& object,
                             std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      const auto found = object.find(key);
      if (found != object.end() && !found->is_structured() && !found->is_null()) {
        return found->is_string() ? found->get<std::string>() : found->dump();
      }
    }
    return "";
  }

  void visit(const nlohmann::json& value, const std::string& parent, bool in_bios, int depth) {
    if (depth > kDeepestDump) throw BadDump("it is nested too deeply");
    if (value.is_array()) {
      for (const nlohmann::json& item : value) visit(item, parent, in_bios, depth + 1);
    }
    if (!value.is_object() || is_not_in_force(text_at(value, {"@odata.id"}))) return;
    const std::string component = text_at(value, {"FQDD"});
    if (!component.empty() && !component.starts_with("BIOS")) return;
    const std::string type = text_at(value, {"@odata.type", "Type"});
    in_bios |=
        type.starts_with("#Bios.") || type.starts_with("#HpBios.") || type.starts_with("HpBios.");
    RawAttributes& found = in_bios ? in_bios_ : elsewhere_;

    const std::string current = text_at(value, {"CurrentValue", "current_value", "Value", "value"});
    if (!current.empty()) {
      const std::string name = text_at(value, {"AttributeName", "Name", "name"});
      found.push_back({name.empty() ? parent : name, current});
    }
    for (const auto& [key, member] : value.items()) {
      if (member.is_structured()) {
        if (!is_not_in_force(fmt::format("{}/{}", parent, key)))
          visit(member, key, in_bios, depth + 1);
      } else if (!member.is_null()) {
        found.push_back({key, text_at(value, {key.c_str()})});
      }
    }
  }

  RawAttributes in_bios_, elsewhere_;
};

RawAttributes from_json(const std::string& text) {
  nlohmann::json document;
  try {
    document = nlohmann::json::parse(text, nullptr, true, true);
  } catch (const nlohmann::json::parse_error& error) {
    throw BadDump(fmt::format("its JSON is damaged or cut short at line {}",
                              line_at(text, std::min(error.byte, text.size()))));
  } catch (const nlohmann::json::exception&) {
    throw BadDump("its JSON holds a number that is out of range");
  }
  if (document.is_object() && document.size() == 1 && document.contains("error")) {
    throw BadDump("it holds an error from the BMC; check the address and the login");
  }
  return JsonDump().read(document);
}

void add_elements(pugi::xml_node parent, bool commented, int depth, RawAttributes& found) {
  if (depth > kDeepestDump) throw BadDump("it is nested too deeply");
  for (const pugi::xml_node node : parent.children()) {
    // Dell exports what is read-only as a comment.
    if (node.type() == pugi::node_comment) {
      pugi::xml_document inner;
      if (inner.load_string(node.value())) add_elements(inner, true, depth + 1, found);
      continue;
    }
    const std::string_view component = node.attribute("FQDD").value();
    if (!component.empty() && !component.starts_with("BIOS")) continue;
    const std::string name = node.attribute("Name").as_string(node.attribute("name").value());
    const std::string value = node.attribute("selectedOption").as_string(node.text().get());
    if (!name.empty() && !probes::trimmed(value).empty()) {
      found.push_back({probes::trimmed(name), probes::trimmed(value), commented});
    }
    add_elements(node, commented, depth + 1, found);
  }
}

RawAttributes from_xml(const std::string& text) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_comments, pugi::encoding_utf8);
  if (!parsed) {
    throw BadDump(fmt::format("its XML is damaged or cut short at line {}",
                              line_at(text, std::min<std::size_t>(parsed.offset, text.size()))));
  }
  RawAttributes found;
  add_elements(document, false, 0, found);
  return found;
}

std::string unquoted(std::string_view text) {
  std::string word(rigscale::trimmed(text));
  while (word.ends_with(',') || word.ends_with(';')) word.pop_back();
  const bool quoted =
      word.size() > 1 && (word[0] == '"' || word[0] == '\'') && word.ends_with(word[0]);
  return quoted ? word.substr(1, word.size() - 2) : word;
}

RawAttributes from_lines(std::string text) {
  std::ranges::replace(text, '\r', '\n');
  RawAttributes found;
  for (const std::string& whole_line : probes::split(text, '\n')) {
    std::string_view line = rigscale::trimmed(whole_line);
    // racadm marks a read-only item with # and no space. With a space, it is a person's comment.
    if (line.starts_with("# ") || line.starts_with(';') || line.starts_with("//")) continue;
    const bool read_only = line.starts_with('#');
    if (read_only) line.remove_prefix(1);
    std::size_t mark = line.find_first_of("=:");
    if (mark == std::string_view::npos) mark = line.find_first_of("\t,;");
    if (mark == std::string_view::npos) continue;
    std::string_view value = line.substr(mark + 1);
    for (const char* remark : {"(Pending", " #", "\t#", "//", ";"}) {
      value = value.substr(0, value.find(remark));
    }
    found.push_back({unquoted(line.substr(0, mark)), unquoted(value), read_only});
  }
  return found;
}

RawAttributes from_any(const std::string& text) {
  const std::string_view start = rigscale::trimmed(text);
  if (start.starts_with('<')) return from_xml(text);
  // A list in JSON, rather than a [section] of lines.
  const bool list =
      start.starts_with('[') && rigscale::trimmed(start.substr(1)).find_first_of("{[]") == 0;
  if (list || start.starts_with('{')) return from_json(text);
  // Tools print a banner or HTTP headers first. JSON must not be read line by line, because that
  // would lose what is pending and what is in force.
  const std::size_t body = text.find("\n{");
  if (body == std::string::npos) return from_lines(text);
  return from_json(std::string(line_at(text, body) - 1, '\n') + text.substr(body));
}

}  // namespace

std::vector<RawAttribute> read_bios_file(const std::filesystem::path& file) {
  try {
    RawAttributes found = from_any(dump_text(file));
    if (found.empty()) throw BadDump("it holds no settings");
    return found;
  } catch (const BadDump& error) {
    throw std::invalid_argument(fmt::format(
        "{}: {}.\nGive the Redfish Bios resource, a Dell profile in XML, or lines of name=value.",
        file.string(), error.what()));
  }
}

std::vector<RawAttribute> read_firmware_attributes(const probes::Sysroot& root,
                                                   const reports::audit::VendorTable& table,
                                                   std::vector<std::string>& warnings) {
  const std::string top = "/sys/class/firmware-attributes";
  RawAttributes found;
  bool refused = false;
  for (const std::string& driver : root.list(top)) {
    const std::string folder = fmt::format("{}/{}/attributes", top, driver);
    for (const std::string& name : root.list(folder)) {
      if (!is_recognized(table, name)) continue;
      const auto value = root.read(fmt::format("{}/{}/current_value", folder, name));
      if (value) found.push_back({name, *value});
      refused |= !value;
    }
  }
  if (refused) warnings.push_back(top + " has settings that this user may not read. Root may.");
  return found;
}

}  // namespace rigscale::cli
