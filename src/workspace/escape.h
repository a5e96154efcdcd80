/* Names that are not UTF-8, as docs/protocol.md writes them in JSON. It does no I/O. */
#pragma once

#include "core/json.h"

/* Valid UTF-8 for any bytes. Release it with free(). */
char *escape_encode(const char *bytes);
/* The bytes that such text stands for. Release them with free(). */
char *escape_decode(const char *escaped);
/* Adds `bytes`, escaped, to an object. */
void escape_add(cJSON *object, const char *key, const char *bytes);
