rigscale_test(reports_test DIRS . USES rigscale_reports)
