/* The corners of pcapng that editcap does not write, laid out by hand. */
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "core/text.h"
#include "host/capture_reader.h"

/* clang-format off */
static const uint8_t file[] = {
    /* A big-endian section. */
    10, 13, 13, 10,  0, 0, 0, 28,  0x1a, 0x2b, 0x3c, 0x4d,  0, 1, 0, 0,
    255, 255, 255, 255, 255, 255, 255, 255,  0, 0, 0, 28,
    /* Ethernet with snap length 3, named "eth", at 1,000,000 b/s, in 1/1024 s, from 5 s on. */
    0, 0, 0, 1,  0, 0, 0, 60,  0, 1, 0, 0,  0, 0, 0, 3,
    0, 2, 0, 3, 'e', 't', 'h', 0,  0, 8, 0, 8, 0, 0, 0, 0, 0, 0x0f, 0x42, 0x40,
    0, 9, 0, 1, 0x8a, 0, 0, 0,  0, 14, 0, 8, 0, 0, 0, 0, 0, 0, 0, 5,  0, 0, 0, 60,
    /* A kind of block that is not ours. */
    0, 0, 0, 99,  0, 0, 0, 12,  0, 0, 0, 12,
    /* At 512 ticks, with two comments. */
    0, 0, 0, 6,  0, 0, 0, 64,  0, 0, 0, 0,  0, 0, 0, 0, 0, 0, 2, 0,  0, 0, 0, 3,  0, 0, 0, 60,
    'a', 'b', 'c', 0,  0, 1, 0, 2, 'h', 'i', 0, 0,
    0, 1, 0, 13, 'd', 'r', 'o', 'p', 'p', 'e', 'd', ':', ' ', 't', 'a', 'i', 'l', 0, 0, 0,
    0, 0, 0, 64,
    /* A simple packet of 60 bytes. */
    0, 0, 0, 3,  0, 0, 0, 20,  0, 0, 0, 60,  'd', 'e', 'f', 0,  0, 0, 0, 20,
    /* A little-endian section, raw IP, and an obsolete packet block at 7 us, after 9 drops. */
    10, 13, 13, 10,  28, 0, 0, 0,  0x4d, 0x3c, 0x2b, 0x1a,  1, 0, 0, 0,
    255, 255, 255, 255, 255, 255, 255, 255,  28, 0, 0, 0,
    1, 0, 0, 0,  20, 0, 0, 0,  101, 0, 0, 0,  0, 0, 0, 0,  20, 0, 0, 0,
    2, 0, 0, 0,  52, 0, 0, 0,  0, 0, 9, 0,  0, 0, 0, 0, 7, 0, 0, 0,  2, 0, 0, 0,  2, 0, 0, 0,
    'g', 'h', 0, 0,  1, 0, 12, 0, 'l', 'o', 's', 't', ':', ' ', 'x', ' ', 'a', 't', ' ', 'y',
    52, 0, 0, 0,
};
/* clang-format on */

struct reading {
    char records[1024];
    int status; /* -2 if it was refused at once */
    struct problem problem;
};

static struct reading read_bytes(const uint8_t *bytes, size_t length)
{
    struct reading reading = {"", -2};
    char path[64];
    int descriptor = memfd_create("capture", 0);
    require(write(descriptor, bytes, length) == (ssize_t)length);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    struct capture_reader *reader = capture_reader_open(path, &reading.problem);
    struct capture_record record;
    while (reader && (reading.status = capture_reader_next(reader, &record, &reading.problem)) > 0)
        APPEND(reading.records, "%u %s %u %ld, %ld %.*s %s %s %d; ", record.interface->number,
               record.interface->name, record.interface->link_type, record.interface->rate,
               record.time_ns, (int)record.captured, record.bytes,
               record.loss.reason ? record.loss.reason : "-",
               record.loss.link ? record.loss.link : "-", record.loss.was_sent);
    if (reader)
        capture_reader_close(reader);
    close(descriptor);
    return reading;
}

static const char records[] = "0 eth 1 1000000, 5500000000 abc tail - 0; "
                              "0 eth 1 1000000, 5500000000 def - - 0; 1  101 0, 7000 gh x y 1; ";

TEST(sections_of_either_order_and_every_packet_block_are_read)
{
    struct reading reading = read_bytes(file, sizeof(file));
    assert_string_equal(reading.records, records);
    assert_int_equal(reading.status, 0);
}

TEST(a_file_cut_anywhere_gives_what_came_before_and_says_so)
{
    size_t clean_ends = 0;
    for (size_t length = 0; length <= sizeof(file); length++) {
        struct reading reading = read_bytes(file, length);
        assert_memory_equal(reading.records, records, strlen(reading.records));
        assert_int_equal(reading.status == -2, length < 28);
        clean_ends += reading.status == 0;
    }
    assert_int_equal(clean_ends, 8); /* one for each block */
}

TEST(damage_is_named)
{
    static const struct {
        size_t at;
        uint8_t value;
        const char *problem;
    } cases[] = {{8, 0, "section header"},
                 {32, 0x7f, "claims"},
                 {35, 61, "claims"},
                 {87, 64, "lengths differ"},
                 {68, 99, "clock"},
                 {111, 1, "interface 1, which is not declared"},
                 {123, 33, "overruns its block"},
                 {91, 6, "too short"},
                 {91, 1, "too short"},
                 {192, 0, "byte-order"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t damaged[sizeof(file)];
        memcpy(damaged, file, sizeof(file));
        damaged[cases[i].at] = cases[i].value;
        struct reading reading = read_bytes(damaged, sizeof(damaged));
        assert_true(reading.status < 0);
        if (!strstr(reading.problem.text, cases[i].problem))
            fail_msg("byte %zu: %s", cases[i].at, reading.problem.text);
    }
}

RUN_TESTS(cmocka_unit_test(sections_of_either_order_and_every_packet_block_are_read),
          cmocka_unit_test(a_file_cut_anywhere_gives_what_came_before_and_says_so),
          cmocka_unit_test(damage_is_named))
