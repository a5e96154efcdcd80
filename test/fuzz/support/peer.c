#include "fuzz/support/peer.h"

#include "fuzz/support/fuzz.h"

static void peer_write(struct stream *stream, struct buffer *bytes) {
  struct peer *peer = container_of(stream, struct peer, stream);
  REQUIRE(!peer->is_closed);
  if (peer->on_written) peer->on_written(peer, bytes->data, bytes->length);
  buffer_fini(bytes);
}

static size_t peer_backlog(const struct stream *stream) {
  const struct peer *peer = container_of(stream, const struct peer, stream);
  REQUIRE(!peer->is_closed);
  return peer->backlog;
}

static void peer_close(struct stream *stream) {
  struct peer *peer = container_of(stream, struct peer, stream);
  REQUIRE(!peer->is_closed);
  peer->is_closed = true;
}

struct stream *peer_init(struct peer *peer) {
  static const struct stream_type type = {peer_write, peer_backlog, peer_close};
  peer->stream.type = &type;
  return &peer->stream;
}
