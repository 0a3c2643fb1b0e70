add_subdirectory(allocation)
add_subdirectory(geometry)
add_subdirectory(locks)
add_subdirectory(model)
add_subdirectory(plugins)
add_subdirectory(trace)

rigscale_test(engine_test DIRS eval motion USES rigscale_rigs rigscale_eval)
