#include "frontend/read_group.h"
