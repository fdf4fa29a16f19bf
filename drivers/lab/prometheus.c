#include "lab/prometheus.h"

#include "telemetry/reading_text.h"

static bool write_metrics(void *board, FILE *out)
{
    struct reading *reading = board_ask(board);
    if (!reading)
        return false;
    reading_print_prometheus(out, reading);
    reading_free(reading);
    return true;
}

struct page_server *prometheus_serve(const char *address, struct board *board,
                                     struct problem *problem)
{
    struct served_page page = {"/metrics", "text/plain; version=0.0.4; charset=utf-8",
                               write_metrics, board};
    return page_server_open(address, page, problem);
}
