#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "egress/message.h"

static void expect(bool is_so, const char *text) {
  if (!is_so) fail_msg("wrong for %s", text);
}

static bool is_allowed(const char *text, const char *opened_json) {
  struct address address, own[2];
  assert_true(address_parse(&address, text));
  assert_true(address_parse(&own[0], "11.0.0.1") && address_parse(&own[1], "2a00::1"));
  cJSON *opened = cJSON_Parse(opened_json);
  bool allowed = address_is_allowed(&address, opened, own, COUNT_OF(own));
  cJSON_Delete(opened);
  return allowed;
}

/* Each list is of words with a space between them. */
static void expect_addresses(const char *opened, bool allowed, const char *list) {
  for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' ')) {
    char text[ADDRESS_TEXT_BYTES] = {0};
    memcpy(text, list, length);
    expect(is_allowed(text, opened) == allowed, text);
  }
}

static void only_public_addresses_pass(void **state) {
  (void)state;
  expect_addresses("[]", false,
                   "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 "
                   "100.100.100.200 127.0.0.1 127.255.255.255 168.63.129.16 169.254.169.254 "
                   "172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 "
                   "198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 "
                   "255.255.255.255 :: ::1 100::1 2001::1 2001:db8::1 3fff::1 fc00::1 "
                   "fd00:ec2::254 fe80::1 fec0::1 ff02::1 5f00::1");
  expect_addresses("[]", true,
                   "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
                   "128.0.0.0 172.15.255.255 172.32.0.0 192.169.0.0 198.17.255.255 198.20.0.0 "
                   "223.255.255.255 2001:200::1 2a00::2");
}

static void ipv4_inside_ipv6_is_judged_as_ipv4(void **state) {
  (void)state;
  expect_addresses("[]", false,
                   "::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1::1 "
                   "::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::10.0.0.1");
  expect_addresses("[]", true, "::ffff:11.0.0.2 64:ff9b::11.0.0.2 2002:b00:2::1");
  expect_addresses("[\"::/0\"]", false, "10.0.0.1 64:ff9b::10.0.0.1");
}

static void the_hosts_own_addresses_are_refused_in_every_form(void **state) {
  (void)state;
  expect_addresses("[]", false, "11.0.0.1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::9 2a00::1");
}

static void a_range_opens_what_it_holds_and_no_more(void **state) {
  (void)state;
  const char *opened = "[\"10.1.0.0/17\", \"fd12::/16\", \"11.0.0.1\"]";
  expect_addresses(opened, true, "10.1.0.0 10.1.127.255 ::ffff:10.1.0.1 fd12::1 11.0.0.1");
  expect_addresses(opened, false, "10.1.128.0 10.0.255.255 fd13::1");
  expect_addresses("[\"10.0.0.0/\", \"10.0.0.0/33\", \"10.0.0.0/-1\", \"10/8\", \"\", 7]", false,
                   "10.0.0.0");
}

static void a_wide_range_opens_no_metadata_service(void **state) {
  (void)state;
  expect_addresses("[\"0.0.0.0/0\", \"100.64.0.0/10\", \"fd00::/8\"]", false,
                   "169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254 fd20:ce::254");
  expect_addresses("[\"169.254.1.0/24\", \"100.100.100.200/32\"]", true,
                   "169.254.1.1 100.100.100.200");
}

