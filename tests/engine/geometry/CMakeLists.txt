rigscale_test(geometry_test DIRS . USES rigscale_nodes)
