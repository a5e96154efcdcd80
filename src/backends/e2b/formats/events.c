#include "backends/e2b/formats/events.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/json.h"
#include "core/memory.h"

enum { FLAG_MESSAGE = 0, FLAG_END_OF_STREAM = 2 };

void envelope_append(struct buffer *out, const char *json) {
  char header[ENVELOPE_HEADER_BYTES] = {FLAG_MESSAGE};
  bytes_put_u32(header + 1, (uint32_t)strlen(json));
  buffer_append(out, header, sizeof header);
  buffer_append_string(out, json);
}

void input_append(struct buffer *out, uint32_t pid, const char *bytes, size_t length) {
  buffer_printf(out, "{\"process\":{\"pid\":%" PRIu32 "},\"input\":{\"stdin\":\"", pid);
  char *text = buffer_reserve(out, (length + 2) / 3 * 4 + 1);
  int written = EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)bytes, (int)length);
  buffer_truncate(out, out->length + (size_t)written);
  buffer_append_string(out, "\"}}");
}

static bool reject(struct error *error, const char *what) {
  return error_set_reason(error, FAIL_BACKEND, "runner.misbehaved", "the sandbox sent %s", what);
}

static bool emit_output(struct event_decoder *decoder, enum process_event_type type,
                        const char *base64, struct error *error) {
  size_t length = strlen(base64);
  if (length == 0) return true;
  unsigned char *bytes = memory_alloc(length);
  int decoded = EVP_DecodeBlock(bytes, (const unsigned char *)base64, (int)length);
  /* OpenSSL skips blanks at the ends, and counts the padding as zero bytes. */
  bool is_valid = length % 4 == 0 && decoded == (int)(length / 4 * 3);
  if (is_valid) {
    size_t padding = (size_t)(base64[length - 1] == '=') + (size_t)(base64[length - 2] == '=');
    struct process_event event = {type, 0, (const char *)bytes, (size_t)decoded - padding};
    decoder->on_event(decoder, &event);
  }
  free(bytes);
  return is_valid || reject(error, "output that is not base64");
}

static bool emit_end(struct event_decoder *decoder, const char *how) {
  decoder->ended = true;
  decoder->on_event(decoder, &(struct process_event){PROCESS_ENDED, 0, how, strlen(how)});
  return true;
}

static bool emit_start(struct event_decoder *decoder, uint64_t pid, struct error *error) {
  if (pid == 0 || pid > UINT32_MAX) return reject(error, "no process id");
  decoder->on_event(decoder, &(struct process_event){PROCESS_STARTED, (uint32_t)pid, "", 0});
  return true;
}

/* Keepalives, and events of later versions, have none of these members. */
static bool emit(struct event_decoder *decoder, const cJSON *event, struct error *error) {
  const cJSON *start = json_member(event, "start");
  const cJSON *data = json_member(event, "data");
  const cJSON *end = json_member(event, "end");
  if (start) return emit_start(decoder, json_uint(start, "pid", 0), error);
  if (end) return emit_end(decoder, json_string(end, "status", "no status"));
  return emit_output(decoder, PROCESS_STDOUT, json_string(data, "stdout", ""), error) &&
         emit_output(decoder, PROCESS_STDERR, json_string(data, "stderr", ""), error);
}

static bool open_envelope(struct event_decoder *decoder, struct error *error) {
  const struct buffer *envelope = &decoder->envelope;
  cJSON *json = cJSON_ParseWithLength(envelope->data + ENVELOPE_HEADER_BYTES,
                                      envelope->length - ENVELOPE_HEADER_BYTES);
  bool is_valid = cJSON_IsObject(json) || reject(error, "an event that is not JSON");
  if (is_valid && envelope->data[0] == FLAG_END_OF_STREAM) {
    emit_end(decoder, json_string(json_member(json, "error"), "message", "no status"));
  } else if (is_valid) {
    is_valid = emit(decoder, json_member(json, "event"), error);
  }
  cJSON_Delete(json);
  buffer_truncate(&decoder->envelope, 0);
  return is_valid;
}

static bool check_header(const char *header, struct error *error) {
  if (header[0] != FLAG_MESSAGE && header[0] != FLAG_END_OF_STREAM) {
    return reject(error, "something other than a Connect stream");
  }
  return bytes_get_u32(header + 1) <= ENVELOPE_MAX_BYTES || reject(error, "too large an event");
}

static size_t count_missing(const struct buffer *envelope) {
  size_t payload = envelope->length < ENVELOPE_HEADER_BYTES ? 0 : bytes_get_u32(envelope->data + 1);
  return ENVELOPE_HEADER_BYTES + payload - envelope->length;
}

bool event_decode(struct event_decoder *decoder, const char *bytes, size_t length,
                  struct error *error) {
  struct buffer *envelope = &decoder->envelope;
  for (size_t used = 0; used < length && !decoder->ended;) {
    size_t taken = size_min(count_missing(envelope), length - used);
    buffer_append(envelope, bytes + used, taken);
    used += taken;
    if (envelope->length < ENVELOPE_HEADER_BYTES) break;
    if (!check_header(envelope->data, error)) return false;
    if (count_missing(envelope) == 0 && !open_envelope(decoder, error)) return false;
  }
  return true;
}

void event_decoder_fini(struct event_decoder *decoder) {
  buffer_fini(&decoder->envelope);
}
