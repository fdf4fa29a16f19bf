/* libpcap reads pcap. Of pcapng it hides interfaces and comments, and refuses mixed link types. */
#include "host/capture_reader.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

#include "core/list.h"
#include "core/time.h"
#include "host/pcapng.h"

enum {
    BLOCK_FRAME_BYTES = 12, /* its type, and its length at both ends */
    PACKET_HEAD_BYTES = 20,
    INTERFACE_HEAD_BYTES = 8,
    LARGEST_BLOCK = 1 << 24,
    MOST_INTERFACES = 1 << 18,
    RESOLUTION_IS_BINARY = 0x80,
    NANOSECONDS = 1000000000,
};

struct interface {
    struct capture_interface public;
    uint32_t snap_length;
    uint64_t ticks; /* in a second */
    int64_t offset; /* seconds */
};

struct capture_reader {
    FILE *file;
    pcap_t *pcap;
    struct capture_interface only; /* of a pcap file */

    bool is_swapped;
    struct list interfaces; /* of this section */
    uint32_t interfaces_read;
    uint32_t type, length; /* of the block in `body`, without its frame */
    int64_t time_ns;       /* of the last record */
    char comment[192];
    char buffer[1 << 17];
    uint8_t *body; /* with the length that ends its block */
    size_t room;
};

struct option {
    uint32_t next; /* where the one after it starts */
    uint32_t code, at, length;
};

static uint64_t number_in(const struct capture_reader *reader, const uint8_t *at, size_t bytes)
{
    bool is_big_endian = reader->is_swapped == (BYTE_ORDER == LITTLE_ENDIAN);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number = number << 8 | at[is_big_endian ? i : bytes - 1 - i];
    return number;
}

static uint32_t word_at(const struct capture_reader *reader, uint32_t at)
{
    return (uint32_t)number_in(reader, reader->body + at, 4);
}

static int fail_to_read(const struct capture_reader *reader, struct problem *problem)
{
    return FAIL(problem, "%s",
                ferror(reader->file) ? strerror(errno) : "the file ends in the middle of a block");
}

/* 1, 0 or -1, as for a record. The first word comes with the head, for a section's sake. */
static int read_block(struct capture_reader *reader, struct problem *problem)
{
    uint8_t head[BLOCK_FRAME_BYTES];
    size_t got = fread(head, 1, sizeof(head), reader->file);
    if (got < sizeof(head))
        return got || ferror(reader->file) ? fail_to_read(reader, problem) : 0;
    reader->type = (uint32_t)number_in(reader, head, 4);
    if (reader->type == PCAPNG_BLOCK_SECTION) {
        reader->is_swapped ^= number_in(reader, head + 8, 4) != PCAPNG_BYTE_ORDER_MAGIC;
        reader->interfaces.count = 0;
        if (number_in(reader, head + 8, 4) != PCAPNG_BYTE_ORDER_MAGIC)
            return FAIL(problem, "a section has no byte-order mark");
    }
    uint32_t total = (uint32_t)number_in(reader, head + 4, 4);
    if (total < BLOCK_FRAME_BYTES || total % 4 || total > LARGEST_BLOCK)
        return FAIL(problem, "a block claims %u bytes", total);
    reader->length = total - BLOCK_FRAME_BYTES;
    if (total > reader->room) {
        free(reader->body);
        reader->body = malloc(total);
        reader->room = reader->body ? total : 0;
    }
    if (!reader->body)
        return FAIL(problem, "there is no memory for a block of %u bytes", total);
    memcpy(reader->body, head + 8, 4);
    if (fread(reader->body + 4, 1, reader->length, reader->file) < reader->length)
        return fail_to_read(reader, problem);
    if (word_at(reader, reader->length) != total)
        return FAIL(problem, "a block's two lengths differ");
    return 1;
}

/* Options only add to a block, so one that overruns it just ends the list. */
static bool next_option(const struct capture_reader *reader, struct option *option)
{
    if (option->next + 4 > reader->length)
        return false;
    option->code = (uint32_t)number_in(reader, reader->body + option->next, 2);
    option->length = (uint32_t)number_in(reader, reader->body + option->next + 2, 2);
    option->at = option->next + 4;
    option->next = option->at + ((option->length + 3) & ~3U);
    return option->code && option->next <= reader->length;
}

