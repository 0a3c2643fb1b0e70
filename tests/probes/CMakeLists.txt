rigscale_test(probes_test DIRS . USES rigscale_probes nlohmann_json::nlohmann_json)

# fake_machine.cpp answers writes to its files as the kernel would.
target_link_options(probes_test PRIVATE -Wl,--wrap=write)
