/*
 * HPCC:     from to priority port bytes start
 * ConWeave: from to priority bytes start
 * ns3-rdma: from to priority packets start stop
 */
#include <ctype.h>
#include <string.h>

#include "import/draft.h"
#include "import/hpcc/hpcc.h"

enum {
    MOST_COLUMNS = 6,
    MOST_POINTS = 1000000,
    POISSON_FLOWS = 1000,
    LAST_PORT = 65535,
};

static const struct field start_field = {"the start in seconds", UNIT_FACTOR, 0, 8e6, SECOND};
static const struct field bytes_field = {"the size in bytes", UNIT_COUNT, 1, 1e15};
static const struct field packets_field = {"the count of packets", UNIT_COUNT, 1, 6e10};

/* Rows are kept as words until all have shown which dialect they are in. */
struct row {
    size_t line;
    char *words[MOST_COLUMNS];
};

struct table {
    struct list rows;
    size_t columns;
    bool fits_hpcc, fits_ns3_rdma; /* every row, if it has six columns */
};

static int gather_rows(struct hpcc *hpcc, struct table *table)
{
    struct lines *lines = &hpcc->flow_file;
    int64_t count;
    if (lines_whole(lines, 0, WHOLE_FIELD("the count of flows", 0, MAX_FLOWS), &count))
        return -1;
    for (int64_t done = 0; done < count; done++) {
        if (!lines_next(lines))
            return LINES_FAIL(lines,
                              "the file ends after %ld of its %ld flows; add the rest, or "
                              "mend the count on the first line",
                              done, count);
        table->columns = done ? table->columns : lines->count;
        if (lines->count != table->columns || lines->count < 5 || lines->count > MOST_COLUMNS)
            return LINES_FAIL(lines,
                              "expected a flow such as \"2 1 3 100 5000000 2.0\", or without "
                              "the fourth column in every row; mend it, or the count on the first "
                              "line, or if this lists nodes to trace, leave the file out");
        struct row *row = list_extend(&table->rows, sizeof(*row));
        if (!row)
            return FAIL_NO_MEMORY(lines->problem);
        *row = (struct row){lines->number};
        memcpy(row->words, lines->words, lines->count * sizeof(char *));
        table->fits_hpcc &=
            strtod(lines->words[3], NULL) <= LAST_PORT && !strchr(lines->words[4], '.');
        table->fits_ns3_rdma &= strtod(lines->words[4], NULL) < strtod(lines_word(lines, 5), NULL);
    }
    if (lines_next(lines) && isdigit((unsigned char)*lines_word(lines, 0)))
        draft_note(hpcc->import,
                   "The list of flows has rows beyond its count of %ld; they are "
                   "left out, as that simulator leaves them.",
                   count);
    return 0;
}

static int choose_dialect(struct hpcc *hpcc, const struct table *table, bool *is_ns3_rdma)
{
    *is_ns3_rdma = table->columns == MOST_COLUMNS && table->fits_ns3_rdma &&
                   !(table->fits_hpcc && hpcc_config_is_later(hpcc));
    if (*is_ns3_rdma && table->fits_hpcc && !hpcc_config_is_ns3_rdma(hpcc))
        return FAIL(hpcc->import->problem,
                    "%s: its last three columns could be HPCC's port, bytes and start, or "
                    "ns3-rdma's packets, start and stop; give its config too, or for ns3-rdma "
                    "write a start with a decimal point",
                    hpcc->flow_file.name);
    if (*is_ns3_rdma)
        draft_note(hpcc->import, "The flows are read as ns3-rdma's: packets, start and stop. Their "
                                 "own stop times are not carried over.");
    return 0;
}

static int read_host(const struct hpcc *hpcc, const struct lines *lines, size_t index,
                     int64_t *host)
{
    if (lines_whole(lines, index, WHOLE_FIELD("a host's number", 0, MAX_HOSTS - 1), host))
        return -1;
    if (hpcc->topology_file.name && !hpcc_is_host(hpcc, *host))
        return LINES_FAIL(lines,
                          "node %ld is not a host with a link in %s; name one that is, or "
                          "give these flows' own topology",
                          *host, hpcc->topology_file.name);
    return 0;
}

static int read_flow(struct hpcc *hpcc, const struct lines *lines, bool is_ns3_rdma)
{
    struct hpcc_flow *flow = list_extend(&hpcc->flows, sizeof(*flow));
    size_t size_at = is_ns3_rdma ? 3 : lines->count - 2;
    if (!flow)
        return FAIL_NO_MEMORY(lines->problem);
    if (read_host(hpcc, lines, 0, &flow->from) || read_host(hpcc, lines, 1, &flow->to) ||
        lines_whole(lines, 2, WHOLE_FIELD("a priority", 0, PRIORITIES - 1), &flow->priority) ||
        lines_whole(lines, size_at, is_ns3_rdma ? &packets_field : &bytes_field, &flow->bytes) ||
        lines_whole(lines, size_at + 1, &start_field, &flow->start))
        return -1;
    if (flow->from == flow->to)
        return LINES_FAIL(lines, "node %ld sends to itself; name another", flow->from);
    flow->bytes *= is_ns3_rdma ? hpcc_payload(hpcc) : 1;
    picos second = flow->start / SECOND * SECOND;
    hpcc->epoch = hpcc->flows.count == 1 ? second : MIN(hpcc->epoch, second);
    return 0;
}

