#pragma once

/* The absolute path of the runner's own file, which lasts as long as the process. */
const char *program_path(const char *first_argument);
