/* The client against a scripted server on the same loop. TLS and pipes are tested with Docker. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/http.h"

enum { MAX_PEERS = 8, URL_BYTES = 64 };

#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nX-Token: t\r\n\r\nhi"
static const char HANG_UP[] = "";

static struct {
  uv_loop_t loop;
  struct driver driver;
  struct http_client *client;
  uv_tcp_t listener, peers[MAX_PEERS];
  size_t peer_count;
  const char *const *script; /* a reply for each request; after a NULL the server is silent */
  struct buffer heard;
  int port;
  char url[URL_BYTES];
  struct http_reply reply;
  struct error error;
  bool done, closed;
} world;

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *space) {
  (void)handle;
  *space = uv_buf_init(buffer_reserve(&world.heard, suggested), (unsigned)suggested);
}

/* Each request here is small enough to come in one piece. */
static void on_request(uv_stream_t *peer, ssize_t length, const uv_buf_t *space) {
  (void)space;
  if (length <= 0) return;
  buffer_truncate(&world.heard, world.heard.length + (size_t)length);
  if (!*world.script) return;
  const char *reply = *world.script++;
  uv_buf_t bytes = uv_buf_init((char *)reply, (unsigned)strlen(reply));
  if (reply == HANG_UP) {
    uv_close((uv_handle_t *)peer, NULL);
  } else {
    assert_int_equal(uv_try_write(peer, &bytes, 1), bytes.len);
  }
}

static void on_connection(uv_stream_t *listener, int status) {
  assert_int_equal(status, 0);
  uv_tcp_t *peer = &world.peers[world.peer_count++];
  uv_tcp_init(&world.loop, peer);
  uv_accept(listener, (uv_stream_t *)peer);
  uv_read_start((uv_stream_t *)peer, on_allocate, on_request);
}

static int set_up(void **state) {
  (void)state;
  memset(&world, 0, sizeof world);
  uv_loop_init(&world.loop);
  driver_init(&world.driver, &world.loop);
  struct sockaddr_in address;
  int size = sizeof address;
  uv_ip4_addr("127.0.0.1", 0, &address);
  uv_tcp_init(&world.loop, &world.listener);
  uv_tcp_bind(&world.listener, (struct sockaddr *)&address, 0);
  uv_tcp_getsockname(&world.listener, (struct sockaddr *)&address, &size);
  world.port = ntohs(address.sin_port);
  (void)snprintf(world.url, sizeof world.url, "http://127.0.0.1:%d", world.port);
  world.client = http_client_new(&world.driver, &(struct http_route){0});
  return uv_listen((uv_stream_t *)&world.listener, MAX_PEERS, on_connection);
}

static void close_server(void) {
  for (size_t i = 0; i <= world.peer_count; i++) {
    uv_handle_t *handle = (uv_handle_t *)(i < world.peer_count ? &world.peers[i] : &world.listener);
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
  }
}

static void on_driver_closed(struct driver *driver) {
  (void)driver;
  world.closed = true;
}

/* Fails if a handle or a hold is left. */
static int tear_down(void **state) {
  (void)state;
  http_client_release(world.client);
  driver_close(&world.driver, on_driver_closed);
  close_server();
  uv_run(&world.loop, UV_RUN_DEFAULT);
  http_reply_fini(&world.reply);
  buffer_fini(&world.heard);
  return world.closed ? uv_loop_close(&world.loop) : -1;
}

static void on_done(struct op *op, void *owner) {
  (void)owner;
  world.error = op->error;
  world.done = true;
}

static struct op *begin(struct http_request request) {
  request.what = "ask";
  if (!request.method) request.method = "GET";
  if (!request.url) request.url = world.url;
  struct op *op = http_send(world.client, &request, &world.reply);
  world.done = false;
  op_start(op, on_done, NULL);
  return op;
}

/* The reason of its failure, or "". */
static const char *ask(struct http_request request) {
  begin(request);
  while (!world.done) uv_run(&world.loop, UV_RUN_ONCE);
  return world.error.reason;
}

#define SCRIPT(...)                                                                                \
  const char *const script[] = {__VA_ARGS__, NULL};                                                \
  world.script = script;                                                                           \
  (void)state

static void requests_share_a_connection(void **state) {
  SCRIPT(OK, "HTTP/1.1 100 Continue\r\n\r\n" OK);
  const char *headers[] = {"X-Key: k", NULL};
  ask((struct http_request){.method = "PUT", .headers = headers, .body = "body", .body_length = 4});
  assert_non_null(strstr(world.heard.data, "PUT / HTTP/1.1\r\n"));
  assert_non_null(strstr(world.heard.data, "X-Key: k\r\n"));
  assert_non_null(strstr(world.heard.data, "\r\n\r\nbody"));
  assert_string_equal(ask((struct http_request){0}), "");
  assert_int_equal(world.reply.head.status, 200);
  assert_string_equal(http_head_find(&world.reply.head, "x-token"), "t");
  assert_string_equal(world.reply.body.data, "hi");
  assert_int_equal(world.peer_count, 1);
}

static void an_idle_client_lets_the_loop_end(void **state) {
  SCRIPT(OK);
  assert_string_equal(ask((struct http_request){0}), "");
  uv_unref((uv_handle_t *)&world.listener);
  uv_unref((uv_handle_t *)&world.peers[0]);
  for (int turn = 0; turn < 5; turn++) uv_run(&world.loop, UV_RUN_NOWAIT);
  assert_false(uv_loop_alive(&world.loop));
}