int hpcc_read_flows(struct hpcc *hpcc)
{
    struct table table = {.fits_hpcc = true, .fits_ns3_rdma = true};
    bool is_ns3_rdma = false;
    bool failed = gather_rows(hpcc, &table) || choose_dialect(hpcc, &table, &is_ns3_rdma);
    for (size_t i = 0; !failed && i < table.rows.count; i++) {
        struct row *row = (struct row *)table.rows.items + i;
        struct lines lines = {hpcc->flow_file.name, .number = row->line, .words = row->words,
                              .count = table.columns, .problem = hpcc->import->problem};
        failed = read_flow(hpcc, &lines, is_ns3_rdma);
    }
    free(table.rows.items);
    if (hpcc->epoch)
        draft_note(hpcc->import, "Nothing is sent before %s, so that is taken off every time.",
                   TIME_TEXT(hpcc->epoch));
    return failed ? -1 : 0;
}

/* Go-back-0 returns to the start of a chunk there, and of a message here. */
static void add_item(const struct hpcc *hpcc, json_t *item)
{
    int64_t chunk = (int64_t)hpcc_setting(hpcc, "L2_CHUNK_SIZE", 0);
    if (chunk && hpcc_setting(hpcc, "L2_BACK_TO_ZERO", 0) != 0)
        json_object_set_new(item, "message", draft_size(chunk));
    draft_append(hpcc->import, "workload", item);
}

static void write_flows(const struct hpcc *hpcc)
{
    const unsigned usual = 3;
    const unsigned of_cnps = 6;
    json_t *scenario = hpcc->import->scenario;
    unsigned priorities = 0;
    for (size_t i = 0; i < hpcc->flows.count; i++) {
        const struct hpcc_flow *flow = (struct hpcc_flow *)hpcc->flows.items + i;
        json_t *item = json_pack("{sssososo}", "kind", "flow", "from", draft_host(flow->from), "to",
                                 draft_host(flow->to), "bytes", draft_size(flow->bytes));
        if (flow->start != hpcc->epoch)
            json_object_set_new(item, "start", draft_time(flow->start - hpcc->epoch));
        if (flow->priority != usual)
            json_object_set_new(item, "dscp", json_integer(8 * flow->priority));
        priorities |= 1U << flow->priority;
        add_item(hpcc, item);
    }
    /* There priority 0 is served first, and is neither paused nor marked. All others are both. */
    if (priorities != 1U << usual)
        draft_set(scenario, "switch.pfc.priorities", draft_priorities(priorities & ~1U));
    if (priorities & (1U | 1U << of_cnps)) {
        draft_set(scenario, "switch.ecn.priorities", draft_priorities(ALL_PRIORITIES & ~1U));
        draft_set(scenario, "switch.scheduler.strict", draft_priorities(1));
        draft_set(scenario, "nic.dcqcn.cnp_dscp", json_integer(0));
    }
}

static int write_poisson(struct hpcc *hpcc)
{
    static const struct field size = {"a size in bytes", UNIT_COUNT, 0, 1e15};
    static const struct field share = {"the share of flows up to that size", UNIT_FACTOR, 0, 100};
    struct lines *lines = &hpcc->sizes_file;
    json_t *points = json_array();
    add_item(hpcc, json_pack("{sssssiso}", "kind", "poisson", "load", "30%", "flows", POISSON_FLOWS,
                             "sizes", points));
    draft_note_on(hpcc->import, "workload",
                  "A distribution of sizes holds no load, so %d flows at 30 %% are "
                  "assumed: see `load` and `flows` in the workload's last item.",
                  POISSON_FLOWS);
    do {
        int64_t bytes;
        double below;
        if (lines_whole(lines, 0, &size, &bytes) || lines_real(lines, 1, &share, &below))
            return -1;
        if (json_array_size(points) == MOST_POINTS)
            return LINES_FAIL(lines, "a distribution has at most %d rows; leave some out",
                              MOST_POINTS);
        if (lines->count > 2)
            return LINES_FAIL(lines, "expected two columns, as on the first line of a distribution "
                                     "of sizes; if this is a topology, give it three counts");
        json_array_append_new(points, json_pack("[If]", (json_int_t)bytes, below));
    } while (lines_next(lines));
    return 0;
}

int hpcc_write_workload(struct hpcc *hpcc)
{
    if (hpcc->flows.count)
        write_flows(hpcc);
    if (hpcc->sizes_file.name)
        return write_poisson(hpcc);
    if (!hpcc->flows.count)
        draft_trial_incast(hpcc->import, hpcc_list_hosts(hpcc), 0);
    return 0;
}
