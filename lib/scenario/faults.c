#include "scenario/faults.h"

#include "scenario/tables.h"
#include "scenario/topology.h"
#include "scenario/values.h"

static int find_link(const struct scenario *scenario, struct reader *reader, const char *place,
                     struct fault_spec *fault)
{
    fault->directions = ARENA_ARRAY(reader->arena, uint32_t, 2);
    if (!fault->directions)
        return FAIL_NO_MEMORY(reader->problem);
    int count = scenario_find_directions(scenario, fault->link, fault->directions, reader->problem);
    if (count < 0)
        return FAIL_AT(reader->problem, "%s.link", place);
    fault->direction_count = (uint32_t)count;
    return 0;
}

static int find_links_of_switch(const struct scenario *scenario, struct reader *reader,
                                const char *place, struct fault_spec *fault)
{
    uint32_t index;
    if (topology_find_switch(scenario, fault->switch_name, &index, reader->problem))
        return FAIL_AT(reader->problem, "%s.switch", place);
    const struct switch_spec *node = &scenario->switches[index];
    if (!node->port_count)
        return FAIL(reader->problem, "%s.switch: %s has no links; name another", place, node->name);
    fault->direction_count = 2 * node->port_count;
    fault->directions = ARENA_ARRAY(reader->arena, uint32_t, fault->direction_count);
    if (!fault->directions)
        return FAIL_NO_MEMORY(reader->problem);
    for (uint32_t i = 0; i < fault->direction_count; i++)
        fault->directions[i] = node->directions[i / 2] ^ (i % 2);
    return 0;
}

static int settle_times(struct fault_settings *settings, const char *place, struct problem *problem)
{
    if (!settings->period && settings->duration != AUTOMATIC)
        return FAIL(problem, "%s.duration: it needs a `period`; to strike once, give `end`", place);
    if (settings->duration == AUTOMATIC)
        settings->duration = settings->period / 2;
    if (settings->period && settings->duration >= settings->period)
        return FAIL(problem, "%s.duration: %s leaves nothing of a period of %s; shorten it", place,
                    TIME_TEXT(settings->duration), TIME_TEXT(settings->period));
    return check_span(settings->start, settings->end, place, problem);
}

static int check_effects(const struct fault_settings *settings, const char *place,
                         struct problem *problem)
{
    /* At least one frame gets through between two bursts. */
    if (settings->burst > 1 && settings->loss < 1 &&
        settings->loss > settings->burst / (settings->burst + 1))
        return FAIL(problem, "%s.burst: bursts of %g cannot lose %g; make them longer", place,
                    settings->burst, settings->loss);
    if (settings->pause_storm && settings->period)
        return FAIL(problem,
                    "%s.period: a storm cannot repeat; list each with its `start` and `end`",
                    place);
    if (settings->rate && !fault_is_on_all_frames(settings))
        return FAIL(problem,
                    "%s.rate: a link has one rate for all frames; leave out `only` and any "
                    "selectors, or use `delay`",
                    place);
    return 0;
}

static int read_fault(const struct scenario *scenario, struct reader *reader, json_t *value,
                      const char *place, struct fault_spec *fault)
{
    if (settings_read(reader, fault_table, value, place, fault) ||
        settle_times(&fault->settings, place, reader->problem) ||
        check_effects(&fault->settings, place, reader->problem))
        return -1;
    if (fault->link && fault->switch_name)
        return FAIL(reader->problem, "%s: it has a `link` and a `switch`; make two faults of it",
                    place);
    if (fault->switch_name)
        return find_links_of_switch(scenario, reader, place, fault);
    if (fault->link)
        return find_link(scenario, reader, place, fault);
    return FAIL(reader->problem, "%s.link: missing; give one such as \"%s\", or a `switch`", place,
                scenario_direction_name(scenario, 0).text);
}

static int read_loss(struct scenario *scenario, struct reader *reader)
{
    json_t *fault = json_pack("{sssf}", "only", "roce", "loss", scenario->topology.loss);
    int status = settings_read(reader, fault_table, fault, "topology", &scenario->last_link_loss);
    json_decref(fault);
    return status;
}

int faults_read(struct scenario *scenario, struct reader *reader)
{
    json_t *items = scenario->fault_items;
    if (items && !json_is_array(items))
        return setting_expected(reader, "faults", "a list in square brackets", items);
    scenario->fault_count = scenario->listed_fault_count = (uint32_t)json_array_size(items);
    scenario->faults =
        ARENA_ARRAY(reader->arena, struct fault_spec, scenario->fault_count + MOST_ADDED_FAULTS);
    if (!scenario->faults)
        return FAIL_NO_MEMORY(reader->problem);
    uint32_t *slots = &scenario->last_link_loss.first_slot;
    for (size_t i = 0; i < scenario->fault_count; i++) {
        struct fault_spec *fault = &scenario->faults[i];
        struct place place = place_of_item("faults", i);
        if (read_fault(scenario, reader, json_array_get(items, i), place.text, fault))
            return -1;
        /* A slot seeds its chances, which should not change when an earlier `->` becomes `<->`. */
        fault->first_slot = *slots;
        *slots += MAX(fault->direction_count, 2);
        if (*slots > 4 * MAX_CABLES)
            return FAIL(reader->problem, "%s: faults act on at most %d links in all; list fewer",
                        place.text, 2 * MAX_CABLES);
    }
    return read_loss(scenario, reader);
}

int faults_read_another(struct scenario *scenario, json_t *value, picos now,
                        struct problem *problem)
{
    struct reader reader = {.arena = &scenario->arena, .problem = problem};
    if (scenario->fault_count == scenario->listed_fault_count + MOST_ADDED_FAULTS)
        return FAIL(problem,
                    "a run takes at most %d more faults; give one a `period`, or start anew",
                    MOST_ADDED_FAULTS);
    struct fault_spec *fault = &scenario->faults[scenario->fault_count];
    *fault = (struct fault_spec){0};
    if (read_fault(scenario, &reader, value, "fault", fault))
        return -1;
    if (!fault_has_effect(&fault->settings))
        return FAIL(problem, "fault: it has no effect; give it one, such as loss=1%% or down=true");
    fault->settings.start = MIN(time_after(now, fault->settings.start), TIME_END);
    if (fault->settings.end != NEVER)
        fault->settings.end = MIN(time_after(now, fault->settings.end), TIME_END);
    return 0;
}
