rigscale_library(rigscale_scenes COLD DIRS . presets USES rigscale_scene rigscale_load)
