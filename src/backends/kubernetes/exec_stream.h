/* An exec's WebSocket as a transport: what is written goes to the program's input, and its output
 * is delivered. */
#pragma once

#include "backends/kubernetes/formats/websocket.h"
#include "core/async/transport.h"
#include "net/http.h"

/* The reasons that the transport ends with, if the server says that the exec is over. */
#define EXEC_ENDED "kubernetes.program-ended"     /* the program ran, and has an exit code */
#define EXEC_NOT_RUNNING "kubernetes.not-running" /* the pod or its container */
#define EXEC_FAILED "kubernetes.exec-failed"

/* Whether these words of the cluster mean EXEC_NOT_RUNNING. It has no code for that. */
bool exec_says_not_running(const char *message);

/* Takes the connection, which has nothing on it yet, and `request`, a head that is completed with
 * the offer. It succeeds in two ways: the server upgrades, which sets `*transport` but does not
 * prove that the program runs; or it refuses, which fills in the empty `refusal`. */
struct op *kubernetes_stream_open(struct driver *, struct transport *connection,
                                  struct buffer *request, const struct websocket_offer *,
                                  struct http_reply *refusal, struct transport **transport);

/* The program's exit code, once the transport has ended with EXEC_ENDED. */
int kubernetes_stream_exit_code(const struct transport *);
