#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <curl/curl.h>
#include <string.h>

#include "net/head.h"
#include "net/http.h"

static void curl_is_built_with_http_and_https_alone(void **state) {
  (void)state;
  const curl_version_info_data *info = curl_version_info(CURLVERSION_NOW);
  assert_string_equal(info->protocols[0], "http");
  assert_string_equal(info->protocols[1], "https");
  assert_null(info->protocols[2]);
  assert_true(info->features & CURL_VERSION_ASYNCHDNS);
}

static void a_head_ends_at_its_blank_line_however_it_is_cut(void **state) {
  (void)state;
  const char *text = "HTTP/1.1 101 UPGRADED\r\nX-Next-Token: \t a:b \r\nEmpty:\r\n\r\nrest";
  for (size_t cut = 0; cut <= strlen(text); cut++) {
    struct http_head head = {0};
    size_t used = http_head_feed(&head, text, cut);
    used += http_head_feed(&head, text + cut, strlen(text) - cut);
    assert_string_equal(text + used, "rest");
    assert_int_equal(head.state, HTTP_HEAD_COMPLETE);
    assert_int_equal(head.status, 101);
    assert_string_equal(http_head_find(&head, "x-next-token"), "a:b");
    assert_string_equal(http_head_find(&head, "empty"), "");
    assert_null(http_head_find(&head, "x-next"));
    http_head_fini(&head);
  }
}

static void what_is_not_http_is_refused(void **state) {
  (void)state;
  const char *lines[] = {"\n",         "SSH-2.0-OpenSSH\r\n", "HTTP/1.\n",       "HTTP/1.1 20\n",
                         "HTTP/1.1\n", "HTTP/1.1 2000\n",     "HTTP/1.1 200x\n", "HTTP/2 200\n"};
  for (size_t i = 0; i < COUNT_OF(lines); i++) {
    struct http_head head = {0};
    http_head_feed(&head, lines[i], strlen(lines[i]));
    assert_int_equal(head.state, HTTP_HEAD_INVALID);
    http_head_fini(&head);
  }
}

static void a_head_past_the_limit_is_refused(void **state) {
  (void)state;
  for (int excess = 0; excess < 2; excess++) {
    struct buffer text = {0};
    buffer_printf(&text, "%-*s\n\n", HTTP_MAX_HEAD_BYTES - 2 + excess, "HTTP/1.1 200 OK");
    struct http_head head = {0};
    http_head_feed(&head, text.data, text.length);
    assert_int_equal(head.state, excess ? HTTP_HEAD_INVALID : HTTP_HEAD_COMPLETE);
    http_head_fini(&head);
    buffer_fini(&text);
  }
}

static void escaped_text_cannot_leave_its_part_of_a_url(void **state) {
  (void)state;
  struct buffer url = {0};
  url_append_escaped(&url, "aZ0-._~/?&=+% \n\xe4");
  assert_string_equal(url.data, "aZ0-._~%2F%3F%26%3D%2B%25%20%0A%E4");
  buffer_fini(&url);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(curl_is_built_with_http_and_https_alone),
      cmocka_unit_test(a_head_ends_at_its_blank_line_however_it_is_cut),
      cmocka_unit_test(what_is_not_http_is_refused),
      cmocka_unit_test(a_head_past_the_limit_is_refused),
      cmocka_unit_test(escaped_text_cannot_leave_its_part_of_a_url),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
