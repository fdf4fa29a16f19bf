#include "diagnosis/findings.h"

#include <stdarg.h>
#include <string.h>

#include "telemetry/cells.h"
#include "telemetry/remedies.h"
#include "telemetry/result.h"

enum status {
    OK,
    NOT_NEEDED,
    NOT_TESTED,
    FAILED,
};

struct finding {
    enum status status;
    json_t *remedies; /* or NULL */
    struct phrase detail;
};

struct inquiry {
    const struct preflight *preflight;
    const struct scenario *scenario;
    const struct peer *peer;
    const struct survey *survey;
    const json_t *warnings;
};

static const struct switch_settings *access_of(const struct inquiry *inquiry)
{
    return scenario_access_settings(inquiry->scenario, inquiry->peer->edge->host);
}

PRINTF_LIKE(3)
static struct finding find(enum status status, json_t *remedies, const char *format, ...)
{
    struct finding finding = {status, remedies};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.detail.text, sizeof(finding.detail.text), format, arguments);
    va_end(arguments);
    return finding;
}

static uint64_t symptom(const struct inquiry *inquiry, enum symptom which)
{
    return symptoms_count(&inquiry->peer->edge->symptoms, which);
}

static struct finding check_roce(const struct inquiry *inquiry)
{
    if (symptom(inquiry, SYMPTOM_ROCE_V1))
        return find(FAILED, remedies_for_roce_v1(), "it sent %lu frames of RoCE v1",
                    symptom(inquiry, SYMPTOM_ROCE_V1));
    if (symptom(inquiry, SYMPTOM_BAD_ICRC))
        return find(FAILED, NULL, "%lu of the %lu frames checked had a wrong ICRC",
                    symptom(inquiry, SYMPTOM_BAD_ICRC), symptom(inquiry, SYMPTOM_ICRC_CHECKED));
    if (!inquiry->survey->frames)
        return find(NOT_TESTED, NULL, "it sent none; start traffic from it through the fabric");
    return find(OK, NULL, "%lu frames", inquiry->survey->frames);
}

static struct finding check_class(const struct inquiry *inquiry)
{
    const struct survey *survey = inquiry->survey;
    struct label marking = marking_in_words(survey->marking);
    const char *by_edge = inquiry->peer->host->edge.dscp == AUTOMATIC ? "" : " after edge.dscp";
    if (!lossless_priorities(access_of(inquiry)))
        return find(NOT_NEEDED, NULL, "PFC is off");
    if (!survey->frames)
        return find(NOT_TESTED, NULL, "it sent no RoCE v2");
    if (survey->lossy_frames)
        return find(FAILED, remedies_for_marking(inquiry->scenario, inquiry->peer->edge->host),
                    "%s: priority %u%s, which is lossy, on %lu of %lu frames", marking.text,
                    survey->priority, by_edge, survey->lossy_frames, survey->frames);
    return find(OK, NULL, "%s: priority %u%s", marking.text, survey->priority, by_edge);
}

static struct finding check_ect(const struct inquiry *inquiry)
{
    const struct survey *survey = inquiry->survey;
    if (!access_of(inquiry)->ecn.enabled)
        return find(NOT_NEEDED, NULL, "ECN is off");
    if (!survey->data_frames)
        return find(NOT_TESTED, NULL, "it sent no data");
    if (!survey->unmarkable_frames)
        return find(OK, NULL, "its data can be marked");
    if (edge_sets_ect(&inquiry->peer->host->edge))
        return find(NOT_NEEDED, NULL, "it sets none, and its edge does");
    return find(FAILED, remedies_for_marking(inquiry->scenario, inquiry->peer->edge->host),
                "%lu of %lu frames of data lack it, so no switch can mark them",
                survey->unmarkable_frames, survey->data_frames);
}

static uint32_t path_mtu_of_port(const struct peer *peer)
{
    uint32_t mtu = LARGEST_PATH_MTU;
    while (mtu > SMALLEST_PATH_MTU && frame_for_path_mtu(mtu) > peer->port.max_frame)
        mtu /= 2;
    return mtu;
}

static const struct peer *narrowest(const struct inquiry *inquiry)
{
    const struct peer *found = inquiry->peer;
    for (uint32_t i = 0; i < inquiry->preflight->peer_count; i++)
        if (path_mtu_of_port(&inquiry->preflight->peers[i]) < path_mtu_of_port(found))
            found = &inquiry->preflight->peers[i];
    return found;
}

