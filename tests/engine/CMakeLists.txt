add_subdirectory(geometry)
add_subdirectory(locks)
add_subdirectory(plugins)