/* Zero if there are too many to count. */
static uint64_t ticks_for(uint8_t resolution)
{
    uint64_t base = resolution & RESOLUTION_IS_BINARY ? 2 : 10;
    uint64_t ticks = 1;
    for (unsigned digits = resolution & ~RESOLUTION_IS_BINARY; digits; digits--)
        if (__builtin_mul_overflow(ticks, base, &ticks))
            return 0;
    return ticks;
}

static int add_interface(struct capture_reader *reader, struct problem *problem)
{
    if (reader->length < INTERFACE_HEAD_BYTES)
        return FAIL(problem, "an interface's block is too short");
    struct interface *added = reader->interfaces.count < MOST_INTERFACES
                                  ? list_extend(&reader->interfaces, sizeof(*added))
                                  : NULL;
    if (!added)
        return FAIL(problem, "it has too many interfaces");
    *added = (struct interface){
        .public = {reader->interfaces_read++, (uint32_t)number_in(reader, reader->body, 2)},
        .snap_length = word_at(reader, 4),
        .ticks = 1000000};
    for (struct option option = {INTERFACE_HEAD_BYTES}; next_option(reader, &option);) {
        const uint8_t *value = reader->body + option.at;
        int64_t number = option.length == 8 ? (int64_t)number_in(reader, value, 8) : 0;
        if (option.code == PCAPNG_OPTION_NAME)
            memcpy(added->public.name, value, MIN(option.length, sizeof(added->public.name) - 1));
        else if (option.code == PCAPNG_OPTION_SPEED && number >= LOWEST_RATE)
            added->public.rate = number;
        else if (option.code == PCAPNG_OPTION_TIME_OFFSET)
            added->offset = number;
        else if (option.code == PCAPNG_OPTION_RESOLUTION && option.length)
            added->ticks = ticks_for(*value);
    }
    return added->ticks ? 0 : FAIL(problem, "an interface's clock is too fine to be true");
}

static int64_t time_of(const struct interface *interface, uint64_t stamp)
{
    __int128 time =
        interface->ticks == NANOSECONDS ? stamp : (__int128)stamp * NANOSECONDS / interface->ticks;
    time += (__int128)interface->offset * NANOSECONDS;
    return (int64_t)MIN(MAX(time, 0), INT64_MAX);
}

static char *after(char *text, const char *lead)
{
    return strncmp(text, lead, strlen(lead)) == 0 ? text + strlen(lead) : NULL;
}

static struct recorded_loss find_loss(struct capture_reader *reader, uint32_t options_at)
{
    for (struct option option = {options_at}; next_option(reader, &option);) {
        if (option.code != PCAPNG_OPTION_COMMENT)
            continue;
        snprintf(reader->comment, sizeof(reader->comment), "%.*s", (int)option.length,
                 (const char *)reader->body + option.at);
        char *lost = after(reader->comment, "lost: ");
        char *reason = lost ? lost : after(reader->comment, "dropped: ");
        if (!reason)
            continue;
        char *place = strstr(reason, " at ");
        const char *link = place ? after(place, " at ") : NULL;
        if (place)
            *place = '\0';
        return (struct recorded_loss){reason, link, lost != NULL};
    }
    return (struct recorded_loss){0};
}

/* A simple block has no time, and so takes that of the record before. */
static int take_packet(struct capture_reader *reader, struct capture_record *record,
                       struct problem *problem)
{
    bool is_simple = reader->type == PCAPNG_BLOCK_SIMPLE_PACKET;
    uint32_t head = is_simple ? 4 : PACKET_HEAD_BYTES;
    if (reader->length < head)
        return FAIL(problem, "a packet's block is too short");
    uint64_t number =
        is_simple ? 0
                  : number_in(reader, reader->body, reader->type == PCAPNG_BLOCK_PACKET ? 4 : 2);
    if (number >= reader->interfaces.count)
        return FAIL(problem, "a packet names interface %lu, which is not declared", number);
    const struct interface *interface = (struct interface *)reader->interfaces.items + number;
    uint32_t captured = word_at(reader, is_simple ? 0 : 12);
    if (is_simple && interface->snap_length)
        captured = MIN(captured, interface->snap_length);
    if (captured > reader->length - head)
        return FAIL(problem, "a packet of %u bytes overruns its block", captured);
    if (!is_simple)
        reader->time_ns =
            time_of(interface, (uint64_t)word_at(reader, 4) << 32 | word_at(reader, 8));
    *record = (struct capture_record){&interface->public, reader->time_ns, reader->body + head,
                                      captured, find_loss(reader, head + ((captured + 3) & ~3U))};
    return 1;
}

