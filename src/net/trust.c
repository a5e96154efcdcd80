#include "net/trust.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#include "core/memory.h"

struct trust {
  uv_work_t work;
  struct driver *driver;
  char *pem;
  X509_STORE *store;
  struct list waiters;
  bool parsed, closed;
};

/* On the thread pool. Text without a certificate leaves a store that trusts nobody. */
static void parse(uv_work_t *work) {
  struct trust *trust = work->data;
  trust->store = X509_STORE_new();
  BIO *text = BIO_new_mem_buf(trust->pem, -1);
  if (!trust->store || !text) abort(); /* out of memory */
  X509_STORE_set_flags(trust->store, X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
  for (X509 *authority; (authority = PEM_read_bio_X509(text, NULL, NULL, ""));) {
    X509_STORE_add_cert(trust->store, authority);
    X509_free(authority);
  }
  BIO_free(text);
  OPENSSL_thread_stop(); /* the thread is Node's, so leave none of our state on it */
}

static void trust_free(struct trust *trust) {
  X509_STORE_free(trust->store);
  free(trust->pem);
  free(trust);
}

static void on_parsed(uv_work_t *work, int status) {
  (void)status;
  struct trust *trust = work->data;
  struct driver *driver = trust->driver;
  trust->parsed = true;
  for (struct list *node; (node = list_shift(&trust->waiters));) {
    op_wake(container_of(node, struct trust_waiter, in_trust)->op);
  }
  if (trust->closed) trust_free(trust);
  driver_release(driver);
}

struct trust *trust_new(struct driver *driver, const char *pem) {
  struct trust *trust = memory_alloc(sizeof *trust);
  trust->driver = driver;
  trust->pem = string_copy(pem);
  trust->work.data = trust;
  list_init(&trust->waiters);
  driver_hold(driver);
  uv_queue_work(driver->loop, &trust->work, parse, on_parsed);
  return trust;
}

void trust_close(struct trust *trust) {
  if (!trust) return;
  if (trust->parsed) {
    trust_free(trust);
  } else {
    trust->closed = true;
    uv_cancel((uv_req_t *)&trust->work);
  }
}

bool trust_await(struct trust *trust, struct trust_waiter *waiter) {
  if (!trust->parsed && list_is_empty(&waiter->in_trust)) {
    list_append(&trust->waiters, &waiter->in_trust);
  }
  return trust->parsed;
}

void trust_apply(const struct trust *trust, void *ssl_context) {
  SSL_CTX_set1_cert_store(ssl_context, trust->store);
}