static void a_host_has_one_spelling(void **state) {
  (void)state;
  static const char *const same[][2] = {
      {"A_b-1.Test.", "a_b-1.test"},  {"10.0.0.1.:80", "10.0.0.1"}, {"[FD00:0::1]:1", "fd00::1"},
      {"[::ffff:a00:1]", "10.0.0.1"}, {"1.a1:65535", "1.a1"},
  };
  static const char *const bad[] = {
      "",
      ".",
      "a..b",
      "a.b..",
      ".a",
      "a:",
      "a:0",
      "a:65536",
      "a:4294967376",
      "a:8x",
      ":80",
      "a b",
      "u@a",
      "a%2eb",
      "a/b",
      "*.a",
      "\xc3\xa9.test",
      "127.1",
      "2130706433",
      "0x7f000001",
      "1.0x1",
      "010.0.0.1",
      "1.2.3.4.5",
      "[::1",
      "[::1]x",
      "::1",
      "[fe80::1%lo]",
      "[a.b]",
      "[1.2.3.4]",
      "[]",
  };
  struct destination to;
  for (size_t i = 0; i < COUNT_OF(same); i++) {
    expect(destination_parse(&to, same[i][0], strlen(same[i][0])), same[i][0]);
    assert_string_equal(to.host, same[i][1]);
  }
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    expect(!destination_parse(&to, bad[i], strlen(bad[i])), bad[i]);
  }
  assert_false(destination_parse(&to, "a.test\0.b", 9));
  char name[MAX_HOST_LENGTH + 1];
  for (size_t i = 0; i < sizeof name; i++) name[i] = i % 50 == 49 ? '.' : 'a';
  assert_true(destination_parse(&to, name, MAX_HOST_LENGTH));
  assert_false(destination_parse(&to, name, sizeof name));
}

static void expect_hosts(bool (*has)(const cJSON *, const struct destination *), const char *json,
                         bool matches, const char *list) {
  cJSON *entries = cJSON_Parse(json);
  for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' ')) {
    struct destination to;
    assert_true(destination_parse(&to, list, length));
    expect(has(entries, &to) == matches, list);
  }
  cJSON_Delete(entries);
}

static void a_rule_matches_its_host_and_ports_alone(void **state) {
  (void)state;
  const char *rules = "[\"a.test\", \"*.b.test\", \"c.test:81\", \"10.0.0.1\", \"[fd00::1]:82\","
                      "\"*\", \"*.\", \"*.0.0.2\", \"*.10.0.0.1\", null]";
  expect_hosts(hosts_allow, rules, true,
               "a.test:80 a.test:443 x.b.test:443 x.y.b.test:80 c.test:81 10.0.0.1:80 "
               "[fd00:0::1]:82");
  expect_hosts(hosts_allow, rules, false,
               "a.test:81 x.a.test:80 xa.test:80 a.test.x:80 b.test:80 xb.test:80 x.b.test:22 "
               "c.test:80 10.0.0.2:80 [fd00::1]:80");
}

static void the_upstream_proxy_is_bypassed_as_no_proxy_says(void **state) {
  (void)state;
  const char *list = "[\"a.test\", \".b.test\", \"c.test:81\", \"10.0.0.0/8\", \"\"]";
  expect_hosts(bypass_has, list, true, "a.test:1 x.a.test:1 b.test:1 c.test:81 10.1.1.1:1");
  expect_hosts(bypass_has, list, false, "xa.test:1 c.test:80 11.1.1.1:1");
  expect_hosts(bypass_has, "[\"*\"]", true, "any.test:1");
}

static struct proxy_request parse(const char *head, struct buffer *forwarded) {
  struct proxy_request request;
  assert_int_equal(head_measure(head, strlen(head), &(size_t){0}), strlen(head));
  proxy_request_parse(&request, head, strlen(head), forwarded);
  return request;
}

static void a_request_is_forwarded_for_the_host_in_its_target(void **state) {
  (void)state;
  struct buffer out = {0};
  struct proxy_request request =
      parse("PUT HTTP://[FD00::1]:81/a?b HTTP/1.0\nhOsT: other\nConnection: keep-alive\n"
            "Proxy-Authorization: x\nUpgrade: h2c\nContent-Length:  3 \n\n",
            &out);
  assert_int_equal(request.kind, PROXY_HTTP);
  assert_string_equal(out.data, "PUT /a?b HTTP/1.0\r\nHost: [fd00::1]:81\r\n"
                                "Content-Length:  3 \r\nConnection: close\r\n\r\n");
  assert_int_equal(body_feed(&request.body, "abcGET", 6), 3);
  buffer_fini(&out);
}

