/* The time of day, random numbers, and this process's place in the system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Since 1970. */
uint64_t clock_wall_ms(void);
bool random_u32(uint32_t *value);

/* The absolute path of the runner's own file, which lasts as long as the process. */
const char *program_path(const char *first_argument);
/* Lowers the size that this process and its children can give a file, for good. It is safe after
 * vfork(). */
bool process_limit_file_size(uint64_t bytes);
/* `runner init`: PID 1 of a container. */
int init_main(void);
