/* The lists of strings that start a program, each ending with NULL. */
#pragma once

#include "core/json.h"

/* An array's strings, or an object's members as "name=value". */
char **vector_new(const cJSON *items);
void vector_free(char **vector);
