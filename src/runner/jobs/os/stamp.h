/* What makes a new job unlike any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Since 1970. */
uint64_t stamp_time_ms(void);
bool stamp_random(uint32_t *value);
