// Where a Redis server is. An address never holds a password, so it may be shown and saved.
#pragma once

#include <string>
#include <string_view>

namespace rigscale::fill {

inline constexpr const char* kPasswordVariable = "RIGSCALE_QUEUE_PASSWORD";

struct Address {
  std::string host;
  int port = 6379;
  std::string socket;  // a path, instead of those two
  std::string user;
  int database = 0;

  // In the form that parse_address reads.
  std::string url() const;
};

// Takes redis://[USER@]HOST[:PORT][/DATABASE], the same without its scheme, and unix:///PATH.
// Throws std::invalid_argument, whose message starts with `place` and quotes no password.
Address parse_address(std::string_view place, std::string_view text);

// Some clients take redis://PASSWORD@HOST, which would be shown and saved here as a user's name.
// Throws likewise if the address has a user, and `password` is empty or that same word.
void check_user(std::string_view place, const Address& address, std::string_view password);

}  // namespace rigscale::fill