static void what_could_be_read_in_two_ways_is_malformed(void **state) {
  (void)state;
  static const char *const heads[] = {
      "CONNECT a.test HTTP/1.1\n\n",
      "CONNECT a.test:443 HTTP/2.0\n\n",
      "GET / HTTP/1.1\nHost: a.test\n\n",
      "GET ftp://a.test/ HTTP/1.1\n\n",
      "GET http://a.test@b.test/ HTTP/1.1\n\n",
      "GET http://a.test\\.b.test/ HTTP/1.1\n\n",
      "GET http://a.test/a b HTTP/1.1\n\n",
      "GET http://a.test/ HTTP/1.1\nA: b\rHost: c\n\n",
      "GET http://a.test/ HTTP/1.1\nHost : c\n\n",
      "GET http://a.test/ HTTP/1.1\nA: b\n Host: c\n\n",
      "PUT http://a.test/ HTTP/1.1\nContent-Length: 1\nContent-Length: 2\n\n",
      "PUT http://a.test/ HTTP/1.1\nContent-Length: 1\nTransfer-Encoding: chunked\n\n",
      "PUT http://a.test/ HTTP/1.1\nContent-Length: -1\n\n",
      "PUT http://a.test/ HTTP/1.1\nContent-Length: 18446744073709551617\n\n",
      "PUT http://a.test/ HTTP/1.1\nTransfer-Encoding: gzip, chunked\n\n",
  };
  for (size_t i = 0; i < COUNT_OF(heads); i++) {
    struct buffer out = {0};
    expect(parse(heads[i], &out).kind == PROXY_MALFORMED && out.length == 0, heads[i]);
    buffer_fini(&out);
  }
}

static void a_chunked_body_ends_after_its_trailers_however_it_is_cut(void **state) {
  (void)state;
  const char *text = "A;x=y\r\n0\r\n\r\n67890\r\n0\r\nT: v\r\n\r\nrest";
  for (size_t cut = 0; cut <= strlen(text); cut++) {
    struct body body = {.state = BODY_CHUNK_START};
    size_t used = body_feed(&body, text, cut);
    used += body_feed(&body, text + cut, strlen(text) - cut);
    assert_string_equal(text + used, "rest");
    assert_int_equal(body.state, BODY_ENDED);
  }
  static const char *const bad[] = {"\r\n",    "1\nx", "g",
                                    "1\r\nxy", "1;\n", "10000000000000001\r\n"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    struct body body = {.state = BODY_CHUNK_START};
    body_feed(&body, bad[i], strlen(bad[i]));
    expect(body.state == BODY_INVALID, bad[i]);
  }
}

static void a_head_past_the_limit_never_ends(void **state) {
  (void)state;
  static char head[MAX_HEAD_BYTES + 1];
  memset(head, 'x', sizeof head);
  head[MAX_HEAD_BYTES - 1] = head[MAX_HEAD_BYTES] = '\n';
  assert_int_equal(head_measure(head, sizeof head, &(size_t){0}), 0);
  assert_int_equal(head_measure(head + 1, MAX_HEAD_BYTES, &(size_t){0}), MAX_HEAD_BYTES);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(only_public_addresses_pass),
      cmocka_unit_test(ipv4_inside_ipv6_is_judged_as_ipv4),
      cmocka_unit_test(the_hosts_own_addresses_are_refused_in_every_form),
      cmocka_unit_test(a_range_opens_what_it_holds_and_no_more),
      cmocka_unit_test(a_wide_range_opens_no_metadata_service),
      cmocka_unit_test(a_host_has_one_spelling),
      cmocka_unit_test(a_rule_matches_its_host_and_ports_alone),
      cmocka_unit_test(the_upstream_proxy_is_bypassed_as_no_proxy_says),
      cmocka_unit_test(a_request_is_forwarded_for_the_host_in_its_target),
      cmocka_unit_test(what_could_be_read_in_two_ways_is_malformed),
      cmocka_unit_test(a_chunked_body_ends_after_its_trailers_however_it_is_cut),
      cmocka_unit_test(a_head_past_the_limit_never_ends),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
