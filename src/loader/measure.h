/* The loader's role `measure`. It runs from a read-only mount, so unlike the runner it cannot be
 * replaced by the sandbox. */
#pragma once

enum { MEASURE_EXIT_TOO_DEEP = 3 };

/* Prints the bytes that the folders take up on their disks, and returns an exit code. */
int measure_main(char **folders);
