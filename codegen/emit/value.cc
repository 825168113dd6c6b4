#include "codegen/emit/value.h"
