#include "rig.h"

#include "fabric/agenda.h"
#include "host/heap_bytes.h"
#include "host/plugin.h"
#include "host/simulate.h"
#include "review/design.h"
#include "scenario/document.h"
#include "telemetry/result.h"
#include "wire/wire.h"

static struct sighting *note(struct log *log, const struct frame *frame, picos now)
{
    if (log->count == log->room) {
        log->room = MAX(2 * log->room, 64);
        log->seen = reallocarray(log->seen, log->room, sizeof(*log->seen));
    }
    require(log->seen);
    log->seen[log->count] = (struct sighting){now, frame->length, frame->headers};
    return &log->seen[log->count++];
}

static void see(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    note(CONTAINER_OF(watcher, struct log, watcher), frame, now);
}

static void deliver(struct edge_driver *driver, struct frame *frame, picos now)
{
    struct log *log = CONTAINER_OF(driver, struct log, driver);
    uint8_t scratch[FRAME_MAX_BYTES];
    uint8_t *copy = malloc(frame->length);
    require(copy);
    note(log, frame, now)->bytes = memcpy(copy, frame_read(frame, scratch), frame->length);
    frame_free(port_pool(&log->edge->port), frame);
}

static json_t *parse_with_apostrophes(const char *scenario, struct problem *problem)
{
    char *text = strdup(scenario);
    require(text);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *document = document_parse("test", text, strlen(text), problem);
    free(text);
    return document;
}

/* Takes the document, which may be NULL. */
static struct rig *assemble(uint32_t workers, json_t *document, struct problem *problem)
{
    struct rig *rig = calloc(1, sizeof(*rig));
    require(rig);
    bool built =
        document && scenario_read(&rig->scenario, document, &machine_loaders, problem) == 0 &&
        fabric_build(&rig->fabric, &rig->scenario,
                     agenda_why_one_shard(&rig->scenario, false) ? MIN(workers, 1) : workers,
                     problem) == 0;
    json_decref(document);
    if (!built) {
        rig_free(rig);
        return NULL;
    }
    rig->warnings = json_array();
    design_check(&rig->fabric, rig->warnings);
    fabric_use_store(&rig->fabric, &heap_bytes);
    for (uint32_t i = 0; i < MIN(rig->scenario.host_count, RIG_HOSTS); i++) {
        struct log *log = &rig->hosts[i];
        log->driver.deliver = deliver;
        log->edge = rig->fabric.hosts[i].edge;
        if (log->edge)
            edge_attach(log->edge, &log->driver);
    }
    return rig;
}

struct rig *rig_try(uint32_t workers, const char *scenario, struct problem *problem)
{
    return assemble(workers, parse_with_apostrophes(scenario, problem), problem);
}

void rig_assert_refused(const char *scenario, const char *place, const char *remedy)
{
    struct problem problem = {""};
    assert_null(rig_try(1, scenario, &problem));
    if (!strstr(problem.text, place) || !strstr(problem.text, remedy))
        fail_msg("%s gave: %s", scenario, problem.text);
}

struct rig *rig_load(uint32_t workers, const char *name, const char *changes, ...)
{
    char inner[16384];
    char text[sizeof(inner) + 2];
    struct problem problem = {""};
    va_list arguments;
    va_start(arguments, changes);
    vsnprintf(inner, sizeof(inner), changes, arguments);
    va_end(arguments);
    snprintf(text, sizeof(text), "{%s}", inner);
    json_t *sets = parse_with_apostrophes(text, &problem);
    snprintf(text, sizeof(text), "config/%s.json", name);
    json_t *document = json_load_file(text, 0, NULL);
    require(sets && document);
    for (void *at = json_object_iter(sets); at; at = json_object_iter_next(sets, at))
        require(document_set(document, json_object_iter_key(at),
                             json_incref(json_object_iter_value(at)), &problem) == 0);
    json_decref(sets);
    struct rig *rig = assemble(workers, document, &problem);
    assert_string_equal(problem.text, "");
    require(rig);
    return rig;
}

