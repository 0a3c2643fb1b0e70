/* A node type with a planted fault, or none. Build it with -DNODE=<one of the functions below>,
 * and optionally with NAME, PORT, SAFETY or VERSION. */
#include <pthread.h>
#include <rigscale/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef NODE
#define NODE sound
#endif
#ifndef NAME
#define NAME "planted"
#endif
#ifndef PORT
#define PORT RIGSCALE_MATRIX
#endif
#ifndef SAFETY
#define SAFETY RIGSCALE_SAFE
#endif
#ifndef VERSION
#define VERSION RIGSCALE_PLUGIN_VERSION
#endif

enum { MATRIX_FLOATS = 12 };

static size_t float_count(const RigscaleContext* context) {
  const RigscaleInput in = context->inputs[0];
  if (PORT == RIGSCALE_POINTS)
    return rigscale_point_index(in.has_normals, (in.count + 15) & ~15u, 0);
  return PORT == RIGSCALE_MATRIX ? MATRIX_FLOATS : 1;
}

/* Copies the input to the output, a few floats at a time. */
static void copy_through(volatile float* scratch, const RigscaleContext* context) {
  const size_t count = float_count(context);
  for (size_t first = 0; first < count; first += MATRIX_FLOATS) {
    const size_t piece = count - first < MATRIX_FLOATS ? count - first : MATRIX_FLOATS;
    for (size_t i = 0; i < piece; ++i) scratch[i] = context->inputs[0].data[first + i];
    for (size_t i = 0; i < piece; ++i) context->outputs[0].data[first + i] = scratch[i];
  }
}

void sound(const RigscaleContext* context) {
  float scratch[MATRIX_FLOATS];
  copy_through(scratch, context);
}

void thread_scratch(const RigscaleContext* context) {
  static _Thread_local float scratch[4096];
  copy_through(scratch, context);
}

void static_scratch(const RigscaleContext* context) {
  static float scratch[MATRIX_FLOATS];
  copy_through(scratch, context);
}

void locked_scratch(const RigscaleContext* context) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  static_scratch(context);
  pthread_mutex_unlock(&mutex);
}

/* Right on one thread, and wrong only if another gets in between two instructions. */
void racy_counter(const RigscaleContext* context) {
  static volatile unsigned counter;
  sound(context);
  const unsigned ticket = ++counter;
  context->outputs[0].data[0] += (float)(counter - ticket);
}

void call_counter(const RigscaleContext* context) {
  static unsigned calls;
  sound(context);
  context->outputs[0].data[0] += (float)(++calls % 7);
}

void unwritten(const RigscaleContext* context) {
  memcpy(context->outputs[0].data + 1, context->inputs[0].data + 1,
         (float_count(context) - 1) * sizeof(float));
}

void writes_input(const RigscaleContext* context) {
  sound(context);
  ((float*)context->inputs[0].data)[0] += 1;
}

void overruns(const RigscaleContext* context) {
  sound(context);
  context->outputs[0].data[float_count(context)] = 123;
}

void crashes(const RigscaleContext* context) {
  (void)context;
  puts("last words");
  (void)fflush(stdout);
  abort();
}

void hangs(const RigscaleContext* context) {
  (void)context;
  for (;;) pause();
}

const RigscalePlugin* rigscale_plugin(void) {
  static const RigscalePort port = {"value", PORT};
  static const RigscaleNodeType type = {NAME, &port, 1, &port, 1, NODE, SAFETY};
  static const RigscalePlugin plugin = {VERSION, &type, 1};
  return &plugin;
}
