/* Threads for work that may wait, which a worker must never do. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* On any core that the process had at its start, and deaf to signals. False with errno set. */
bool helper_thread_start(pthread_t *thread, void *(*body)(void *), void *context);