static void only_a_repeatable_request_is_sent_twice(void **state) {
  SCRIPT(OK, HANG_UP, OK, HANG_UP, OK);
  ask((struct http_request){0});
  assert_string_equal(ask((struct http_request){.repeatable = true}), "");
  assert_string_equal(ask((struct http_request){.method = "POST"}), "net.lost");
  assert_true(world.reply.sent);
  assert_ptr_equal(world.script, &script[4]);
}

static void a_refused_request_was_not_sent(void **state) {
  (void)state;
  close_server();
  assert_string_equal(ask((struct http_request){0}), "net.refused");
  assert_false(world.reply.sent);
}

static void a_name_that_cannot_be_resolved_is_told_apart(void **state) {
  (void)state; /* curl refuses this kind of name itself, so no name server is asked */
  assert_string_equal(ask((struct http_request){.url = "http://test.onion"}), "net.dns");
}

static void silence_runs_into_the_deadline(void **state) {
  SCRIPT(NULL);
  assert_string_equal(ask((struct http_request){.timeout_ms = 50}), "net.timeout");
}

static void bad_replies_are_named(void **state) {
  SCRIPT(OK, "SSH-2.0-OpenSSH_9.2\r\n", "HTTP/1.1 400 Bad Request\r\n\r\n");
  assert_string_equal(ask((struct http_request){.max_body_bytes = 1}), "net.too-large");
  assert_string_equal(ask((struct http_request){0}), "net.not-http");
  char url[URL_BYTES];
  (void)snprintf(url, sizeof url, "https://127.0.0.1:%d", world.port);
  assert_string_equal(ask((struct http_request){.url = url}), "net.tls");
}

static void a_redirect_is_not_followed(void **state) {
  SCRIPT("HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 0\r\n\r\n", OK);
  assert_string_equal(ask((struct http_request){0}), "");
  assert_int_equal(world.reply.head.status, 302);
}

static void a_header_with_a_line_break_is_not_sent(void **state) {
  SCRIPT(OK);
  ask((struct http_request){.headers = (const char *[]){"A: 1\r\nB: 2", NULL}});
  assert_int_equal(world.error.code, FAIL_INVALID);
  assert_int_equal(world.peer_count, 0);
}

static void on_body(void *listener, const char *bytes, size_t length, struct error *error) {
  (void)listener;
  error_set_reason(error, FAIL_BACKEND, "enough", "%.*s", (int)length, bytes);
}

static void only_a_successful_body_is_streamed(void **state) {
  SCRIPT("HTTP/1.1 500 No\r\nContent-Length: 2\r\n\r\nno",
         "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n");
  assert_string_equal(ask((struct http_request){.on_body = on_body}), "");
  assert_string_equal(world.reply.body.data, "no");
  assert_string_equal(ask((struct http_request){.on_body = on_body}), "enough");
  assert_string_equal(world.error.message, "first");
}

static void the_environment_names_no_proxy(void **state) {
  SCRIPT(OK);
  uv_os_setenv("http_proxy", world.url);
  ask((struct http_request){0});
  uv_os_unsetenv("http_proxy");
  assert_non_null(strstr(world.heard.data, "GET / HTTP/1.1"));
}

static void a_proxy_gets_its_user_and_password(void **state) {
  SCRIPT("HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n");
  char proxy[URL_BYTES];
  (void)snprintf(proxy, sizeof proxy, "http://a%%40b@127.0.0.1:%d", world.port);
  http_client_release(world.client);
  world.client =
      http_client_new(&world.driver, &(struct http_route){.proxy = proxy, .proxy_password = "p:w"});
  assert_string_equal(ask((struct http_request){.url = "https://service.test"}), "net.proxy");
  assert_non_null(strstr(world.heard.data, "CONNECT service.test:443"));
  assert_non_null(strstr(world.heard.data, "Proxy-Authorization: Basic YUBiOnA6dw==\r\n"));
  assert_false(world.reply.sent);
}

static void a_cancel_at_any_turn_leaves_nothing(void **state) {
  SCRIPT(NULL);
  for (int turns = 0; turns < MAX_PEERS; turns++) {
    http_client_release(world.client);
    world.client = http_client_new(&world.driver, &(struct http_route){.authorities = "none"});
    struct op *op = begin((struct http_request){0});
    for (int turn = 0; turn < turns; turn++) uv_run(&world.loop, UV_RUN_NOWAIT);
    op_fail(op, FAIL_CANCELLED, "", "cancelled");
    while (!world.done) uv_run(&world.loop, UV_RUN_ONCE);
    assert_int_equal(world.error.code, FAIL_CANCELLED);
  }
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_SERVER(requests_share_a_connection),
      WITH_SERVER(an_idle_client_lets_the_loop_end),
      WITH_SERVER(only_a_repeatable_request_is_sent_twice),
      WITH_SERVER(a_refused_request_was_not_sent),
      WITH_SERVER(a_name_that_cannot_be_resolved_is_told_apart),
      WITH_SERVER(silence_runs_into_the_deadline),
      WITH_SERVER(bad_replies_are_named),
      WITH_SERVER(a_redirect_is_not_followed),
      WITH_SERVER(a_header_with_a_line_break_is_not_sent),
      WITH_SERVER(only_a_successful_body_is_streamed),
      WITH_SERVER(the_environment_names_no_proxy),
      WITH_SERVER(a_proxy_gets_its_user_and_password),
      WITH_SERVER(a_cancel_at_any_turn_leaves_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
