/* A claim for each conversation, and a pod on it while it is awake. js/service/kinds/kubernetes/
 * makes the settings. */
#pragma once

#include "backends/backend.h"

extern const struct backend kubernetes_backend;

/* Its slots. */
struct op *kubernetes_prepare(struct provider *);
struct op *kubernetes_verify(struct provider *, bool *is_refuted);
struct op *kubernetes_list(struct provider *, struct sandbox_list *);
struct op *kubernetes_create(struct provider *, struct sandbox *, bool *adopted);
struct op *kubernetes_bind(struct provider *, struct sandbox *, const char *conversation);
struct op *kubernetes_resume(struct provider *, struct sandbox *);
struct op *kubernetes_pause(struct provider *, struct sandbox *);
struct op *kubernetes_destroy(struct provider *, struct sandbox *);
struct op *kubernetes_measure(struct provider *, const char *id, uint64_t *bytes);
struct op *kubernetes_attach(struct provider *, struct sandbox *, struct transport **);
