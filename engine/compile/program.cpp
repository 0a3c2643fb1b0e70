#include "engine/compile/program.h"
