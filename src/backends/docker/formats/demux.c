#include "backends/docker/formats/demux.h"

#include <string.h>

#include "core/attributes.h"
#include "core/bytes.h"

static size_t read_header(struct demux *demux, const char *bytes, size_t length) {
  size_t taken = size_min(length, DEMUX_HEADER_BYTES - demux->header_length);
  memcpy(demux->header + demux->header_length, bytes, taken);
  demux->header_length += taken;
  if (demux->header_length < DEMUX_HEADER_BYTES) return taken;

  const uint8_t *header = demux->header;
  demux->invalid = header[0] < DEMUX_STDOUT || header[0] > DEMUX_ENGINE_ERROR || header[1] != 0 ||
                   header[2] != 0 || header[3] != 0;
  demux->remaining = bytes_get_u32(header + 4);
  demux->header_length = 0;
  return taken;
}

bool demux_feed(struct demux *demux, const char *bytes, size_t length, demux_sink *sink,
                void *listener) {
  while (length > 0 && !demux->invalid) {
    size_t taken = size_min(length, demux->remaining);
    if (taken > 0) {
      demux->remaining -= (uint32_t)taken;
      sink(listener, (enum demux_output)demux->header[0], bytes, taken);
    } else {
      taken = read_header(demux, bytes, length);
    }
    bytes += taken;
    length -= taken;
  }
  return !demux->invalid;
}
