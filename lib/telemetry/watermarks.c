#include "telemetry/watermarks.h"

#include "telemetry/cells.h"
#include "telemetry/fields.h"

void watermarks_add_to_queue(json_t *entry, const struct switch_port *port, unsigned priority)
{
    /* With virtual output queues, the thresholds apply to each of those and not to their sum. */
    if (port->credits)
        json_object_set_new(entry, "virtual", json_true());
    if (!(port->marked & 1U << priority))
        return;
    set_count(entry, "kmin_bytes", (uint64_t)port->red.kmin);
    set_count(entry, "kmax_bytes", (uint64_t)port->red.kmax);
}

json_t *watermarks_of_groups(const struct switch_port *port, bool with_thresholds)
{
    json_t *groups = json_array();
    for (unsigned priority = 0; priority < PRIORITIES; priority++) {
        const struct group_marks *marks = &port->groups[priority].marks;
        if (!marks->peak && !marks->headroom_peak)
            continue;
        json_t *entry = json_object();
        set_count(entry, "priority", priority);
        set_count(entry, "peak_bytes", (uint64_t)marks->peak);
        set_count(entry, "headroom_peak_bytes", (uint64_t)marks->headroom_peak);
        if (with_thresholds && !port->credited)
            set_count(entry, "xoff_bytes", (uint64_t)buffer_xoff_level(&port->node->buffer, marks));
        json_array_append_new(groups, entry);
    }
    return groups;
}

static struct watermark find_highest(const json_t *result, const char *list,
                                     double (*score_of)(const json_t *entry))
{
    const json_t *ports = json_object_get(result, "ports");
    struct watermark best = {0};
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *entries = json_object_get(json_array_get(ports, i), list);
        for (size_t k = 0; k < json_array_size(entries); k++) {
            double score = score_of(json_array_get(entries, k));
            if (score > best.rank)
                best =
                    (struct watermark){json_array_get(ports, i), json_array_get(entries, k), score};
        }
    }
    return best;
}

static double depth_of(const json_t *queue)
{
    return number_at(queue, "queue_max_bytes");
}

/* Any that has paused is fuller than all that have not. */
static double fullness_of(const json_t *group)
{
    if (!json_object_get(group, "xoff_bytes"))
        return 0;
    if (number_at(group, "headroom_peak_bytes"))
        return 2 + number_at(group, "headroom_peak_bytes");
    return MIN(number_at(group, "peak_bytes") / MAX(number_at(group, "xoff_bytes"), 1), 1);
}

static void print_queue(FILE *out, struct watermark find, bool was_changed)
{
    const json_t *queue = find.entry;
    double marks = number_at(queue, "ecn_marks");
    fprintf(out, "\ndeepest queue: %s at %s, priority %.0f; ", BYTES_TEXT(find.rank),
            text_at(find.port, "name"), number_at(queue, "priority"));
    if (!json_object_get(queue, "kmin_bytes")) {
        fputs(was_changed ? "settings changed, so no threshold held throughout\n"
                          : "ECN is off there\n",
              out);
        return;
    }
    fprintf(out, "ECN marks from %s to %s%s, ", BYTES_TEXT(number_at(queue, "kmin_bytes")),
            BYTES_TEXT(number_at(queue, "kmax_bytes")),
            json_object_get(queue, "virtual") ? " in each virtual queue" : "");
    if (marks)
        fprintf(out, "and marked %s%s\n", unit_format(UNIT_COUNT, marks).text,
                find.rank <= number_at(queue, "kmin_bytes") ? " before `measure_from`" : "");
    else
        fputs(find.rank <= number_at(queue, "kmin_bytes") ? "so it never did\n"
                                                          : "but marked none\n",
              out);
}

static void print_group(FILE *out, struct watermark find, bool has_paused)
{
    const json_t *group = find.entry;
    double in_headroom = number_at(group, "headroom_peak_bytes");
    fprintf(out, "fullest ingress: %s that came in by port %s, priority %.0f; XOFF at %s, ",
            BYTES_TEXT(number_at(group, "peak_bytes")), text_at(find.port, "name"),
            number_at(group, "priority"), BYTES_TEXT(number_at(group, "xoff_bytes")));
    if (in_headroom)
        fprintf(out, "and then %s of its %s of headroom\n", BYTES_TEXT(in_headroom),
                BYTES_TEXT(number_at(find.port, "headroom_bytes")));
    else
        fputs(has_paused ? "which it never reached\n" : "so PFC never fired\n", out);
}

struct watermarks watermarks_of(const json_t *result)
{
    return (struct watermarks){find_highest(result, "queues", depth_of),
                               find_highest(result, "groups", fullness_of)};
}

void watermarks_print(FILE *out, const json_t *result)
{
    struct watermarks marks = watermarks_of(result);
    if (!marks.queue.entry)
        return;
    print_queue(out, marks.queue, watermarks_lack_thresholds(result));
    if (marks.group.entry)
        print_group(out, marks.group,
                    number_at(json_object_get(result, "totals"), "pause_frames") > 0);
}
