#include "host/helper_thread.h"

#include <errno.h>
#include <signal.h>

/* A thread inherits its maker's cores, and the worker may since have been pinned to one. */
static cpu_set_t first_cores;

__attribute__((constructor)) static void note_cores(void)
{
    sched_getaffinity(0, sizeof(first_cores), &first_cores);
}

bool helper_thread_start_on(pthread_t *thread, const cpu_set_t *cores, thread_body *body,
                            void *context)
{
    pthread_attr_t attributes;
    sigset_t signals;
    sigfillset(&signals);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof(*cores), cores);
    pthread_attr_setsigmask_np(&attributes, &signals);
    int error = pthread_create(thread, &attributes, body, context);
    pthread_attr_destroy(&attributes);
    errno = error;
    return !error;
}

bool helper_thread_start(pthread_t *thread, thread_body *body, void *context)
{
    return helper_thread_start_on(thread, &first_cores, body, context);
}
