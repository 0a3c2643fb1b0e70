/* A node that passes a matrix on, and that a worker's environment can turn into a trap:
 * with TRAP_GATE it says so and waits until that file exists; with TRAP_CRASH it crashes at a
 * quarter of a second. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rigscale/plugin.h"

#ifndef SHIFT
#define SHIFT 0
#endif

static void evaluate(const RigscaleContext* context) {
  const char* gate = getenv("TRAP_GATE");
  if (gate != NULL && access(gate, F_OK) != 0) {
    fputs("at the gate\n", stderr);
    while (access(gate, F_OK) != 0) usleep(10000);
  }
  if (getenv("TRAP_CRASH") != NULL && context->time == 0.25f) abort();
  memcpy(context->outputs[0].data, context->inputs[0].data, 12 * sizeof(float));
  context->outputs[0].data[3] += SHIFT + context->time;
}

const RigscalePlugin* rigscale_plugin(void) {
  static const RigscalePort input = {"in", RIGSCALE_MATRIX}, output = {"out", RIGSCALE_MATRIX};
  static const RigscaleNodeType type = {
      "test.trap", &input, 1, &output, 1, evaluate, RIGSCALE_SAFE, RIGSCALE_READS_TIME};
  static const RigscalePlugin plugin = {RIGSCALE_PLUGIN_VERSION, &type, 1};
  return &plugin;
}
