rigscale_test(trace_test DIRS . USES rigscale_nodes rigscale_trace)
