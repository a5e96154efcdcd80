/* Names that are not UTF-8, as docs/protocol.md writes them in JSON. It does no I/O. */
#pragma once

#include "core/json.h"

/* Valid UTF-8 for any bytes. Release it with free(). */
char *spelling_encode(const char *bytes);
/* The bytes that a spelling stands for. Release them with free(). */
char *spelling_decode(const char *spelled);
/* Adds the spelling of `bytes` to an object. */
void spelling_add(cJSON *object, const char *key, const char *bytes);
