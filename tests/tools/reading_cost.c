/* What a reading costs the worker, and then a helper thread. See doc/performance.md. */
#include <stdlib.h>

#include "host/plugin.h"
#include "host/simulate.h"
#include "host/wall_clock.h"
#include "telemetry/reading_text.h"

enum {
    ROUNDS = 21
};

static int least_first(const void *left, const void *right)
{
    ORDER_BY(*(const int64_t *)left, *(const int64_t *)right);
    return 0;
}

static double median_microseconds(int64_t *nanoseconds)
{
    const size_t middle = ROUNDS / 2;
    qsort(nanoseconds, ROUNDS, sizeof(*nanoseconds), least_first);
    return (double)nanoseconds[middle] / 1e3;
}

static void measure(struct fabric *fabric, FILE *sink)
{
    int64_t taking[ROUNDS];
    int64_t wording[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        struct reading *reading = reading_take(fabric, NULL);
        taking[round] = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
        reading_print_prometheus(sink, reading);
        wording[round] = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start - taking[round];
        reading_free(reading);
    }
    printf("%u hosts, %u ports: %.0f us on the worker, %.0f us for Prometheus's text\n",
           fabric->scenario->host_count, scenario_directions(fabric->scenario),
           median_microseconds(taking), median_microseconds(wording));
}

int main(void)
{
    FILE *sink = fopen("/dev/null", "w");
    for (int k = 4; sink && k <= 16; k *= 2) {
        struct scenario scenario;
        struct fabric fabric;
        struct problem problem;
        json_t *document = json_pack("{s{sssi}sss[{sssssi}]}", "topology", "kind", "fat-tree", "k",
                                     k, "stop", "200us", "workload", "kind", "permutation", "bytes",
                                     "1GB", "shift", k * k * k / 8);
        if (scenario_read(&scenario, document, &machine_loaders, &problem) ||
            fabric_build(&fabric, &scenario, 1, &problem) || simulate(&fabric, false, &problem)) {
            fprintf(stderr, "%s\n", problem.text);
            return 1;
        }
        measure(&fabric, sink);
        fabric_release(&fabric);
        scenario_release(&scenario);
        json_decref(document);
    }
    return !sink || fclose(sink);
}
