#include "fuzz/support/peer.h"

#include "fuzz/support/fuzz.h"

static void peer_write(struct transport *transport, struct buffer *bytes) {
  struct peer *peer = container_of(transport, struct peer, transport);
  REQUIRE(!peer->is_closed);
  if (peer->on_written) peer->on_written(peer, bytes->data, bytes->length);
  buffer_fini(bytes);
}

static size_t peer_backlog(const struct transport *transport) {
  const struct peer *peer = container_of(transport, const struct peer, transport);
  REQUIRE(!peer->is_closed);
  return peer->backlog;
}

static void peer_close(struct transport *transport) {
  struct peer *peer = container_of(transport, struct peer, transport);
  REQUIRE(!peer->is_closed);
  peer->is_closed = true;
}

struct transport *peer_init(struct peer *peer) {
  static const struct transport_type type = {peer_write, peer_backlog, peer_close};
  peer->transport.type = &type;
  return &peer->transport;
}
