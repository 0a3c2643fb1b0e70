# A program of its own, since it replaces malloc. So do the sanitizers.
if(NOT RIGSCALE_SANITIZE)
  rigscale_test(allocation_test DIRS . USES rigscale_rigs rigscale_eval)
endif()
