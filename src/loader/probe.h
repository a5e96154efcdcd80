/* The loader's part in the proof that a pod has no network. Each returns an exit code. */
#pragma once

/* Accepts and closes connections on PROBE_PORT, until SIGTERM. */
int probe_listen(void);
/* Tries all targets at once, and prints a letter for each and a newline. A target is a pod's
 * numeric address, or "api" for the API server as the kubelet names it in the environment. The
 * letter is "y" if it connected, "n" if the network refused or stayed silent, and "?" if no attempt
 * could be made. Nothing is sent over a connection. */
int probe_dial(char **targets);
