#include "backends/e2b/e2b.h"

#include "backends/e2b/ops.h"
#include "backends/e2b/service.h"

const struct backend e2b_backend = {
    .name = "e2b",
    .isolated = true,
    .release = service_release,
    .attach = e2b_attach,
    .list = e2b_list,
    .create = e2b_create,
    .resume = e2b_resume,
    .pause = e2b_pause,
    .destroy = e2b_destroy,
    .renew = e2b_renew,
};
