#include "scenario/values.h"

#include <ctype.h>
#include <string.h>

#include "scenario/scenario.h"

int read_attachment(struct reader *reader, json_t *value, const char *place, void *target)
{
    static const char *const prefixes[] = {[ATTACH_AF_PACKET] = "af_packet:",
                                           [ATTACH_AF_XDP] = "af_xdp:",
                                           [ATTACH_PCI] = "pci:",
                                           [ATTACH_TAP] = "tap:",
                                           [ATTACH_VHOST] = "vhost:",
                                           [ATTACH_MEMIF] = "memif:",
                                           [ATTACH_MEMORY] = "memory:",
                                           [ATTACH_PCAP] = "pcap:"};
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    size_t kind = ATTACH_AF_PACKET;
    while (kind < COUNT_OF(prefixes) && strncmp(text, prefixes[kind], strlen(prefixes[kind])) != 0)
        kind++;
    if (kind == COUNT_OF(prefixes))
        return setting_expected(reader, place, ATTACHMENT_FORMS, value);

    const char *rest = text + strlen(prefixes[kind]);
    if (!*rest && kind != ATTACH_PCAP && kind != ATTACH_MEMORY)
        return setting_expected(reader, place, "a name after the colon", value);
    size_t length = kind == ATTACH_PCAP ? strcspn(rest, ",") : strlen(rest);
    const char *output = rest + length + (rest[length] == ',');
    struct attachment *attachment = target;
    *attachment = (struct attachment){.kind = (enum attachment_kind)kind,
                                      .text = reader_copy(reader, text, strlen(text)),
                                      .target = reader_copy(reader, rest, length),
                                      .output = reader_copy(reader, output, strlen(output))};
    return attachment->text && attachment->target && attachment->output ? 0 : -1;
}

static bool to_mac(const char *text, uint64_t *mac)
{
    *mac = 0;
    for (int octet = 0; octet < 6; octet++, text += 3) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]) ||
            (octet < 5 ? text[2] != ':' && text[2] != '-' : text[2] != '\0'))
            return false;
        *mac = *mac << 8 | strtoul(text, NULL, 16);
    }
    return *mac && !mac_is_group(*mac);
}

int read_mac(struct reader *reader, json_t *value, const char *place, void *target)
{
    if (json_is_string(value) && to_mac(json_string_value(value), target))
        return 0;
    return setting_expected(reader, place, "a unicast address such as \"02:00:00:00:00:01\"",
                            value);
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int read_frame_numbers(struct reader *reader, json_t *value, const char *place, void *target)
{
    static const struct setting number = {.kind = SETTING_WHOLE, .min = 1, .max = 1e15};
    if (!json_is_array(value))
        return setting_expected(reader, place, "a list of frame numbers such as [1, 100]", value);
    struct number_list *list = target;
    list->count = json_array_size(value);
    list->numbers = ARENA_ARRAY(reader->arena, int64_t, list->count);
    if (!list->numbers)
        return FAIL_NO_MEMORY(reader->problem);
    for (size_t i = 0; i < list->count; i++)
        if (setting_read_whole(reader, &number, json_array_get(value, i),
                               place_of_item(place, i).text, &list->numbers[i]))
            return -1;
    qsort(list->numbers, list->count, sizeof(*list->numbers), ascending);
    return 0;
}

/* Changes some of `count` entries, given as {"3": 5}, or all of them, given as a list. */
static int read_entries(struct reader *reader, const struct setting *entry, json_t *value,
                        const char *place, int64_t *entries, size_t count)
{
    if (json_is_array(value) && json_array_size(value) == count) {
        for (size_t i = 0; i < count; i++)
            if (setting_read_whole(reader, entry, json_array_get(value, i),
                                   place_of_item(place, i).text, &entries[i]))
                return -1;
        return 0;
    }
    if (!json_is_object(value)) {
        char what[80];
        snprintf(what, sizeof(what), "an object such as {\"3\": 5}, or a list of all %zu", count);
        return setting_expected(reader, place, what, value);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *key = json_object_iter_key(at);
        struct place where = place_of_key(place, key);
        char *end;
        unsigned long index = strtoul(key, &end, 10);
        if (!isdigit((unsigned char)*key) || *end || index >= count)
            return FAIL(reader->problem, "%s: unknown key; the keys here are 0 to %zu", where.text,
                        count - 1);
        if (setting_read_whole(reader, entry, json_object_iter_value(at), where.text,
                               &entries[index]))
            return -1;
    }
    return 0;
}

/* By default the `count` codes are spread evenly over the priorities. */
static int read_priority_map(struct reader *reader, json_t *value, const char *place, uint8_t *map,
                             size_t count)
{
    static const struct setting priority = {.kind = SETTING_WHOLE, .max = PRIORITIES - 1};
    int64_t entries[DSCP_VALUES];
    for (size_t code = 0; code < count; code++)
        entries[code] = reader->inherits ? map[code] : (int64_t)(code * PRIORITIES / count);
    if (read_entries(reader, &priority, value, place, entries, count))
        return -1;
    for (size_t code = 0; code < count; code++)
        map[code] = (uint8_t)entries[code];
    return 0;
}

int read_dscp_map(struct reader *reader, json_t *value, const char *place, void *target)
{
    return read_priority_map(reader, value, place, target, DSCP_VALUES);
}

int read_pcp_map(struct reader *reader, json_t *value, const char *place, void *target)
{
    return read_priority_map(reader, value, place, target, PRIORITIES);
}

int read_weights(struct reader *reader, json_t *value, const char *place, void *target)
{
    static const struct setting weight = {.kind = SETTING_WHOLE, .min = 1, .max = 1000};
    int64_t *weights = target;
    for (size_t priority = 0; !reader->inherits && priority < PRIORITIES; priority++)
        weights[priority] = 1;
    return read_entries(reader, &weight, value, place, weights, PRIORITIES);
}

int check_span(picos start, picos end, const char *place, struct problem *problem)
{
    if (start < end)
        return 0;
    return FAIL(problem, "%s.end: %s is not after the start, %s; it is a time, not a length", place,
                TIME_TEXT(end), TIME_TEXT(start));
}
