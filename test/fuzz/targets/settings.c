/* A format's number in the first byte, and then a program's settings file. Whatever comes before a
 * line with a password, that password is never kept. Maven's format has no lines. */
#include "fuzz/support/fuzz.h"
#include "runner/confine/redact.h"

#define PASSWORD "hunter2"

void fuzz(struct input input) {
  if (input.length == 0) return;
  enum settings_format format = (uint8_t)input.bytes[0] % (FORMAT_MAVEN + 1);
  struct buffer text = {0};
  buffer_append(&text, input.bytes + 1, input.length - 1);
  bool is_checked = format != FORMAT_MAVEN && strlen(buffer_string(&text)) == text.length &&
                    !strstr(buffer_string(&text), PASSWORD);
  buffer_append_string(&text, "\npassword = " PASSWORD "\n");

  cJSON *entries = cJSON_CreateArray();
  bool is_whole = redact_read(format, text.data, entries);
  char *kept = redact_write(format, entries);
  REQUIRE(!is_checked || (!is_whole && !strstr(kept, PASSWORD)));
  free(kept);
  cJSON_Delete(entries);
  buffer_fini(&text);
}
