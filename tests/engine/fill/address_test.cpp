#include "engine/fill/address.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace rigscale::fill {
namespace {

TEST(Address, ReadsTheUsualSpellings) {
  for (const auto& [typed, url] : std::vector<std::pair<std::string, std::string>>{
           {"redis://cache01:7000", "redis://cache01:7000"},
           {" REDIS://cache01:7000/\n", "redis://cache01:7000"},
           {"cache01.studio", "redis://cache01.studio:6379"},
           {"10.0.0.1:7000", "redis://10.0.0.1:7000"},
           {"redis://anim@[fd00::1]:7000/3", "redis://anim@[fd00::1]:7000/3"},
           {"redis://[fd00::1]", "redis://[fd00::1]:6379"},
           {"/run/my redis.sock", "unix:///run/my redis.sock"},
           {"redis+unix:///run/r.sock", "unix:///run/r.sock"}}) {
    EXPECT_EQ(parse_address("--queue", typed).url(), url);
    EXPECT_EQ(parse_address("--queue", url).url(), url);
  }
}

TEST(Address, RefusesTheRestWithoutRepeatingAPassword) {
  for (const char* typed : {"",
                            "redis://",
                            "http://host",
                            "host:0",
                            "host:70000",
                            "host:1x",
                            "host/x",
                            "[::1",
                            "a b",
                            "unix://relative",
                            "rediss://host",
                            "redis://:hunter2@host",
                            "me:hunter2@host:1",
                            "redis://me:hun/ter2@hunter2@host",
                            "redis://host?password=hunter2",
                            "redis://hunter2!@h",
                            "redis://host?pw=hunter2",
                            "redis://host:1/hunter2",
                            "redis://host:1:hunter2",
                            "redis://:hunter2host:1",
                            "host:1,Password=hunter2",
                            "host -a hunter2",
                            "host#hunter2",
                            "unix:///run/r.sock?pass=hunter2"}) {
    EXPECT_THAT([&] { parse_address("--queue", typed); },
                testing::ThrowsMessage<std::invalid_argument>(testing::AllOf(
                    testing::StartsWith("--queue"), testing::Not(testing::HasSubstr("hunter2")))))
        << typed;
  }
}

TEST(Address, AUserWithoutAPasswordMayBeOne) {
  const Address address = parse_address("--queue", "redis://hunter2@host");
  for (const char* password : {"", "hunter2"}) {
    EXPECT_THAT(
        [&] { check_user("--queue", address, password); },
        testing::ThrowsMessage<std::invalid_argument>(testing::Not(testing::HasSubstr("hunter2"))));
  }
  EXPECT_NO_THROW(check_user("--queue", address, "other"));
}

}  // namespace
}  // namespace rigscale::fill