static int next_of_pcapng(struct capture_reader *reader, struct capture_record *record,
                          struct problem *problem)
{
    int status;
    while ((status = read_block(reader, problem)) > 0) {
        if (reader->type == PCAPNG_BLOCK_PACKET || reader->type == PCAPNG_BLOCK_SIMPLE_PACKET ||
            reader->type == PCAPNG_BLOCK_OLD_PACKET)
            return take_packet(reader, record, problem);
        if (reader->type == PCAPNG_BLOCK_INTERFACE && add_interface(reader, problem))
            return -1;
    }
    return status;
}

int capture_reader_next(struct capture_reader *reader, struct capture_record *record,
                        struct problem *problem)
{
    if (!reader->pcap)
        return next_of_pcapng(reader, record, problem);
    struct pcap_pkthdr *head;
    const uint8_t *bytes;
    int status = pcap_next_ex(reader->pcap, &head, &bytes);
    if (status != 1)
        return status == PCAP_ERROR ? FAIL(problem, "%s", pcap_geterr(reader->pcap)) : 0;
    int64_t time = (int64_t)(uint32_t)head->ts.tv_sec * NANOSECONDS + head->ts.tv_usec;
    *record = (struct capture_record){&reader->only, MAX(time, 0), bytes, head->caplen};
    return 1;
}

/* One byte tells the formats apart, and one is all that a pipe is sure to take back. */
static int read_opening(struct capture_reader *reader, struct problem *problem)
{
    int first = ungetc(getc(reader->file), reader->file);
    if (first == EOF)
        return FAIL(problem, "%s", ferror(reader->file) ? strerror(errno) : "it is empty");
    if (first == (PCAPNG_BLOCK_SECTION & 0xff))
        return read_block(reader, problem) > 0 && reader->type == PCAPNG_BLOCK_SECTION
                   ? 0
                   : FAIL(problem, "it does not start with a whole pcapng section header");
    char error[PCAP_ERRBUF_SIZE];
    reader->pcap =
        pcap_fopen_offline_with_tstamp_precision(reader->file, PCAP_TSTAMP_PRECISION_NANO, error);
    if (!reader->pcap)
        return FAIL(problem, "%s", error);
    int type = pcap_datalink(reader->pcap);
    reader->only.link_type = type == DLT_RAW ? LINK_RAW : (uint32_t)type;
    return 0;
}

struct capture_reader *capture_reader_open(const char *path, struct problem *problem)
{
    bool is_piped = strcmp(path, "-") == 0;
    struct capture_reader *reader = calloc(1, sizeof(*reader));
    if (!reader ||
        !(reader->file = is_piped ? fdopen(dup(STDIN_FILENO), "rb") : fopen(path, "rbe"))) {
        problem_describe(problem, "cannot read %s (%s); give a path from the current folder", path,
                         strerror(errno));
        free(reader);
        return NULL;
    }
    setvbuf(reader->file, reader->buffer, _IOFBF, sizeof(reader->buffer));
    __fsetlocking(reader->file, FSETLOCKING_BYCALLER);
    if (read_opening(reader, problem) == 0)
        return reader;
    problem_prefix(problem, "%s", is_piped ? "standard input" : path);
    problem_add_remedy(problem, "give a pcap or pcapng file, or pipe a compressed one in: "
                                "zcat FILE | rocelab inspect -");
    capture_reader_close(reader);
    return NULL;
}

void capture_reader_close(struct capture_reader *reader)
{
    if (reader->pcap)
        pcap_close(reader->pcap);
    else
        fclose(reader->file);
    free(reader->interfaces.items);
    free(reader->body);
    free(reader);
}
