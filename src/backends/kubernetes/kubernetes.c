#include "backends/kubernetes/kubernetes.h"

#include "backends/kubernetes/api.h"

const struct backend kubernetes_backend = {
    .name = "kubernetes",
    .isolated = true,
    .release = api_release,
    .attach = kubernetes_attach,
    .prepare = kubernetes_prepare,
    .verify = kubernetes_verify,
    .list = kubernetes_list,
    .create = kubernetes_create,
    .bind = kubernetes_bind,
    .resume = kubernetes_resume,
    .pause = kubernetes_pause,
    .destroy = kubernetes_destroy,
    .measure = kubernetes_measure,
};
