#include "engine/eval/scene.h"
