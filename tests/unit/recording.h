/* A capture file, read whole. */
#pragma once

#include "check.h"
#include "host/pcap_host.h"

enum {
    RECORDING_FRAMES = 256
};

struct recording {
    size_t count;
    struct {
        uint8_t *bytes;
        uint32_t length;
    } frames[RECORDING_FRAMES];
};

/* Each frame gets memory of exactly its length, so that a sanitizer sees any read beyond it. */
static inline struct recording recording_read(const char *path)
{
    struct problem problem = {""};
    struct recording recording = {0};
    struct pcap_pkthdr *record;
    const uint8_t *bytes;
    pcap_t *capture = pcap_open_ethernet(path, &problem);
    assert_string_equal(problem.text, "");
    for (; pcap_next_ex(capture, &record, &bytes) == 1; recording.count++) {
        uint8_t *copy = malloc(record->caplen);
        require(copy && recording.count < RECORDING_FRAMES);
        recording.frames[recording.count].bytes = memcpy(copy, bytes, record->caplen);
        recording.frames[recording.count].length = record->caplen;
    }
    pcap_close(capture);
    return recording;
}

static inline void recording_free(struct recording *recording)
{
    while (recording->count)
        free(recording->frames[--recording->count].bytes);
}

/* Tests run in the repository's root. */
#define SOFT_ROCE(name) "tests/data/soft-roce/" name ".pcap"
