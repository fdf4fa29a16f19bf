/*
 * Captures, as `inspect` explains them and as a `pcap:` host replays them. An input that begins
 * with SCRIPT_MARK is a script for capture_script.c, and any other is the file itself.
 */
#include <sys/mman.h>

#include "../unit/rig.h"
#include "capture_script.h"
#include "host/capture_reader.h"
#include "host/pcap_host.h"
#include "inspection/inspection.h"
#include "telemetry/cells.h"

enum {
    SCRIPT_MARK = 'S',
    REMEMBERED_PACKETS = 64,
    REPLAY_ONE_IN = 8, /* since a fabric takes longer to build than all the rest */
};

/* In a block of their own, so that the sanitizer sees a read past their end. */
static void add_exactly(struct inspection *inspection, struct capture_record record)
{
    uint8_t *exact = malloc(MAX(record.captured, 1));
    REQUIRE(exact && record.time_ns >= 0);
    record.bytes = memcpy(exact, record.bytes, record.captured);
    inspection_add(inspection, &record);
    free(exact);
}

/* NULL if it is no capture. */
static json_t *inspect(const char *path)
{
    struct problem problem = {""};
    struct capture_reader *reader = capture_reader_open(path, &problem);
    REQUIRE(reader || strstr(problem.text, path));
    if (!reader)
        return NULL;
    struct inspection *inspection = inspection_new(REMEMBERED_PACKETS);
    struct capture_record record;
    int records = 0;
    int status;
    for (; (status = capture_reader_next(reader, &record, &problem)) > 0; records++)
        add_exactly(inspection, record);
    REQUIRE(status == 0 || *problem.text);
    json_t *document = inspection_finish(inspection, status ? problem.text : NULL);
    REQUIRE(document && number_at(document, "frames") == records);
    inspection_free(inspection);
    capture_reader_close(reader);
    return document;
}

/* Only a start can be negative, where time runs backwards. */
static void check_signs(json_t *value)
{
    REQUIRE(json_number_value(value) >= 0);
    for (size_t i = 0; i < json_array_size(value); i++)
        check_signs(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if (strcmp(json_object_iter_key(at), "start_ns") != 0)
            check_signs(json_object_iter_value(at));
}

static void check_figures(json_t *document)
{
    size_t index;
    json_t *entry;
    check_signs(document);
    REQUIRE(number_at(document, "roce_frames") <= number_at(document, "frames"));
    REQUIRE(number_at(document, "roce_frames") == number_at(document, "checked_icrc") +
                                                      number_at(document, "truncated_frames") +
                                                      number_at(document, "unreadable_frames"));
    REQUIRE(number_at(document, "bad_icrc") <= number_at(document, "checked_icrc"));
    json_array_foreach(json_object_get(document, "queue_pairs"), index, entry)
    {
        REQUIRE(number_at(entry, "delivered_bytes") <= number_at(entry, "payload_bytes"));
        REQUIRE(number_at(entry, "retransmitted_packets") <= number_at(entry, "packets"));
        REQUIRE(number_at(entry, "premature_timeouts") <= number_at(entry, "timeouts"));
    }
    json_array_foreach(json_object_get(document, "pauses"), index, entry)
    {
        REQUIRE(number_at(entry, "longest_ns") <= number_at(entry, "paused_ns"));
        REQUIRE(number_at(entry, "paused_ns") <= number_at(document, "time_ns"));
    }
    json_array_foreach(json_object_get(document, "findings"), index, entry)
        REQUIRE(text_at(entry, "where") && *text_at(entry, "message") && *text_at(entry, "remedy"));
}

/* A file's own words could be any of those that betray a figure which was not there to print. */
static void check_text(const json_t *document, bool has_own_words)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out);
    inspection_print(out, document);
    fclose(out);
    for (size_t i = 0; i < length; i++)
        REQUIRE((uint8_t)text[i] >= ' ' || text[i] == '\n');
    REQUIRE(has_own_words ||
            !(strstr(text, "(null)") || strstr(text, "nan ") || strstr(text, "inf ")));
    free(text);
}

static void replay(const char *path, double records)
{
    struct rig *rig = rig_build(1,
                                "{'topology': {'kind': 'star', 'hosts': 2}, 'stop': '1ms', 'hosts':"
                                " {'h0': {'attach': 'pcap:%s,'}, 'h1': {'attach': 'pcap:'}}}",
                                path);
    struct problem problem = {""};
    struct outputs outputs = {0};
    struct pcap_hosts hosts;
    if (pcap_hosts_open(&hosts, &rig->fabric, &outputs, &problem) == 0) {
        pcap_hosts_start(&hosts);
        rig_run(rig);
        REQUIRE(records < 0 || (double)rig_figure(rig, "ports.s0->h1.tx_frames") <= records);
    } else {
        REQUIRE(strstr(problem.text, path));
    }
    REQUIRE(pcap_hosts_close(&hosts, rig->warnings));
    outputs_release(&outputs);
    rig_free(rig);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_script = size && *data == SCRIPT_MARK;
    FILE *file = fdopen(memfd_create("capture", MFD_CLOEXEC), "w");
    double written = -1;
    char path[32];
    REQUIRE(file);
    if (is_script)
        written = (double)capture_script_write(&(struct fuzz_input){data + 1, size - 1}, file);
    else
        fwrite(data, 1, size, file);
    REQUIRE(fflush(file) == 0);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));

    json_t *document = inspect(path);
    REQUIRE(!is_script || (document && number_at(document, "frames") == written));
    if (document) {
        check_figures(document);
        check_text(document, !is_script);
    }
    json_decref(document);
    if (size % REPLAY_ONE_IN == 0)
        replay(path, written);
    fclose(file);
    return 0;
}
