#include "tap.h"

#include "core/util.h"
#include "wire/bigendian.h"

struct tap tap;

void end(void)
{
    inspection_free(tap.inspection);
    json_decref(tap.document);
    memset(&tap, 0, sizeof(tap));
}

void begin(void)
{
    end();
    tap.inspection = inspection_new(INSPECTION_USUAL_MEMORY);
    tap.interface.link_type = LINK_ETHERNET;
    tap.qp = 17;
    tap.ecn = ECN_ECT0;
    require(tap.inspection);
}

/* On the heap and no longer than it is, so that the sanitizer sees a read past its end. */
void record(const uint8_t *bytes, uint32_t length)
{
    uint8_t *exact = malloc(MAX(length, 1));
    require(exact);
    memcpy(exact, bytes, length);
    inspection_add(tap.inspection,
                   &(struct capture_record){&tap.interface, tap.now_ns, exact, length, tap.loss});
    free(exact);
    tap.now_ns += 1000;
    tap.loss.reason = NULL;
}

uint32_t build(uint8_t *bytes, uint8_t opcode, uint32_t psn, uint8_t syndrome)
{
    unsigned traits = opcodes[opcode].traits;
    bool asks = traits & OPCODE_REQUEST;
    bool has_payload = (traits & (OPCODE_SEND | OPCODE_WRITE)) || (!asks && (traits & OPCODE_READ));
    struct headers headers = {
        .layers = LAYER_ROCE | (tap.ipv6 ? LAYER_IPV6 : LAYER_IPV4),
        .tos = 26 << 2 | tap.ecn,
        .ttl = 64,
        .payload_length = has_payload ? PAYLOAD : 0,
        .ip = {{{10, 0, 0, asks ? 1 : 2}}, {{10, 0, 0, asks ? 2 : 1}}, .source_port = tap.port},
        .roce = {.opcode = opcode,
                 .queue_pair = tap.qp + (asks ? 0 : SENDERS_QP),
                 .psn = psn & PSN_MASK,
                 .syndrome = syndrome,
                 .dma_length = tap.dma_length}};
    headers.ip.id = tap.id;
    uint32_t length = wire_lay_out(&headers);
    wire_build(&headers, NULL, bytes, length);
    return length;
}

void packet(uint8_t opcode, uint32_t psn, uint8_t syndrome)
{
    uint8_t bytes[ROOM];
    record(bytes, build(bytes, opcode, psn, syndrome));
}

void sends(uint32_t first, uint32_t last)
{
    for (uint32_t psn = first; psn <= last; psn++)
        packet(OPCODE_SEND_ONLY, psn, 0);
}

void answer(uint32_t psn, uint8_t syndrome)
{
    packet(OPCODE_ACKNOWLEDGE, psn, syndrome);
}

/* By hand, from 802.1Qbb. */
void pause_at(int64_t time_us, int priority, uint16_t quanta)
{
    uint8_t bytes[ETHERNET_MIN_BYTES] = {1, 0x80, 0xc2, 0, 0, 1, 2, 0, 0, 0, 0, 9, 0x88, 8, 0, 1};
    bytes[14] = priority >= 0;
    store16(bytes + 16, priority < 0 ? quanta : 1U << priority);
    if (priority >= 0)
        store16(bytes + 18 + (size_t)2 * priority, quanta);
    tap.now_ns = time_us * 1000;
    record(bytes, sizeof(bytes));
}

void move_to(uint32_t number, const char *link)
{
    tap.interface.number = number;
    snprintf(tap.interface.name, sizeof(tap.interface.name), "%s", link);
}

void lose_next(void)
{
    tap.loss = (struct recorded_loss){"tail", NULL, true};
}

void finish(const char *codes)
{
    tap.document = inspection_finish(tap.inspection, NULL);
    const json_t *findings = json_object_get(tap.document, "findings");
    char found[256] = "";
    for (size_t i = 0; i < json_array_size(findings); i++)
        snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s%s", i ? " " : "",
                 text_at(json_array_get(findings, i), "code"));
    assert_string_equal(found, codes);
}

int64_t figure(const char *const *path)
{
    require(json_is_integer(look_up(tap.document, path)));
    return json_integer_value(look_up(tap.document, path));
}
