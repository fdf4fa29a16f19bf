#include "capture_script.h"

#include "core/time.h"
#include "host/pcapng.h"
#include "nic/cm/message.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    QUEUE_PAIRS = 4,
    FIRST_QUEUE_PAIR = 16,
    MOST_RECORDS = 600,
    FRAME_ROOM = 512,
};

static const char *const links[] = {"eth0", "h0->s0", "s0->s1", "s1->h1", "s1->h0", "s0->h0"};

/* What the next record is like. All but `comment` and `harm` hold until they are changed. */
struct writer {
    struct fuzz_input *script;
    FILE *file;
    uint64_t records, nanoseconds;
    uint32_t link, queue_pair, psns[QUEUE_PAIRS];
    uint16_t id, id_step;
    uint8_t tos, ttl, layers;
    bool is_reversed;
    const char *comment;
    uint8_t harm;
    uint8_t frame[FRAME_ROOM];
    uint32_t length;
};

static uint8_t take_byte(struct writer *writer)
{
    return (uint8_t)fuzz_number(writer->script, 1);
}

static void write_frame(struct writer *writer)
{
    uint32_t length = writer->harm & 1 ? MIN(writer->length, writer->harm / 2U) : writer->length;
    if (length && writer->harm & 2)
        writer->frame[length - 1] ^= 1;
    pcapng_write_packet(writer->file,
                        &(struct pcapng_packet){writer->link, length, writer->nanoseconds,
                                                writer->frame, writer->comment});
    writer->records++;
    writer->nanoseconds += 1000;
    writer->comment = NULL;
    writer->harm = 0;
}

static void write_packet(struct writer *writer, struct roce_header roce, const uint8_t *payload,
                         uint16_t payload_length, bool goes_back)
{
    uint8_t from = goes_back != writer->is_reversed;
    struct headers headers = {
        .layers = LAYER_ROCE | writer->layers,
        .tos = writer->tos,
        .ttl = writer->ttl,
        .payload_length = payload_length,
        .ip = {{{10, 0, 0, from}}, {{10, 0, 0, !from}}, .source_port = writer->queue_pair / 2},
        .roce = roce};
    headers.ip.id = writer->id += writer->id_step;
    writer->length = wire_lay_out(&headers);
    wire_build(&headers, payload, writer->frame, writer->length);
    write_frame(writer);
}

/* Requests move their queue pair's PSN. Answers only refer to it. */
static void write_transport(struct writer *writer, uint8_t opcode, int8_t jump, uint8_t detail)
{
    unsigned traits = opcodes[opcode].traits;
    bool asks = traits & OPCODE_REQUEST;
    bool has_payload = (traits & (OPCODE_SEND | OPCODE_WRITE)) || (!asks && (traits & OPCODE_READ));
    uint32_t *next = &writer->psns[writer->queue_pair];
    struct roce_header roce = {.opcode = opcode,
                               .queue_pair = FIRST_QUEUE_PAIR + writer->queue_pair,
                               .psn = (*next + (uint32_t)jump - !asks) & PSN_MASK,
                               .syndrome = detail,
                               .congestion = detail == UINT8_MAX ? BTH_TRIMMED : 0,
                               .was_trimmed = detail & 1,
                               .dma_length = detail * 64U};
    if (asks)
        *next = roce.psn + 1;
    write_packet(writer, roce, NULL, has_payload ? SMALLEST_PATH_MTU : 0, !asks);
}

static void write_any_opcode(struct writer *writer)
{
    uint8_t opcode = take_byte(writer);
    int8_t jump = (int8_t)take_byte(writer);
    write_transport(writer, opcode, jump, take_byte(writer));
}

static void write_run(struct writer *writer)
{
    uint8_t opcode = take_byte(writer);
    uint8_t count = take_byte(writer);
    for (int left = count == UINT8_MAX ? 300 : 1 + count % 8; left; left--)
        write_transport(writer, opcode, 0, 0);
}

static void write_send(struct writer *writer)
{
    write_transport(writer, OPCODE_SEND_ONLY, (int8_t)(take_byte(writer) % 8 - 5), 0);
}