/* Only these hold an attached host to `nic.mtu`. */
static bool has_modelled_peers(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (scenario->hosts[i].attach.kind == ATTACH_NONE && !scenario->hosts[i].is_background)
            return true;
    return false;
}

static struct finding check_mtu(const struct inquiry *inquiry)
{
    const struct preflight *preflight = inquiry->preflight;
    const struct peer *narrow = narrowest(inquiry);
    uint32_t carried = path_mtu_of_port(narrow);
    uint32_t mtu = inquiry->survey->path_mtu;
    if (symptom(inquiry, SYMPTOM_OVERSIZE_SENT))
        return find(FAILED, remedies_for_path_mtu(carried),
                    "%lu of its frames were longer than the %u B that its port takes; raise that "
                    "port's MTU and switch.max_frame, or lower the host's",
                    symptom(inquiry, SYMPTOM_OVERSIZE_SENT), inquiry->peer->port.max_frame);
    if (!mtu)
        return find(NOT_TESTED, NULL,
                    "no message of several packets came from it; the ports carry %u, and a kernel "
                    "may drop longer frames unseen",
                    carried);
    if (mtu > carried)
        return find(FAILED, remedies_for_path_mtu(carried),
                    "%u, but %s's port carries only %u; raise that port's MTU, or lower the host's",
                    mtu, narrow->host->name, carried);
    if (has_modelled_peers(inquiry->scenario) && inquiry->scenario->names_path_mtu &&
        mtu != inquiry->scenario->nic.mtu)
        return find(FAILED, remedies_for_path_mtu(inquiry->scenario->nic.mtu),
                    "%u, but nic.mtu is %ld", mtu, inquiry->scenario->nic.mtu);
    /* Among more, there is no telling who must agree with whom. */
    const struct peer *other = &preflight->peers[inquiry->peer == preflight->peers];
    if (preflight->peer_count == 2 && other->survey.path_mtu > mtu &&
        other->survey.path_mtu <= carried)
        return find(FAILED, remedies_for_path_mtu(other->survey.path_mtu),
                    "%u, but %s uses %u, and a connection's ends must agree", mtu,
                    other->host->name, other->survey.path_mtu);
    return find(OK, NULL, "%u; the ports carry %u", mtu, carried);
}

static unsigned judged_trials(const unsigned *outcomes)
{
    return outcomes[TRIAL_STOPPED] + outcomes[TRIAL_SENT_THROUGH] + outcomes[TRIAL_UNCLEAR];
}

static struct finding excuse_xoff(const unsigned *outcomes)
{
    unsigned judged = judged_trials(outcomes);
    if (outcomes[TRIAL_BACKED_UP] > MAX(judged, outcomes[TRIAL_LATE]))
        return find(NOT_TESTED, NULL,
                    "it outran its link, so its frames waited in its port; raise topology.rate, "
                    "or slow the traffic");
    if (outcomes[TRIAL_LATE] > judged)
        return find(NOT_TESTED, NULL,
                    "rocelab was too late to keep it paused in %u trials; give rocelab a core of "
                    "its own (live.eal), or slow the traffic",
                    outcomes[TRIAL_LATE]);
    if (!judged)
        return find(NOT_TESTED, NULL,
                    "it never streamed for long enough; it must send for some seconds, with no "
                    "gap of 10 ms");
    return find(NOT_TESTED, NULL,
                "of %u trials it stopped and resumed in %u and sent through %u, which settles "
                "nothing; give it steady traffic for longer",
                judged, outcomes[TRIAL_STOPPED], outcomes[TRIAL_SENT_THROUGH]);
}

