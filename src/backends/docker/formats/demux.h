/* The output of an exec: frames of a type byte, three zeroes, a big-endian length and a payload.
 * It does no I/O and keeps no payload, so a length needs no limit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DEMUX_HEADER_BYTES = 8 };

enum demux_output { DEMUX_STDOUT = 1, DEMUX_STDERR, DEMUX_ENGINE_ERROR };

/* All zeroes is the start of a stream. */
struct demux {
  uint8_t header[DEMUX_HEADER_BYTES];
  size_t header_length;
  uint32_t remaining;
  bool invalid;
};

typedef void demux_sink(void *listener, enum demux_output, const char *bytes, size_t length);

/* Passes on payloads in pieces, as they come. False from the first malformed header on. */
bool demux_feed(struct demux *, const char *bytes, size_t length, demux_sink *, void *listener);
