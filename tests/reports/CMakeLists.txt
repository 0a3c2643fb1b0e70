rigscale_test(reports_test DIRS . compare USES rigscale_reports)
