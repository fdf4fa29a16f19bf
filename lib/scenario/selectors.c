#include "scenario/selectors.h"

#include <ctype.h>
#include <string.h>

#include "core/aim.h"
#include "wire/opcode.h"

#define POSITION (OPCODE_STARTS | OPCODE_ENDS)
#define WITH_POSITIONS(name, traits, mask)                                              \
    {name, traits, mask}, {name "-first", (traits) | OPCODE_STARTS, (mask) | POSITION}, \
        {name "-middle", traits, (mask) | POSITION},                                    \
        {name "-last", (traits) | OPCODE_ENDS, (mask) | POSITION},                      \
    {                                                                                   \
        name "-only", (traits) | POSITION, (mask) | POSITION                            \
    }

/* The opcodes whose traits under `mask` are `traits`; or without a mask, `codes`. */
static const struct family {
    const char *name;
    unsigned traits, mask;
    struct range codes;
} families[] = {
    WITH_POSITIONS("send", OPCODE_SEND, OPCODE_SEND | OPCODE_DETH),
    WITH_POSITIONS("write", OPCODE_WRITE, OPCODE_WRITE),
    {"read", OPCODE_READ, OPCODE_READ},
    {"read-request", .codes = {OPCODE_READ_REQUEST, OPCODE_READ_REQUEST}},
    WITH_POSITIONS("read-response", OPCODE_READ, OPCODE_READ | OPCODE_REQUEST),
    {"atomic", OPCODE_ATOMIC, OPCODE_ATOMIC},
    {"datagram", OPCODE_DETH, OPCODE_DETH},
    {"ack", .codes = {KIND_ACK, KIND_ACK}},
    {"nak", .codes = {KIND_NAK, KIND_NOT_READY}},
    {"rnr-nak", .codes = {KIND_NOT_READY, KIND_NOT_READY}},
    {"cnp", .codes = {OPCODE_CNP, OPCODE_CNP}},
    {"cm", .codes = {KIND_MANAGEMENT, KIND_MANAGEMENT}},
    {"probe", .codes = {OPCODE_PROBE, OPCODE_PROBE}},
    {"edge-report", .codes = {OPCODE_EDGE_REPORT, OPCODE_EDGE_REPORT}},
};

struct collection {
    struct range allowed;
    bool takes_names;
    struct range *ranges; /* NULL while they are only counted */
    size_t count;
};

static void collect(struct collection *collection, struct range range)
{
    if (collection->ranges)
        collection->ranges[collection->count] = range;
    collection->count++;
}

static bool collect_if_allowed(struct collection *collection, struct range range)
{
    collect(collection, range);
    return collection->allowed.first <= range.first && range.first <= range.last &&
           range.last <= collection->allowed.last;
}

static bool spells(const char *text, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] == '_' ? '-' : tolower((unsigned char)text[i])) != name[i])
            return false;
    return !name[length];
}

static bool collect_family(struct collection *collection, const char *text, size_t length)
{
    const struct family *family = families;
    while (family < families + COUNT_OF(families) && !spells(text, length, family->name))
        family++;
    if (family == families + COUNT_OF(families))
        return false;
    if (!family->mask)
        collect(collection, family->codes);
    for (int64_t code = 0; family->mask && code < (int64_t)COUNT_OF(opcodes); code++)
        if ((opcodes[code].traits & family->mask) == family->traits)
            collect(collection, (struct range){code, code});
    return true;
}

/* Decimal, or hexadecimal after 0x; -1 if there is none. */
static int64_t take_number(const char **text)
{
    if (!isdigit((unsigned char)**text))
        return -1;
    char *end;
    int64_t number = strtoll(*text, &end, tolower((unsigned char)(*text)[1]) == 'x' ? 16 : 10);
    *text = end;
    return number;
}

static bool collect_word(struct collection *collection, const char *text, size_t length)
{
    if (isalpha((unsigned char)*text))
        return collection->takes_names && collect_family(collection, text, length);
    const char *end = text + length;
    struct range range;
    range.first = range.last = take_number(&text);
    if (*text == '-')
        range.last = ++text == end ? collection->allowed.last : take_number(&text);
    return text == end && collect_if_allowed(collection, range);
}

static bool collect_item(struct collection *collection, const json_t *item)
{
    if (json_is_integer(item))
        return collect_if_allowed(
            collection, (struct range){json_integer_value(item), json_integer_value(item)});
    for (const char *text = json_string_value(item); text;) {
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        if (!collect_word(collection, text, length))
            return false;
        if (!text[length])
            return true;
        text += length + 1;
    }
    return false;
}

static int refuse(struct reader *reader, const struct collection *collection, const json_t *item,
                  const char *place)
{
    struct phrase what;
    size_t used = (size_t)snprintf(what.text, sizeof(what.text), "%s, from %ld to %ld", RANGE_FORMS,
                                   collection->allowed.first, collection->allowed.last);
    for (size_t i = 0; collection->takes_names && i < COUNT_OF(families); i++)
        used += (size_t)snprintf(what.text + used, sizeof(what.text) - used, "%s %s",
                                 i ? "," : ", or of the names", families[i].name);
    return setting_expected(reader, place, what.text, item);
}

static int collect_all(struct reader *reader, struct collection *collection, const json_t *value,
                       const char *place)
{
    collection->count = 0;
    if (!json_array_size(value))
        return collect_item(collection, value) ? 0 : refuse(reader, collection, value, place);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!collect_item(collection, json_array_get(value, i)))
            return refuse(reader, collection, json_array_get(value, i),
                          place_of_item(place, i).text);
    return 0;
}

static int by_first(const void *left, const void *right)
{
    int64_t a = ((const struct range *)left)->first;
    int64_t b = ((const struct range *)right)->first;
    return (a > b) - (a < b);
}

static struct range_list merge(struct range *ranges, size_t count)
{
    qsort(ranges, count, sizeof(*ranges), by_first);
    struct range *kept = ranges;
    for (const struct range *next = ranges + 1; next < ranges + count; next++) {
        if (next->first <= kept->last)
            kept->last = MAX(kept->last, next->last);
        else
            *++kept = *next;
    }
    return (struct range_list){ranges, (size_t)(kept - ranges) + 1};
}

static int read_ranges(struct reader *reader, struct collection collection, const json_t *value,
                       const char *place, struct range_list *list)
{
    if (collect_all(reader, &collection, value, place))
        return -1;
    collection.ranges = ARENA_ARRAY(reader->arena, struct range, collection.count);
    if (!collection.ranges)
        return FAIL_NO_MEMORY(reader->problem);
    collect_all(reader, &collection, value, place);
    *list = merge(collection.ranges, collection.count);
    return 0;
}

#define READER(name, ...)                                                                   \
    int name(struct reader *reader, json_t *value, const char *place, void *target)         \
    {                                                                                       \
        return read_ranges(reader, (struct collection){__VA_ARGS__}, value, place, target); \
    }

READER(read_queue_pairs, .allowed = {0, 0xffffff})
READER(read_ordinals, .allowed = {1, UINT32_MAX})
READER(read_opcodes, .allowed = {0, UINT8_MAX}, .takes_names = true)
READER(read_psns, .allowed = {0, 1000000000000000})
READER(read_rounds, .allowed = {1, LAST_ROUND})
