rigscale_test(cache_test DIRS . USES rigscale_rigs rigscale_cache)
target_sources(cache_test PRIVATE ../eval/random_rig.cpp)
