#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "reports/formats/table.h"
#include "reports/text/escape.h"
#include "reports/text/figures.h"

namespace rigscale::reports {
namespace {

using Words = std::vector<std::string>;

TEST(Escape, ControlCharactersAreSpelledOut) {
  EXPECT_EQ(printable("a\x1b[2Jb\n\x7f"), "a\\x1b[2Jb \\x7f");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("caf\xe9"), "caf\\xe9");
  EXPECT_EQ(printable("café 狐 🦊"), "café 狐 🦊");
}

TEST(Escape, MarkupStaysText) {
  EXPECT_EQ(html_text("</script>&\""), "&lt;/script&gt;&amp;&quot;");
  EXPECT_EQ(markdown_text("a|b *c* [d](e) <f> page_faults _g_"),
            "a\\|b \\*c\\* \\[d\\](e) &lt;f&gt; page_faults \\_g\\_");
  EXPECT_EQ(markdown_text("- a"), "\\- a");
  EXPECT_EQ(markdown_text("1. a"), "1\\. a");
  EXPECT_EQ(markdown_text("1.85"), "1.85");
}

TEST(Escape, FormulasStayText) {
  for (const std::string formula : {"=1", "+1", "-1", "@A", " =1"}) {
    EXPECT_EQ(csv_text(formula), "'" + formula);
  }
  EXPECT_EQ(csv_text("\t=1"), "' =1");
  EXPECT_EQ(csv_text("a,\"b\""), "\"a,\"\"b\"\"\"");
  EXPECT_EQ(csv_text("a;=1"), "\"a;=1\"");
  EXPECT_EQ(csv_text("a-b"), "a-b");
}

TEST(Escape, OnlyWordsThatNeedItAreQuoted) {
  EXPECT_EQ(shell_quote(Words{"rigscale", "hero:nodes=5,seed=7", "my rig.glb", "", "it's", "$x"}),
            R"(rigscale hero:nodes=5,seed=7 'my rig.glb' '' 'it'\''s' '$x')");
  EXPECT_EQ(shell_quote(Words{"a\nb"}), R"($'a\012b')");
}

TEST(Escape, WideCharactersKeepColumnsAligned) {
  EXPECT_EQ(terminal_table({{"rig", false, {"狐", "é"}}, {"ms", true, {"100", ""}}}),
            "rig   ms\n狐   100\né      –\n");
  EXPECT_EQ(elide("狐狐狐", 5), "狐狐…");
}

RC_GTEST_PROP(Escape, AnyBytesComeOutHarmless, (const std::string& text)) {
  const auto control = [](unsigned char c) { return c < 0x20 || c == 0x7f; };
  for (const std::string& shown : {printable(text), html_text(text), csv_text(text),
                                   markdown_text(text), shell_quote({&text, 1}), elide(text, 9)}) {
    RC_ASSERT(std::none_of(shown.begin(), shown.end(), control));
    RC_ASSERT(printable(shown) == shown);
  }
  RC_ASSERT(html_text(text).find_first_of("<>\"") == std::string::npos);
  RC_ASSERT(display_width(elide(text, 9)) <= 9U);
}

TEST(Figures, HaveThreeDigitsAndNoExponent) {
  EXPECT_EQ(figure(0.000123456), "0.000123");
  EXPECT_EQ(figure(41.667), "41.7");
  EXPECT_EQ(figure(9.997), "10.0");
  EXPECT_EQ(figure(99.97), "100");
  EXPECT_EQ(figure(1234567.8), "1,230,000");
  EXPECT_EQ(amount(1234567), "1,234,567");
  EXPECT_EQ(amount(7), "7");
  EXPECT_EQ(interval_text({0.9, 1.234}, times), "0.90–1.23×");
}

TEST(Figures, Lists) {
  EXPECT_EQ(cpu_list(std::vector{0, 1, 2, 8, 4, 5}), "0-2,8,4-5");
  EXPECT_EQ(listed(Words{"a", "b", "c"}, 3), "a, b and c");
  EXPECT_EQ(listed(Words{"a", "b", "c"}, 1), "a and 2 more");
}

}  // namespace
}  // namespace rigscale::reports
