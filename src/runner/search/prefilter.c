/* Reads as much of PCRE2's syntax as people use. Anything else gives up on the whole pattern, which
 * costs time and never a match. */
#include "runner/search/prefilter.h"

#include <stdlib.h>
#include <string.h>

#include "workspace/utf8.h"

enum {
  NO_CHARACTER = 0,
  LONG_ENOUGH_BYTES = 8, /* beyond this, a needle is hardly rarer for being longer */
  MAX_DEPTH = 32,        /* PCRE2 takes 250, and each costs 1.6 KiB or more of a thread's stack */
};

static const char DIGITS[] = "0123456789";
static const char HEX_DIGITS[] = "0123456789abcdefABCDEF";

struct parser {
  const char *at;
  unsigned depth;
  bool any_case; /* stays set after the group that set it, which only lets more lines through */
  bool gave_up;
};

static void give_up(struct parser *parser) {
  parser->gave_up = true;
  parser->at = "";
}

static bool take(struct parser *parser, const char *text) {
  bool is_next = strncmp(parser->at, text, strlen(text)) == 0;
  if (is_next) parser->at += strlen(text);
  return is_next;
}

static bool is_one_of(char byte, const char *set) {
  return byte && strchr(set, byte);
}

static bool is_alphanumeric(char byte) {
  return is_one_of(byte, DIGITS) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static void skip_past(struct parser *parser, char closing) {
  const char *found = strchr(parser->at, closing);
  if (found)
    parser->at = found + 1;
  else
    give_up(parser);
}

static uint32_t take_character(struct parser *parser) {
  uint32_t character = NO_CHARACTER;
  size_t size = utf8_decode(parser->at, strnlen(parser->at, UTF8_MAX_BYTES), &character);
  parser->at += size;
  if (size == 0) give_up(parser);
  return character;
}

static uint32_t take_hex(struct parser *parser) {
  bool has_braces = take(parser, "{");
  size_t count = strspn(parser->at, HEX_DIGITS);
  uint32_t character = (uint32_t)strtoul(parser->at, NULL, 16);
  parser->at += count;
  if (has_braces ? !take(parser, "}") : count != 2) give_up(parser);
  return character;
}

/* After a backslash. Gives the character, if the escape stands for just one. */
static uint32_t take_escape(struct parser *parser) {
  char letter = *parser->at;
  if (!is_alphanumeric(letter)) return take_character(parser);
  parser->at++;
  if (letter == 't') return '\t';
  if (letter == 'x') return take_hex(parser);
  if (is_one_of(letter, "pP") && *parser->at == '{')
    skip_past(parser, '}');
  else if (!is_one_of(letter, "dDwWsShHvVbBAzZGKRXnrfea"))
    give_up(parser);
  return NO_CHARACTER;
}

/* After a "[". */
static void skip_class(struct parser *parser) {
  (void)take(parser, "^");
  (void)take(parser, "]");
  while (*parser->at && *parser->at != ']') {
    if (take(parser, "\\")) {
      (void)take_escape(parser);
    } else if (take(parser, "[:")) {
      parser->at += strspn(parser->at, "^abcdefghijklmnopqrstuvwxyz");
      if (!take(parser, ":]")) give_up(parser);
    } else {
      parser->at++;
    }
  }
  if (!take(parser, "]")) give_up(parser);
}

enum repeat { REPEAT_ONCE, REPEAT_SOME, REPEAT_ANY };

/* Braces that only look like a count, and the "?" of a lazy repeat, make less seem required. */
static enum repeat take_repeat(struct parser *parser) {
  for (enum repeat repeat = REPEAT_ONCE;;) {
    const char *at = parser->at;
    size_t inside = *at == '{' ? strspn(at + 1, "0123456789, \t") : 0;
    bool is_count = *at == '{' && at[1 + inside] == '}';
    if (!is_count && !is_one_of(*at, "*+?")) return repeat;
    bool is_needed = is_count ? strtoul(at + 1, NULL, 10) > 0 : *at == '+';
    repeat = is_needed && repeat != REPEAT_ANY ? REPEAT_SOME : REPEAT_ANY;
    parser->at += is_count ? inside + 2 : 1;
  }
}

/* Each further needle takes a pass of its own. */
static size_t worth(const struct prefilter *choices) {
  size_t shortest = LONG_ENOUGH_BYTES;
  for (size_t i = 0; i < choices->count; i++)
    shortest = size_min(shortest, choices->needles[i].length);
  return choices->count ? (shortest + 1) * PREFILTER_MAX_CHOICES - choices->count : 0;
}

static void keep_better(struct prefilter *best, const struct prefilter *other) {
  if (worth(other) > worth(best)) *best = *other;
}

static void end_run(struct prefilter *best, struct needle *run) {
  if (run->length > 0) keep_better(best, &(struct prefilter){.count = 1, .needles = {*run}});
  *run = (struct needle){0};
}

/* Chinese, Japanese and Korean have no case. */
static bool needle_can_fold(uint32_t character) {
  return character < 0x80 || (character >= 0x3000 && character <= 0x9FFF) ||
         (character >= 0xAC00 && character <= 0xD7A3);
}

static bool extend_run(struct needle *run, uint32_t character, bool any_case) {
  if (character == NO_CHARACTER || character == '\n' || character == '\r') return false;
  if (any_case && !needle_can_fold(character)) return false;
  struct buffer bytes = {0};
  utf8_append(&bytes, character);
  needle_append(run, bytes.data, bytes.length, any_case);
  buffer_fini(&bytes);
  return true;
}

static void take_branches(struct parser *, struct prefilter *choices);

/* After a "(". */
static void take_group(struct parser *parser, struct prefilter *choices) {
  bool looks_around =
      take(parser, "?=") || take(parser, "?!") || take(parser, "?<=") || take(parser, "?<!");
  if (looks_around || take(parser, "?>") || take(parser, "?|")) {
    /* Its branches follow. */
  } else if (take(parser, "?<") || take(parser, "?P<")) {
    if (*parser->at == '*') give_up(parser);
    skip_past(parser, '>');
  } else if (take(parser, "?")) {
    for (; is_one_of(*parser->at, "imnsJU^-"); parser->at++) parser->any_case |= *parser->at == 'i';
    if (*parser->at != ')' && !take(parser, ":")) give_up(parser);
  } else if (*parser->at == '*') {
    give_up(parser);
  }
  if (++parser->depth > MAX_DEPTH) give_up(parser);
  take_branches(parser, choices);
  parser->depth--;
  if (!take(parser, ")")) give_up(parser);
  if (looks_around) choices->count = 0;
}

/* Gives the character, if the item stands for just one. */
static uint32_t take_item(struct parser *parser, struct prefilter *group) {
  if (take(parser, "\\")) return take_escape(parser);
  if (take(parser, "("))
    take_group(parser, group);
  else if (take(parser, "["))
    skip_class(parser);
  else if (is_one_of(*parser->at, ".^$"))
    parser->at++;
  else
    return take_character(parser);
  return NO_CHARACTER;
}

static void take_branch(struct parser *parser, struct prefilter *best) {
  struct needle run = {0};
  best->count = 0;
  while (*parser->at && !is_one_of(*parser->at, "|)")) {
    struct prefilter group = {0};
    uint32_t character = take_item(parser, &group);
    enum repeat repeat = take_repeat(parser);
    bool extends = repeat != REPEAT_ANY && extend_run(&run, character, parser->any_case);
    if (!extends || repeat != REPEAT_ONCE) end_run(best, &run);
    if (repeat != REPEAT_ANY) keep_better(best, &group);
  }
  end_run(best, &run);
}

static void take_branches(struct parser *parser, struct prefilter *choices) {
  bool covers_all = true;
  choices->count = 0;
  do {
    struct prefilter branch;
    take_branch(parser, &branch);
    covers_all &= branch.count > 0 && choices->count + branch.count <= PREFILTER_MAX_CHOICES;
    for (size_t i = 0; covers_all && i < branch.count; i++)
      choices->needles[choices->count++] = branch.needles[i];
  } while (take(parser, "|"));
  if (!covers_all) choices->count = 0;
}

static bool folds_letter(const struct prefilter *prefilter, uint8_t letter) {
  for (size_t i = 0; i < prefilter->count; i++) {
    const struct needle *needle = &prefilter->needles[i];
    for (size_t at = 0; at < needle->length; at++) {
      if (needle->case_bits[at] && (uint8_t)needle->bytes[at] == letter) return true;
    }
  }
  return false;
}

void prefilter_init(struct prefilter *prefilter, const char *pattern) {
  /* The Kelvin sign and the long s are the only other cases of ASCII letters. */
  static const struct {
    uint8_t letter;
    const char *other;
  } cases[] = {{'k', "\xE2\x84\xAA"}, {'s', "\xC5\xBF"}};

  struct parser parser = {.at = pattern};
  take_branches(&parser, prefilter);
  if (parser.gave_up || *parser.at) prefilter->count = 0;
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    if (!folds_letter(prefilter, cases[i].letter)) continue;
    struct needle other = {0};
    needle_append(&other, cases[i].other, strlen(cases[i].other), false);
    prefilter->needles[prefilter->count++] = other;
  }
}

void prefilter_begin(struct prefilter_pass *pass, const struct prefilter *prefilter,
                     const char *from, const char *end, bool is_ascii) {
  pass->prefilter = prefilter;
  pass->end = end;
  for (size_t i = 0; i < prefilter->count; i++) {
    const struct needle *needle = &prefilter->needles[i];
    pass->next[i] = is_ascii && needle->is_beyond_ascii ? end : needle_find(needle, from, end);
  }
}

const char *prefilter_next(struct prefilter_pass *pass, const char *from) {
  const struct prefilter *prefilter = pass->prefilter;
  const char *first = prefilter->count ? pass->end : from;
  for (size_t i = 0; i < prefilter->count; i++) {
    if (pass->next[i] < from) pass->next[i] = needle_find(&prefilter->needles[i], from, pass->end);
    if (pass->next[i] < first) first = pass->next[i];
  }
  return first;
}
