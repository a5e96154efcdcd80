/* PCRE2 has no time limit, and its limit on steps starts anew at each position and does not count
 * scanning. So the plain code gets only short lines and few steps, which bounds its time. All else
 * goes to a second compilation, which calls back before each item of the pattern. */
#include "runner/search/matcher.h"

#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum {
  PLAIN_MAX_BYTES = 256,
  QUICK_MAX_BYTES = 512,
  QUICK_MAX_STEPS = 1000,
  BYTES_PER_QUESTION = 4096,
  CALLOUTS_PER_QUESTION = 256,
  JIT_STACK_MIN_BYTES = 32 * 1024,
  JIT_STACK_MAX_BYTES = 16 * 1024 * 1024,
  HEAP_MAX_KIB = 16 * 1024,
};

struct engine {
  pcre2_code *code;
  pcre2_match_context *context;
  bool is_jit;
};

struct matcher {
  struct engine quick, watched;
  pcre2_match_data *data;
  pcre2_jit_stack *stack;
  struct watchdog watchdog;
  bool is_plain;
  size_t bytes, callouts; /* since the last question */
};

static int on_callout(pcre2_callout_block *block, void *context) {
  (void)block;
  struct matcher *matcher = context;
  if (++matcher->callouts < CALLOUTS_PER_QUESTION) return 0;
  matcher->callouts = 0;
  return watchdog_allows(matcher->watchdog) ? 0 : PCRE2_ERROR_CALLOUT;
}

/* Returns 0 or PCRE2's error code. */
static int engine_init(struct engine *engine, const char *pattern, uint32_t options,
                       uint32_t max_steps) {
  int code;
  PCRE2_SIZE offset;
  engine->code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                               options | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
  if (!engine->code) return code;
  engine->context = pcre2_match_context_create(NULL);
  if (!engine->context) return PCRE2_ERROR_NOMEMORY;
  pcre2_set_match_limit(engine->context, max_steps);
  pcre2_set_heap_limit(engine->context, HEAP_MAX_KIB);
  /* Without executable memory, or under (*NO_JIT), the interpreter does the work. */
  size_t jit_size = 0;
  (void)pcre2_jit_compile(engine->code, PCRE2_JIT_COMPLETE);
  (void)pcre2_pattern_info(engine->code, PCRE2_INFO_JITSIZE, &jit_size);
  engine->is_jit = jit_size > 0;
  return 0;
}

static void engine_fini(struct engine *engine) {
  pcre2_match_context_free(engine->context);
  pcre2_code_free(engine->code);
}

/* Words and choices of words take linear time, and match the same wherever a line begins or ends.
 */
static bool is_plain(const char *pattern) {
  static const char any_case[] = "(?i)";
  if (strncmp(pattern, any_case, strlen(any_case)) == 0) pattern += strlen(any_case);
  return strlen(pattern) <= PLAIN_MAX_BYTES && !strpbrk(pattern, "\\^$[(?*+{");
}

struct matcher *matcher_new(const char *pattern, const char *what, struct watchdog watchdog,
                            struct error *error) {
  struct matcher *matcher = memory_alloc(sizeof *matcher);
  matcher->watchdog = watchdog;
  matcher->is_plain = is_plain(pattern);
  matcher->data = pcre2_match_data_create(1, NULL);
  int code = matcher->data ? 0 : PCRE2_ERROR_NOMEMORY;
  if (!code) code = engine_init(&matcher->quick, pattern, 0, QUICK_MAX_STEPS);
  if (!code) code = engine_init(&matcher->watched, pattern, PCRE2_AUTO_CALLOUT, UINT32_MAX);
  if (code) {
    PCRE2_UCHAR cause[256];
    (void)pcre2_get_error_message(code, cause, sizeof cause);
    error_set(error, FAIL_INVALID, "search: the %s is not valid: %s", what, (const char *)cause);
    matcher_free(matcher);
    return NULL;
  }
  matcher->stack = pcre2_jit_stack_create(JIT_STACK_MIN_BYTES, JIT_STACK_MAX_BYTES, NULL);
  pcre2_jit_stack_assign(matcher->watched.context, NULL, matcher->stack);
  pcre2_set_callout(matcher->watched.context, on_callout, matcher);
  return matcher;
}

void matcher_free(struct matcher *matcher) {
  if (!matcher) return;
  engine_fini(&matcher->watched);
  engine_fini(&matcher->quick);
  pcre2_jit_stack_free(matcher->stack);
  pcre2_match_data_free(matcher->data);
  free(matcher);
}

static int engine_run(const struct engine *engine, const struct line *line,
                      pcre2_match_data *data) {
  uint32_t options = PCRE2_NO_UTF_CHECK | (line->cut_before ? PCRE2_NOTBOL : 0) |
                     (line->cut_after ? PCRE2_NOTEOL : 0);
  return (engine->is_jit ? pcre2_jit_match : pcre2_match)(
      engine->code, (PCRE2_SPTR)line->text, line->length, 0, options, data, engine->context);
}

enum match matcher_find(struct matcher *matcher, const struct line *line, size_t *start) {
  matcher->bytes += line->length + 1;
  if (matcher->bytes >= BYTES_PER_QUESTION) {
    matcher->bytes = 0;
    if (!watchdog_allows(matcher->watchdog)) return MATCH_INTERRUPTED;
  }
  int result = PCRE2_ERROR_MATCHLIMIT;
  if (line->length <= QUICK_MAX_BYTES) result = engine_run(&matcher->quick, line, matcher->data);
  if (result < PCRE2_ERROR_NOMATCH) result = engine_run(&matcher->watched, line, matcher->data);

  if (result == PCRE2_ERROR_NOMATCH) return MATCH_NONE;
  if (result == PCRE2_ERROR_CALLOUT) return MATCH_INTERRUPTED;
  if (result < 0) return MATCH_TOO_COMPLEX;
  *start = size_min(pcre2_get_ovector_pointer(matcher->data)[0], line->length);
  return MATCH_FOUND;
}

bool matcher_rules_out(struct matcher *matcher, const char *text, size_t length) {
  struct line all = {.text = text, .length = length};
  return matcher->is_plain &&
         engine_run(&matcher->quick, &all, matcher->data) == PCRE2_ERROR_NOMATCH;
}
