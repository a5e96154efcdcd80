#include "runner/confine/os/preallocation.h"

/* Every sandbox runs Linux. */
void preallocation_forbid(void) {}
