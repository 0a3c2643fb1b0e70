rigscale_test(cli_test DIRS . USES rigscale_cli)
