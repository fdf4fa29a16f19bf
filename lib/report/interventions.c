/* What `ctl` and the fabric controller did to the fabric while it ran. */
#include "report/findings.h"
#include "report/listing.h"

enum {
    EVENTS_LISTED = 20
};

static struct phrase deed_of(const json_t *action)
{
    return phrase_of("%s %s", WORDS_AT(action, "action"), WORDS_AT(action, "what"));
}

static struct phrase cause_of(const json_t *action)
{
    if (!text_at(action, "when"))
        return phrase_of("a request");
    return phrase_of("%s%s%s", text_at(action, "when"), text_at(action, "at") ? " on " : "",
                     WORDS_AT(action, "at"));
}

static void tell(FILE *out, const char *lead, double count, const json_t *first, const char *what)
{
    finding_begin(out, "plain", lead);
    markup(out, "%s %s: %s.", count > 1 ? "First, at" : "At", TIME_AT(first, "time_ns"), what);
    finding_end(out);
}

void interventions_tell(FILE *out, const json_t *result)
{
    const json_t *change = look_up(result, PATH("changes", "0"));
    const json_t *action = look_up(result, PATH("controller", "actions", "0"));
    double changes = number_at(result, "change_count");
    double actions = number_at(json_object_get(result, "controller"), "action_count");
    if (change)
        tell(out, PHRASE("ctl made %s during the run.", counted(changes, "change").text), changes,
             change, WORDS_AT(change, "what"));
    if (action)
        tell(out, PHRASE("The controller took %s.", counted(actions, "action").text), actions,
             action, deed_of(action).text);
}

static void close_log(struct page *page, const json_t *log, double count)
{
    size_t listed = MIN(json_array_size(log), EVENTS_LISTED);
    listing_close(page, count > (double)listed
                            ? PHRASE("The first %zu of %s; --json lists %s.", listed,
                                     QUANTITY(AS_COUNT, count),
                                     QUANTITY(AS_COUNT, (double)json_array_size(log)))
                            : NULL);
}

static void list_changes(struct page *page, const struct view *view)
{
    const json_t *changes = json_object_get(view->result, "changes");
    if (!json_array_size(changes))
        return;
    listing_open(page, view, "Settings and faults, by ctl", PATH("time", "change"));
    for (size_t i = 0; i < MIN(json_array_size(changes), EVENTS_LISTED); i++) {
        const json_t *change = json_array_get(changes, i);
        const char *what = text_at(change, "what");
        listing_add(page, PATH(TIME_AT(change, "time_ns"), what ? what : ""));
    }
    close_log(page, changes, number_at(view->result, "change_count"));
}

static void list_actions(struct page *page, const struct view *view)
{
    const json_t *controller = json_object_get(view->result, "controller");
    const json_t *actions = json_object_get(controller, "actions");
    if (!json_array_size(actions))
        return;
    listing_open(page, view, "The controller's actions", PATH("time", "it saw", "and did"));
    for (size_t i = 0; i < MIN(json_array_size(actions), EVENTS_LISTED); i++) {
        const json_t *action = json_array_get(actions, i);
        listing_add(page,
                    PATH(TIME_AT(action, "time_ns"), cause_of(action).text, deed_of(action).text));
    }
    close_log(page, actions, number_at(controller, "action_count"));
}

void interventions_print(struct page *page)
{
    page_section(page, "Changes during the run",
                 "Totals and means on this page cover the time both before and after these.");
    FOR_EACH_VIEW (page, view) {
        list_changes(page, view);
        list_actions(page, view);
    }
}
