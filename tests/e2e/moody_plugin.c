/* A node that misbehaves as the variable MOOD says, but only without oneTBB's allocator. A sweep
 * over --allocator tbb,system then has one good point and one bad. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rigscale/plugin.h"

static int in_mood(const char* wanted) {
  const char* preload = getenv("LD_PRELOAD");
  const char* mood = getenv("MOOD");
  if (preload != NULL && strstr(preload, "tbbmalloc") != NULL) return 0;
  return mood != NULL && strcmp(mood, wanted) == 0;
}

static void evaluate(const RigscaleContext* context) {
  if (in_mood("crash")) {
    fputs("last words\n", stderr);
    abort();
  }
  if (in_mood("exit")) exit(0);
  if (in_mood("chatter")) puts("not JSON");
  while (in_mood("hang")) pause();
  memcpy(context->outputs[0].data, context->inputs[0].data, 12 * sizeof(float));
  if (in_mood("differ")) context->outputs[0].data[3] += 1;
}

const RigscalePlugin* rigscale_plugin(void) {
  static const RigscalePort input = {"in", RIGSCALE_MATRIX}, output = {"out", RIGSCALE_MATRIX};
  static const RigscaleNodeType type = {"test.moody", &input, 1, &output, 1, evaluate};
  static const RigscalePlugin plugin = {RIGSCALE_PLUGIN_VERSION, &type, 1};
  return &plugin;
}
