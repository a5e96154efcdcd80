// Loaded first by every Node of a sanitized run. A Node that it starts is sanitized too, and
// the other programs that tests start (sshd, dockerd, shells) are not.
for (const name of ['LD_PRELOAD', 'ASAN_OPTIONS', 'LSAN_OPTIONS', 'UBSAN_OPTIONS']) delete process.env[name]
process.execPath = process.env.SANITIZED_NODE ?? process.execPath
