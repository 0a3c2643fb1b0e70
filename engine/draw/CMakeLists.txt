# What a scene is made of, without the renderer.
rigscale_library(rigscale_scene DIRS .)
