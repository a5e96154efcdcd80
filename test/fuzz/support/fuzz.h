/* What every target shares: its entry point, its check, and ways to read the input. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/error.h"
#include "core/memory.h"

/* What is left of the input. Past its end, numbers are 0 and fields are empty. */
struct input {
  const char *bytes;
  size_t length;
};

/* Each target defines this. */
void fuzz(struct input);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);
/* What build.js links in place of functions that no target may call. */
void fuzz_unreachable(void);

/* Takes one byte. */
unsigned input_below(struct input *, unsigned limit);
#define INPUT_ITEM(input, array) ((array)[input_below(input, COUNT_OF(array))])
struct input input_take(struct input *, size_t length);
/* Up to the next `separator`, which is dropped. */
struct input input_field(struct input *, char separator);
/* A line, cut at its first NUL. Release it with free(). */
char *input_line(struct input *);

/* Passes the input on whole, or in pieces whose sizes follow from its bytes. Each piece has a block
 * of its own, so that a read past its end is caught. It stops at, and returns, a false. */
enum delivery { DELIVER_WHOLE, DELIVER_IN_PIECES };
typedef bool piece_handler(void *context, const char *bytes, size_t length);
bool input_deliver(struct input, enum delivery, piece_handler *, void *context);

bool buffer_equals(const struct buffer *, const void *bytes, size_t length);
bool is_made_of(const char *text, const char *alphabet);
#define KEY_ALPHABET "abcdefghijklmnopqrstuvwxyz0123456789-_"