static void write_answer(struct writer *writer)
{
    static const uint8_t syndromes[] = {SYNDROME_ACK, SYNDROME_ACK, SYNDROME_SEQUENCE,
                                        SYNDROME_NOT_READY};
    uint8_t choice = take_byte(writer);
    write_transport(writer, OPCODE_ACKNOWLEDGE, (int8_t) - (choice / 4 % 8), syndromes[choice % 4]);
}

static void write_management(struct writer *writer)
{
    uint8_t choice = take_byte(writer);
    uint8_t detail = take_byte(writer);
    uint8_t mad[MAD_BYTES];
    cm_encode(&(struct cm_message){.kind = CM_REQ + choice % 8,
                                   .local_id = choice >> 4 & 1,
                                   .remote_id = choice >> 5 & 1,
                                   .qp = FIRST_QUEUE_PAIR + writer->queue_pair,
                                   .mtu = SMALLEST_PATH_MTU << detail % 4,
                                   .ack_timeout = detail % 32,
                                   .service = CM_TCP_SERVICES + detail,
                                   .ip_version = 4,
                                   .reason = detail},
              mad);
    write_packet(writer, (struct roce_header){.opcode = OPCODE_UD_SEND_ONLY, .queue_pair = 1}, mad,
                 MAD_BYTES, choice & 8);
}

static void write_pause(struct writer *writer)
{
    uint8_t priorities = take_byte(writer);
    struct headers headers = {.layers = LAYER_PAUSE,
                              .pause = pause_for(priorities, take_byte(writer) * 257)};
    writer->length = ETHERNET_MIN_BYTES;
    wire_build(&headers, NULL, writer->frame, writer->length);
    if (!priorities) /* 802.3x, in which the time stands where the priorities do */
        memcpy(writer->frame + ETHERNET_HEADER_BYTES, (uint8_t[]){0, 1, writer->tos}, 3);
    write_frame(writer);
}

/* From 1 ns to centuries, either way. */
static void move_clock(struct writer *writer)
{
    uint8_t choice = take_byte(writer);
    uint64_t step = UINT64_C(1) << choice % 64;
    writer->nanoseconds += choice < 192 ? step : -step;
}

static void move_tap(struct writer *writer)
{
    uint8_t choice = take_byte(writer);
    writer->link = choice % 8 % COUNT_OF(links);
    writer->ttl = 64 - (choice >> 3 & 1);
    if (writer->length && choice & 16)
        write_frame(writer);
}

static void change_sender(struct writer *writer)
{
    uint8_t choice = take_byte(writer);
    writer->queue_pair = choice % QUEUE_PAIRS;
    writer->is_reversed = choice & 4;
    writer->id_step = choice >> 3 & 1;
    writer->layers = (choice & 16 ? LAYER_IPV6 : LAYER_IPV4) | (choice & 32 ? LAYER_VLAN : 0);
    writer->tos = take_byte(writer);
}

static void jump_psn(struct writer *writer)
{
    static const int32_t jumps[] = {300, -300, 5000, -5000, 4 * NEW_CONNECTION_DISTANCE};
    writer->psns[writer->queue_pair] += (uint32_t)jumps[take_byte(writer) % COUNT_OF(jumps)];
}

static void harm_next(struct writer *writer)
{
    static const char *const comments[] = {"lost: tail at s0->h1", "dropped: fault", NULL, NULL};
    writer->comment = comments[take_byte(writer) % COUNT_OF(comments)];
    writer->harm = take_byte(writer);
}

uint64_t capture_script_write(struct fuzz_input *script, FILE *file)
{
    static void (*const steps[])(struct writer *) = {
        write_send, write_answer, write_run,     write_any_opcode, write_management, write_pause,
        move_clock, move_tap,     change_sender, jump_psn,         harm_next};
    static const uint64_t rates[] = {0, LOWEST_RATE, 100000000000, INT64_MAX};
    struct writer writer = {script, file, .nanoseconds = UINT64_C(1) << 60,
                            .psns = {PSN_MASK - 5, PSN_MASK - 5}, .layers = LAYER_IPV4};
    uint64_t rate = rates[take_byte(&writer) % COUNT_OF(rates)];
    pcapng_write_section(file);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        pcapng_write_interface(file, links[i], rate);
    while (script->left && writer.records < MOST_RECORDS)
        steps[take_byte(&writer) % COUNT_OF(steps)](&writer);
    return writer.records;
}
