rigscale_test(model_test DIRS . USES rigscale_rigs rigscale_model)
