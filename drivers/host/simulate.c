#include "host/simulate.h"

#include "fabric/course.h"
#include "host/crew.h"
#include "host/progress.h"
#include "host/signals.h"

enum {
    EVENTS_BETWEEN_SIGNAL_CHECKS = 1 << 16
};

static void run_to_end(struct fabric *fabric, struct crew *crew, bool shows_progress)
{
    struct progress progress = progress_start(shows_progress);
    while (fabric->course.status == RUN_GOING) {
        progress_show(&progress, fabric);
        if (signals_ask_to_stop()) {
            course_end(fabric, RUN_STOPPED);
            break;
        }
        picos until = course_plan(fabric);
        if (fabric->course.status != RUN_GOING)
            break;
        if (fabric->shard_count == 1)
            course_run_shard(fabric, fabric->shards, until, EVENTS_BETWEEN_SIGNAL_CHECKS);
        else
            crew_run(crew, until, EVENTS_BETWEEN_SIGNAL_CHECKS);
    }
    progress_end(&progress);
}

/* tests/cost counts the instructions inside it. */
OUT_OF_LINE int simulate(struct fabric *fabric, bool shows_progress, struct problem *problem)
{
    struct crew crew;
    struct crew_habits habits = {.is_crowded = crew_count_cores() < fabric->shard_count};
    int status = crew_start(&crew, fabric, habits, problem);
    if (status == 0)
        run_to_end(fabric, &crew, shows_progress);
    crew_stop(&crew);
    return status;
}
