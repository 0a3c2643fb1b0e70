pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
rigscale_library(rigscale_fill COLD DIRS . USES rigscale_cache Threads::Threads)
target_link_libraries(rigscale_fill PRIVATE PkgConfig::hiredis)
