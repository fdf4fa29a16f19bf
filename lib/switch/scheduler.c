#include "switch/scheduler.h"

struct schedule schedule_from(const struct switch_settings *settings)
{
    const struct scheduler_settings *scheduler = &settings->scheduler;
    int64_t heaviest = 1;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        heaviest = MAX(heaviest, scheduler->weights[priority]);

    /* The heaviest queue sends about one largest frame a round, which keeps bursts short. */
    int64_t per_weight = howmany(wire_bytes((uint32_t)settings->max_frame), heaviest);
    struct schedule schedule = {.strict = scheduler->strict};
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        schedule.quantum[priority] = (int32_t)(scheduler->weights[priority] * per_weight);
    return schedule;
}

OUT_OF_LINE unsigned scheduler_share(const struct schedule *schedule, struct round_robin *round,
                                     const struct egress_queue *queues, unsigned ready)
{
    for (;;) {
        unsigned turn = round->turn;
        if (ready & 1U << turn) {
            int32_t cost = (int32_t)wire_bytes(queues[turn].frames.head->length);
            if (cost <= round->deficit[turn]) {
                round->deficit[turn] -= cost;
                return turn;
            }
        } else {
            round->deficit[turn] = 0; /* an idle or paused queue saves nothing up */
        }
        turn = round->turn = (turn + 1) % PRIORITIES;
        round->deficit[turn] += schedule->quantum[turn];
    }
}
