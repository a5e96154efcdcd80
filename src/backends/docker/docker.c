#include "backends/docker/docker.h"

#include "backends/docker/engine.h"
#include "backends/docker/ops.h"

const struct backend docker_backend = {
    .name = "docker",
    .isolated = true,
    .release = engine_release,
    .attach = docker_attach,
    .prepare = docker_prepare,
    .list = docker_list,
    .create = docker_create,
    .resume = docker_resume,
    .pause = docker_pause,
    .stop = docker_stop,
    .destroy = docker_destroy,
};
