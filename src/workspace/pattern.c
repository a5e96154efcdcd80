#include "workspace/pattern.h"

#include <stdint.h>
#include <string.h>

#include "workspace/os/syntax.h"
#include "workspace/path.h"

/* One name of a path or a pattern, or what is left of it. */
struct span {
  const char *at, *end;
};

static struct span first_name(const char *text) {
  return (struct span){text, text + strcspn(text, "/")};
}

static const char *after(struct span name) {
  return name.end + (*name.end == '/');
}

/* A character's bytes as one number, which sorts as code points do. Capitals become small. */
static uint32_t take_character(struct span *text) {
  uint32_t character = (unsigned char)*text->at++;
  if (character >= 'A' && character <= 'Z') return character - 'A' + 'a';
  while (character >= 0xc0 && text->at < text->end && (*text->at & 0xc0) == 0x80)
    character = character << 8 | (unsigned char)*text->at++;
  return character;
}

static bool is_in_set(struct span set, uint32_t character) {
  bool is_negated = *set.at == '!' || *set.at == '^', found = false;
  for (set.at += is_negated; set.at < set.end;) {
    uint32_t low = take_character(&set), high = low;
    if (set.end - set.at > 1 && *set.at == '-') {
      set.at++;
      high = take_character(&set);
    }
    found |= character >= low && character <= high;
  }
  return found != is_negated;
}

/* Brackets are common in real names, so a set also matches its own text. */
static bool take_set(struct span *wanted, const char *closing, struct span *name) {
  struct span set = {wanted->at + 1, closing}, own = {wanted->at, closing + 1}, rest = *name;
  wanted->at = own.end;
  bool is_own_text = true;
  while (is_own_text && own.at < own.end)
    is_own_text = rest.at < rest.end && take_character(&own) == take_character(&rest);
  if (!is_own_text) return is_in_set(set, take_character(name));
  *name = rest;
  return true;
}

/* Takes anything but a star from the pattern, and what it should match from the name. */
static bool take_one(struct span *wanted, struct span *name) {
  size_t left = (size_t)(wanted->end - wanted->at);
  const char *closing =
      *wanted->at == '[' && left > 2 ? memchr(wanted->at + 2, ']', left - 2) : NULL;
  if (closing) return take_set(wanted, closing, name);
  uint32_t expected = take_character(wanted);
  return take_character(name) == expected || expected == '?';
}

/* Only the latest star is ever tried again, so no pattern takes exponential time. */
static bool name_matches(struct span wanted, struct span name) {
  const char *after_star = NULL;
  struct span retry = name;
  while (name.at < name.end) {
    if (wanted.at < wanted.end && *wanted.at == '*') {
      after_star = ++wanted.at;
      retry = name;
    } else if (wanted.at == wanted.end || !take_one(&wanted, &name)) {
      if (!after_star) return false;
      (void)take_character(&retry);
      name = retry;
      wanted.at = after_star;
    }
  }
  while (wanted.at < wanted.end && *wanted.at == '*') wanted.at++;
  return wanted.at == wanted.end;
}

/* Bit n of a `places` is set if the path so far can be matched by the pattern's first n names. */
struct matcher {
  struct span names[PATTERN_MAX_NAMES];
  size_t count;
  uint64_t globstars; /* the places before a `**` */
};

static uint64_t bit(size_t place) {
  return (uint64_t)1 << place;
}

static void read_names(struct matcher *matcher, const char *text) {
  for (; *text && matcher->count < PATTERN_MAX_NAMES; matcher->count++) {
    struct span name = matcher->names[matcher->count] = first_name(text);
    if (name.end - name.at == 2 && memcmp(name.at, "**", 2) == 0)
      matcher->globstars |= bit(matcher->count);
    text = after(name);
  }
}

static uint64_t skip_globstars(const struct matcher *matcher, uint64_t places) {
  for (size_t i = 0; i < matcher->count; i++) places |= (places & matcher->globstars & bit(i)) << 1;
  return places;
}

static uint64_t advance(const struct matcher *matcher, uint64_t places, struct span name) {
  uint64_t next = places & matcher->globstars;
  for (size_t i = 0; i < matcher->count; i++)
    if ((places & bit(i)) && name_matches(matcher->names[i], name)) next |= bit(i + 1);
  return skip_globstars(matcher, next);
}

struct pattern_match pattern_match(const struct pattern *pattern, const char *real_path) {
  const char *rest = pattern->base ? path_below_any_case(real_path, pattern->base)
                                   : real_path + syntax_anchor_length(real_path);
  if (!rest)
    return (struct pattern_match){.may_be_below = pattern->base &&
                                                  path_below_any_case(pattern->base, real_path)};
  struct matcher matcher = {0};
  read_names(&matcher, pattern->names);
  struct pattern_match match = {0};
  uint64_t places = skip_globstars(&matcher, bit(0));
  for (size_t depth = pattern->base ? path_depth(pattern->base) : 0; *rest && places;) {
    struct span name = first_name(rest);
    places = advance(&matcher, places, name);
    depth++;
    if (places & bit(matcher.count)) match.depth = depth;
    rest = after(name);
  }
  match.may_be_below = (places & ~bit(matcher.count)) != 0;
  match.at_any_depth = (places & matcher.globstars) != 0;
  return match;
}
