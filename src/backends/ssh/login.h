#pragma once

#include "backends/ssh/server.h"

/* Offers the certificate, the key and then the password, each at most once. FAIL_AUTH means that
 * trying again with the same settings would fail too. */
struct op *ssh_login(const struct ssh_server *, struct ssh_session *);
