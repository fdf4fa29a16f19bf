/* Threads for work that may wait, which a worker must never do. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

typedef void *thread_body(void *context);

/* It is deaf to signals. False with errno set. */
bool helper_thread_start_on(pthread_t *thread, const cpu_set_t *cores, thread_body *body,
                            void *context);

/* The same, on any core that the process had at its start. */
bool helper_thread_start(pthread_t *thread, thread_body *body, void *context);