struct rig *rig_build(uint32_t workers, const char *format, ...)
{
    char text[8192];
    struct problem problem = {""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    struct rig *rig = rig_try(workers, text, &problem);
    assert_string_equal(problem.text, "");
    require(rig);
    return rig;
}

struct rig *rig_run(struct rig *rig)
{
    struct problem problem;
    assert_int_equal(simulate(&rig->fabric, false, &problem), 0);
    rig->result = result_build(&rig->fabric, rig->warnings);
    return rig;
}

static void free_logs(struct log *logs, size_t count)
{
    for (struct log *log = logs; log < logs + count; log++) {
        for (size_t i = 0; i < log->count; i++)
            free(log->seen[i].bytes);
        free(log->seen);
    }
}

void rig_free(struct rig *rig)
{
    free_logs(rig->hosts, RIG_HOSTS);
    free_logs(rig->watches, RIG_WATCHES);
    json_decref(rig->result);
    json_decref(rig->warnings);
    fabric_release(&rig->fabric);
    scenario_release(&rig->scenario);
    free(rig);
}

const struct log *rig_watch(struct rig *rig, const char *direction)
{
    struct problem problem;
    uint32_t found[2];
    require(scenario_find_directions(&rig->scenario, direction, found, &problem) == 1);
    require(rig->watch_count < RIG_WATCHES);
    struct log *log = &rig->watches[rig->watch_count++];
    log->watcher.see = see;
    SLIST_INSERT_HEAD(&rig->fabric.senders[found[0]]->link.watchers, &log->watcher, peers);
    return log;
}

void rig_send(struct rig *rig, uint32_t host, picos time, const uint8_t *bytes, uint32_t length)
{
    struct edge *edge = rig->hosts[host].edge;
    struct frame *frame = frame_new(port_pool(&edge->port));
    require(frame);
    frame->length = (uint16_t)length;
    frame->time = time;
    require(heap_bytes.allocate(&heap_bytes, frame));
    memcpy(frame->bytes, bytes, length);
    edge_accept(edge, frame);
}

/* A list's item goes by its name, or else by its number. */
static const json_t *item_of(const json_t *list, const char *key)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(list, i), "name"));
        if (name && strcmp(name, key) == 0)
            return json_array_get(list, i);
    }
    char *end;
    size_t index = strtoul(key, &end, 10);
    return *end ? NULL : json_array_get(list, index);
}

const json_t *rig_value(const struct rig *rig, const char *path)
{
    char keys[128];
    char *rest;
    const json_t *value = rig->result;
    const char *parent = "";
    snprintf(keys, sizeof(keys), "%s", path);
    for (const char *key = strtok_r(keys, ".", &rest); key; key = strtok_r(NULL, ".", &rest)) {
        value = json_is_array(value) ? item_of(value, key) : json_object_get(value, key);
        /* Only reasons for drops are left out when zero; anything else is a slip in the test. */
        if (!value && strcmp(parent, "drops") != 0)
            fail_msg("the result has no %s", path);
        parent = key;
    }
    return value;
}

int64_t rig_figure(const struct rig *rig, const char *path)
{
    return json_integer_value(rig_value(rig, path));
}

double rig_real(const struct rig *rig, const char *path)
{
    require(json_is_number(rig_value(rig, path)));
    return json_number_value(rig_value(rig, path));
}

const char *rig_text(const struct rig *rig, const char *path)
{
    const char *text = json_string_value(rig_value(rig, path));
    require(text);
    return text;
}

bool rig_warns(const struct rig *rig, const char *code)
{
    for (size_t i = 0; i < json_array_size(rig->warnings); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(rig->warnings, i), "code")),
                   code) == 0)
            return true;
    return false;
}

void make_roce(uint8_t *bytes, uint32_t length, uint64_t from, uint64_t to, uint8_t tos,
               uint32_t psn)
{
    struct headers headers = {.layers = LAYER_IPV4 | LAYER_ROCE,
                              .tos = tos,
                              .source_mac = from,
                              .destination_mac = to,
                              .payload_length = (uint16_t)(length - 58),
                              .roce = {.opcode = 0x07, .queue_pair = from & 0xff, .psn = psn}};
    assert_int_equal(wire_lay_out(&headers), length);
    wire_build(&headers, NULL, bytes, length);
}

void make_pfc(uint8_t bytes[ETHERNET_MIN_BYTES], unsigned priority, uint16_t quanta)
{
    static const uint8_t start[] = {1, 0x80, 0xc2, 0, 0, 1, 2, 0, 0, 0, 0, 9, 0x88, 8, 1, 1};
    memset(bytes, 0, ETHERNET_MIN_BYTES);
    memcpy(bytes, start, sizeof(start));
    bytes[17] = (uint8_t)(1U << priority);
    bytes[18 + 2 * priority] = (uint8_t)(quanta >> 8);
    bytes[19 + 2 * priority] = (uint8_t)quanta;
}

bool ipv4_checksum_holds(const uint8_t *header)
{
    uint32_t sum = 0;
    for (int i = 0; i < (header[0] & 15) * 4; i += 2)
        sum += (uint32_t)header[i] << 8 | header[i + 1];
    return sum % 0xffff == 0;
}
