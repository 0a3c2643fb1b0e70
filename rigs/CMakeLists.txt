rigscale_library(rigscale_rigs DIRS . generate generate/motion generate/body presets
                 USES rigscale_nodes)
