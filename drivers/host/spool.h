/* A stream whose writer never waits: a thread of its own passes the bytes on to a file. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>
#include <sys/queue.h>

#include "host/helper_thread.h"

struct spool {
    FILE *stream; /* NULL unless it is open */
    int descriptor;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, chunk) chunks;
    atomic_size_t held;
    atomic_bool is_closing;
    int error; /* the thread's first errno */
    char buffer[1 << 16];
};

/* The descriptor stays the caller's. The spool must stay where it is. False with errno set. */
bool spool_open(struct spool *spool, int descriptor);

/* Its reader is so far behind that nothing more should be written. */
bool spool_is_full(const struct spool *spool);

/* Waits for as long as the file takes bytes. Returns an errno, unless all were written. */
int spool_close(struct spool *spool);