static struct finding check_xoff(const struct inquiry *inquiry)
{
    const struct peer *peer = inquiry->peer;
    const unsigned *outcomes = peer->own_priority.outcomes;
    enum xoff_verdict verdict = trial_tally_verdict(&peer->own_priority);
    int priority = inquiry->survey->lossless_priority;
    if (!lossless_priorities(access_of(inquiry)))
        return find(NOT_NEEDED, NULL, "PFC is off");
    if (!inquiry->survey->frames)
        return find(NOT_TESTED, NULL, "it sent no RoCE v2");
    if (priority < 0)
        return find(NOT_TESTED, remedies_for_pauses(inquiry->scenario, inquiry->peer->edge->host),
                    "none of its RoCE is in a lossless priority; mend that, and try again");
    if (verdict == XOFF_OBEYED)
        return find(OK, NULL, "it fell silent and resumed in %u of %u trials on priority %d",
                    outcomes[TRIAL_STOPPED], judged_trials(outcomes), priority);
    if (trial_tally_verdict(&peer->other_priorities) == XOFF_OBEYED)
        return find(FAILED, remedies_for_pauses(inquiry->scenario, inquiry->peer->edge->host),
                    "it stops for another priority, and not for %d: its NIC classes RoCE "
                    "differently",
                    priority);
    if (pauses_may_stay_in_port(inquiry->warnings, inquiry->peer->host->name))
        return find(NOT_TESTED, NULL,
                    "our pause frames may not have left its port; see the warning");
    if (verdict == XOFF_IGNORED)
        return find(FAILED, remedies_for_pauses(inquiry->scenario, inquiry->peer->edge->host),
                    "it sent through %u of %u trials on priority %d%s",
                    outcomes[TRIAL_SENT_THROUGH], judged_trials(outcomes), priority,
                    peer->host->edge.obey_pauses
                        ? "; its edge will wait in its place, as far as edge.queue goes"
                        : "");
    return excuse_xoff(outcomes);
}

static json_t *number_if(bool is_known, int64_t number)
{
    return is_known ? json_integer(number) : json_null();
}

static json_t *facts_of(const struct peer *peer)
{
    const struct survey *survey = &peer->survey;
    const unsigned *outcomes = peer->own_priority.outcomes;
    bool is_tagged = survey->marking.layers & LAYER_VLAN;
    return json_pack(
        "{ss ss so so so so so si s{sisisisi}}", "name", peer->host->name, "attach",
        peer->host->attach.text, "dscp", number_if(survey->frames, survey->marking.tos >> 2), "pcp",
        number_if(is_tagged, survey->marking.vlan >> 13), "priority",
        number_if(survey->frames, survey->priority), "ect",
        survey->data_frames ? json_boolean(!survey->unmarkable_frames) : json_null(), "path_mtu",
        number_if(survey->path_mtu, survey->path_mtu), "port_path_mtu", path_mtu_of_port(peer),
        "trials", "stopped", outcomes[TRIAL_STOPPED], "sent_through", outcomes[TRIAL_SENT_THROUGH],
        "unclear", outcomes[TRIAL_UNCLEAR], "spoilt",
        outcomes[TRIAL_LATE] + outcomes[TRIAL_BACKED_UP]);
}

static json_t *examine(const struct inquiry *inquiry)
{
    static const char *const statuses[] = {"ok", "not needed", "not tested", "failed"};
    static const struct {
        const char *name;
        struct finding (*make)(const struct inquiry *inquiry);
    } checks[] = {{"roce_v2", check_roce},
                  {"lossless_class", check_class},
                  {"ect", check_ect},
                  {"path_mtu", check_mtu},
                  {"stops_on_xoff", check_xoff}};
    json_t *entry = facts_of(inquiry->peer);
    json_t *findings = json_object();
    bool is_well = true;
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        struct finding finding = checks[i].make(inquiry);
        is_well &= finding.status < NOT_TESTED;
        json_object_set_new(findings, checks[i].name,
                            json_pack("{ssssso}", "status", statuses[finding.status], "detail",
                                      finding.detail.text, "remedies",
                                      finding.remedies ? finding.remedies : json_array()));
    }
    json_object_set_new(entry, "checks", findings);
    json_object_set_new(entry, "ok", json_boolean(is_well));
    return entry;
}

void findings_add(const struct preflight *preflight, json_t *result)
{
    json_t *peers = json_array();
    bool is_well = true;
    for (uint32_t i = 0; i < preflight->peer_count; i++) {
        const struct peer *peer = &preflight->peers[i];
        json_t *entry =
            examine(&(struct inquiry){preflight, preflight->fabric->scenario, peer, &peer->survey,
                                      json_object_get(result, "warnings")});
        is_well &= json_is_true(json_object_get(entry, "ok"));
        json_array_append_new(peers, entry);
    }
    json_object_set_new(result, "preflight", json_pack("{sbso}", "ok", is_well, "peers", peers));
    if (!is_well)
        result_set_status(result, RUN_FAILED);
}
