/* Where other threads ask the worker for a reading. It only copies numbers, and never waits. */
#pragma once

#include <pthread.h>

#include "host/watch.h"
#include "telemetry/reading.h"

struct board {
    struct watch bell;
    struct fabric *fabric;
    const struct fidelity *fidelity; /* or NULL */
    pthread_mutex_t turn;            /* among those who ask */
    pthread_mutex_t lock;
    pthread_cond_t posted;
    struct reading *reading;
    bool is_open, is_wanted;
};

bool board_open(struct board *board, struct watcher *watcher, struct fabric *fabric);

/* For any thread but the worker. NULL if the fabric is not running. */
struct reading *board_ask(struct board *board);

/* Those who ask get NULL from now on. */
void board_close(struct board *board);
