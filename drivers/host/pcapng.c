#include "host/pcapng.h"

#include <string.h>

#include "core/util.h"

enum {
    LINK_TYPE_ETHERNET = 1,
    NANOSECOND_DIGITS = 9,
};

static const uint32_t end_of_options;

struct part {
    const void *bytes;
    size_t length;
};

/* Each part is padded to whole words. */
static void write_block(FILE *file, uint32_t type, const struct part *parts, size_t count)
{
    static const uint8_t zeros[4];
    uint32_t start[] = {type, 3 * sizeof(uint32_t)};
    for (size_t i = 0; i < count; i++)
        start[1] += (uint32_t)(parts[i].length + 3) & ~3U;
    fwrite(start, sizeof(start), 1, file);
    for (size_t i = 0; i < count; i++) {
        fwrite(parts[i].bytes, 1, parts[i].length, file);
        if (parts[i].length & 3)
            fwrite(zeros, 1, -parts[i].length & 3, file);
    }
    fwrite(&start[1], sizeof(start[1]), 1, file);
}

void pcapng_write_section(FILE *file)
{
    struct {
        uint32_t magic;
        uint16_t major, minor;
        int64_t length;
    } section = {PCAPNG_BYTE_ORDER_MAGIC, 1, 0, -1};
    write_block(file, PCAPNG_BLOCK_SECTION, &(struct part){&section, sizeof(section)}, 1);
}

void pcapng_write_interface(FILE *file, const char *name, uint64_t rate)
{
    struct {
        uint16_t link_type, reserved;
        uint32_t snap_length;
        uint16_t resolution_option[2];
        uint8_t resolution[4];
        uint16_t name_option[2];
    } head = {LINK_TYPE_ETHERNET,  0,
              UINT16_MAX,          {PCAPNG_OPTION_RESOLUTION, 1},
              {NANOSECOND_DIGITS}, {PCAPNG_OPTION_NAME, (uint16_t)strlen(name)}};
    uint16_t speed_option[] = {PCAPNG_OPTION_SPEED, sizeof(rate)};
    struct part parts[] = {{&head, sizeof(head)},
                           {name, strlen(name)},
                           {speed_option, sizeof(speed_option)},
                           {&rate, sizeof(rate)},
                           {&end_of_options, sizeof(end_of_options)}};
    write_block(file, PCAPNG_BLOCK_INTERFACE, parts, COUNT_OF(parts));
}

void pcapng_write_packet(FILE *file, const struct pcapng_packet *packet)
{
    uint32_t head[] = {packet->interface, (uint32_t)(packet->nanoseconds >> 32),
                       (uint32_t)packet->nanoseconds, packet->length, packet->length};
    uint16_t option[] = {PCAPNG_OPTION_COMMENT,
                         packet->comment ? (uint16_t)strlen(packet->comment) : 0};
    struct part parts[] = {{head, sizeof(head)},
                           {packet->bytes, packet->length},
                           {option, sizeof(option)},
                           {packet->comment, option[1]},
                           {&end_of_options, sizeof(end_of_options)}};
    write_block(file, PCAPNG_BLOCK_PACKET, parts, packet->comment ? 5 : 2);
}
