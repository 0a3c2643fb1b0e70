rigscale_test(rigs_test DIRS . USES rigscale_rigs rigscale_eval)

add_subdirectory(import)
