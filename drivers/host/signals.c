#include "host/signals.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool stop_asked;

static void ask_to_stop(int number)
{
    (void)number;
    atomic_store(&stop_asked, true);
}

/* Unlike SIG_IGN, a handler is not passed on to the programs we start. */
static void do_nothing(int number)
{
    (void)number;
}

void signals_catch(void)
{
    struct sigaction stop = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
    struct sigaction nothing = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    struct sigaction hangup;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGPIPE, &nothing, NULL);
    sigaction(SIGXFSZ, &nothing, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &stop, NULL);
}

bool signals_ask_to_stop(void)
{
    return atomic_load_explicit(&stop_asked, memory_order_relaxed);
}
