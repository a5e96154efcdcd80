#pragma once

#include <stdbool.h>

#include "core/attributes.h"

/* An intrusive circular list. The same type is the head and the node that a member embeds. */
struct list {
  struct list *previous, *next;
};

static inline void list_init(struct list *list) {
  list->previous = list->next = list;
}

/* For a node: it is in no list. */
static inline bool list_is_empty(const struct list *list) {
  return list->next == list;
}

static inline void list_append(struct list *head, struct list *node) {
  node->previous = head->previous;
  node->next = head;
  head->previous->next = node;
  head->previous = node;
}

/* Harmless for an initialised node that is in no list. */
static inline void list_remove(struct list *node) {
  node->previous->next = node->next;
  node->next->previous = node->previous;
  list_init(node);
}

/* Removes and returns the first node, or NULL. */
static inline struct list *list_shift(struct list *head) {
  struct list *first = head->next;
  if (first == head) return NULL;
  head->next = first->next;
  first->next->previous = head;
  list_init(first);
  return first;
}

/* The body may remove `node`, and no other. */
#define list_for_each(node, head)                                                                  \
  for (struct list * (node) = (head)->next, *node##_next = (node)->next; (node) != (head);         \
       (node) = node##_next, node##_next = (node)->next)
