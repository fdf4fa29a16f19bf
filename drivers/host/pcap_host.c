#include "host/pcap_host.h"

#include <errno.h>
#include <string.h>

#include "core/warning.h"

struct pcap_host {
    struct edge_driver driver;
    struct edge *edge;
    const struct host_spec *spec;
    pcap_t *input;
    struct timeval first; /* tv_usec holds nanoseconds */
    uint64_t frames_read;
    bool input_ended, input_damaged;
    struct output *output;
    pcap_dumper_t *dumper;
};

pcap_t *pcap_open_ethernet(const char *path, struct problem *problem)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        problem_describe(problem, "cannot read %s (%s); give a path from the current folder", path,
                         strerror(errno));
        return NULL;
    }
    char error[PCAP_ERRBUF_SIZE];
    pcap_t *capture =
        pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, error);
    if (!capture) {
        problem_describe(problem, "%s: %s; give an uncompressed pcap or pcapng file", path, error);
        fclose(file);
    } else if (pcap_datalink(capture) != DLT_EN10MB) {
        problem_describe(problem,
                         "%s holds %s frames, not Ethernet; capture on one interface, not `any`",
                         path, pcap_datalink_val_to_description_or_dlt(pcap_datalink(capture)));
        pcap_close(capture);
        capture = NULL;
    }
    return capture;
}

static picos recorded_time(struct pcap_host *host, const struct timeval *stamp)
{
    if (!host->frames_read++)
        host->first = *stamp;
    __int128 time = ((__int128)stamp->tv_sec - host->first.tv_sec) * SECOND +
                    ((__int128)stamp->tv_usec - host->first.tv_usec) * NANOSECOND;
    return (picos)MIN(MAX(time, 0), TIME_END);
}

static void offer(struct pcap_host *host, const struct pcap_pkthdr *record, const uint8_t *bytes,
                  picos time)
{
    struct edge *edge = host->edge;
    struct frame_pool *pool = port_pool(&edge->port);
    uint32_t length = MAX(record->len, record->caplen);
    if (length > edge->commons->max_frame || record->caplen < length) {
        edge_refuse(edge, length > edge->commons->max_frame ? DROP_OVERSIZE : DROP_TRUNCATED,
                    MIN(length, FRAME_MAX_BYTES), time);
        return;
    }
    struct frame *frame = frame_new(pool);
    if (!frame) {
        edge_refuse(edge, DROP_NO_MEMORY, length, time);
        return;
    }
    frame->length = (uint16_t)length;
    frame->time = time;
    if (!pool->store->allocate(pool->store, frame)) {
        drop_frame(&edge->port.link.drops, DROP_NO_MEMORY, pool, frame, time);
        return;
    }
    memcpy(frame->bytes, bytes, length);
    edge_accept(edge, frame);
}

/* One frame at a time, so that a capture of any size needs no memory. */
static void replay(struct edge_driver *driver, picos now)
{
    struct pcap_host *host = CONTAINER_OF(driver, struct pcap_host, driver);
    while (host->input && !host->input_ended && !host->edge->expected) {
        struct pcap_pkthdr *record;
        const uint8_t *bytes;
        int status = pcap_next_ex(host->input, &record, &bytes);
        if (status == 1) {
            picos time = recorded_time(host, &record->ts);
            offer(host, record, bytes, MAX(time, now));
            continue;
        }
        host->input_ended = true;
        host->input_damaged = status == PCAP_ERROR;
        if (host->input_damaged)
            edge_refuse(host->edge, DROP_TRUNCATED, 0, now);
    }
}

static void record(struct edge_driver *driver, struct frame *frame, picos now)
{
    struct pcap_host *host = CONTAINER_OF(driver, struct pcap_host, driver);
    if (host->dumper) {
        uint8_t scratch[FRAME_MAX_BYTES];
        int64_t time = to_nanoseconds(now);
        struct pcap_pkthdr header = {
            {time / 1000000000, time % 1000000000}, frame->length, frame->length};
        pcap_dump((u_char *)host->dumper, &header, frame_read(frame, scratch));
    }
    frame_free(port_pool(&host->edge->port), frame);
}

static int open_host(struct pcap_host *host, struct outputs *outputs, struct problem *problem)
{
    const struct attachment *attach = &host->spec->attach;
    edge_attach(host->edge, &host->driver);
    if (*attach->target && !(host->input = pcap_open_ethernet(attach->target, problem)))
        return -1;
    if (*attach->output && !(host->output = outputs_open_capture(outputs, attach->output, problem)))
        return -1;
    return 0;
}

int pcap_hosts_open(struct pcap_hosts *hosts, struct fabric *fabric, struct outputs *outputs,
                    struct problem *problem)
{
    const struct scenario *scenario = fabric->scenario;
    *hosts = (struct pcap_hosts){calloc(scenario->host_count, sizeof(struct pcap_host)), 0};
    if (!hosts->hosts)
        return FAIL_NO_MEMORY(problem);
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct attachment *attach = &scenario->hosts[i].attach;
        if (attach->kind == ATTACH_PCAP || attach->kind == ATTACH_MEMORY)
            outputs_protect(outputs, attach->target);
    }
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        if (scenario->hosts[i].attach.kind != ATTACH_PCAP)
            continue;
        struct pcap_host *host = &hosts->hosts[hosts->count++];
        *host = (struct pcap_host){.driver = {record, .invite = replay, .can_push_back = true},
                                   .edge = fabric->hosts[i].edge,
                                   .spec = &scenario->hosts[i]};
        if (open_host(host, outputs, problem))
            return FAIL_AT(problem, "hosts.%s.attach", host->spec->name);
    }
    return 0;
}

void pcap_hosts_start(struct pcap_hosts *hosts)
{
    pcap_t *format =
        pcap_open_dead_with_tstamp_precision(DLT_EN10MB, UINT16_MAX, PCAP_TSTAMP_PRECISION_NANO);
    for (struct pcap_host *host = hosts->hosts; host < hosts->hosts + hosts->count; host++) {
        if (host->output && format)
            host->dumper = pcap_dump_fopen(format, host->output->draft.stream);
        replay(&host->driver, 0);
    }
    if (format)
        pcap_close(format);
}

bool pcap_hosts_close(struct pcap_hosts *hosts, json_t *warnings)
{
    bool written = true;
    for (uint32_t i = 0; i < hosts->count; i++) {
        struct pcap_host *host = &hosts->hosts[i];
        if (host->input_damaged)
            warn_about(warnings, "capture_damaged", host->spec->attach.target,
                       "replay ended after frame %lu: %s; mend the file with editcap",
                       host->frames_read, pcap_geterr(host->input));
        if (host->input)
            pcap_close(host->input);
        written &= outputs_close(&host->output, 1, warnings);
    }
    free(hosts->hosts);
    *hosts = (struct pcap_hosts){0};
    return written;
}
