rigscale_test(import_test DIRS . USES rigscale_load rigscale_export rigscale_eval)
