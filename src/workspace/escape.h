/* Names that are not UTF-8, as JSON holds them. It does no I/O. A byte that is not part of valid
 * UTF-8 becomes the private-use character U+EF00 plus the byte. A real character from U+EF80 to
 * U+EFFF is written as its three bytes in that way, so every name has exactly one spelling. */
#pragma once

#include "core/json.h"

/* Valid UTF-8 for any bytes. Release it with free(). */
char *escape_encode(const char *bytes);
/* The bytes that such text stands for. Release them with free(). */
char *escape_decode(const char *escaped);
/* Adds `bytes`, escaped, to an object. */
void escape_add(cJSON *object, const char *key, const char *bytes);
