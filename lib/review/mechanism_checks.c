#include "review/mechanism_checks.h"

#include "core/warning.h"
#include "fabric/features.h"
#include "fabric/jobs.h"
#include "review/uses.h"

struct review {
    const struct fabric *fabric;
    json_t *warnings;
    bool trims, marks;
    const struct switch_node *orders_voqs; /* or NULL */
    const struct flow *flow;
    const struct host_spec *from, *to;
};

/* True if it has warned. */
typedef bool flow_check(const struct review *review);

static const struct rocelab_cc *cc_at(const struct host_spec *host)
{
    return cc_of(&host->nic, (enum cc_kind)host->nic.cc);
}

static const char *cc_name_at(const struct host_spec *host)
{
    return host->nic.cc == CC_PLUGIN ? host->nic.plugin.path : cc_names[host->nic.cc];
}

static bool check_feedback(const struct review *review)
{
    const struct rocelab_cc *cc = cc_at(review->from);
    if (!cc || !(cc->wants & ~ROCELAB_WANTS_CNPS) || cc == cc_at(review->to))
        return false;
    warn_about(review->warnings, "receiver_sends_no_feedback",
               KEY_OF_EITHER(review->fabric->scenario, review->from, review->to, nic.cc).text,
               "%s has %s, which needs its receiver's help, and %s has %s; give both the same",
               review->from->name, cc_name_at(review->from), review->to->name,
               cc_name_at(review->to));
    return true;
}

static bool check_marks(const struct review *review)
{
    const struct rocelab_cc *cc = cc_at(review->from);
    if (cc != &dctcp || review->fabric->scenario->fault_count || review->marks)
        return false;
    warn_about(review->warnings, "dctcp_without_marks", "nic.cc",
               "no switch marks frames, so it reacts only to loss; turn ECN on");
    return true;
}

static bool check_ect(const struct review *review)
{
    const struct workload_item *item = review->flow->spec->item;
    const struct rocelab_cc *cc = cc_at(review->from);
    if (item->marking.ect || !review->marks || !cc ||
        (cc != &dctcp && !(cc->wants & ROCELAB_WANTS_CNPS)))
        return false;
    struct place place =
        place_of_item("workload", (size_t)(item - review->fabric->scenario->items));
    warn_about(review->warnings, "not_ecn_capable", place_of_key(place.text, "ect").text,
               "no switch can mark its frames, so %s on %s never learns of a queue; set it to true",
               cc_name_at(review->from), review->from->name);
    return true;
}

static bool check_reads(const struct review *review)
{
    if (review->flow->spec->item->flow.op != WORK_READ ||
        !(cc_needs_acks(cc_at(review->from)) || review->from->nic.credits.enabled))
        return false;
    warn_about(review->warnings, "reads_are_not_controlled", "workload",
               "nothing acknowledges or grants a READ's responses, so only DCQCN slows those from "
               "%s; use `write`",
               review->from->name);
    return true;
}

static bool check_credits(const struct review *review)
{
    if (review->from->nic.credits.enabled == review->to->nic.credits.enabled)
        return false;
    warn_about(review->warnings, "credits_need_both_ends", "nic.credits",
               "they differ between %s and %s, so their flows have none; give both the same",
               review->from->name, review->to->name);
    return true;
}

static bool check_trimming(const struct review *review)
{
    const struct qp *source = &review->flow->stripes->source;
    const struct switch_settings *access =
        scenario_access_settings(review->fabric->scenario, review->flow->spec->from);
    bool is_lossless = lossless_priorities(access) & 1U << source->priority;
    bool is_read = review->flow->spec->item->flow.op == WORK_READ;
    if (!review->trims ||
        (!is_lossless && !is_read && source->settings.recovery == RECOVERY_SELECTIVE))
        return false;
    struct phrase remedy = {""};
    const struct scenario *scenario = review->fabric->scenario;
    if (is_lossless)
        APPEND(remedy.text, "turn PFC off");
    else if (is_read)
        APPEND(remedy.text, "use `write`");
    else
        APPEND(
            remedy.text, "set %s to selective",
            HOST_KEY(scenario,
                     review->from->nic.recovery == RECOVERY_SELECTIVE ? review->to : review->from,
                     nic.recovery)
                .text);
    warn_about(review->warnings, "nothing_to_trim", "switch.trim",
               "packets from %s to %s are never trimmed; %s", review->from->name, review->to->name,
               remedy.text);
    return true;
}

static bool check_deadlines(const struct review *review)
{
    if (!review->orders_voqs)
        return false;
    warn_about(review->warnings, "deadlines_ignored", "switch.scheduler.order",
               "virtual output queues serve in order of arrival; set %s to false",
               SWITCH_KEY(review->fabric, review->orders_voqs, voq.enabled).text);
    return true;
}

static bool check_idle_plugin(const struct review *review)
{
    const struct nic_settings *nic = &review->from->nic;
    if (!nic->plugin.cc || nic->cc == CC_PLUGIN)
        return false;
    warn_about(review->warnings, "plugin_unused",
               HOST_KEY(review->fabric->scenario, review->from, nic.cc).text,
               "%s has a plug-in, but runs %s; set this to plugin", review->from->name,
               cc_names[nic->cc]);
    return true;
}

static bool check_idle_link_credits(const struct review *review)
{
    const struct switch_settings *access =
        scenario_access_settings(review->fabric->scenario, review->flow->spec->from);
    if (access->pfc.enabled || access->pfc.mode != CONTROL_BY_CREDITS)
        return false;
    warn_about(
        review->warnings, "link_credits_unused", "switch.pfc.mode",
        "credits are for lossless priorities, and there are none; set %s to true",
        PORT_KEY(review->fabric, access_port(review->fabric, review->flow->spec->from), pfc.enabled)
            .text);
    return true;
}

static void check_aggregation(const struct fabric *fabric, uint32_t index, json_t *warnings)
{
    const struct workload_item *item = &fabric->scenario->items[index];
    const struct job *job = jobs_find(fabric, item);
    if (!job || item->job.collective.algorithm != ALGORITHM_IN_NETWORK)
        return;
    struct place place = place_of_item("workload", index);
    if (!job->groups.count)
        warn_about(warnings, "nothing_to_aggregate", place.text,
                   "switches do only a whole all-reduce, and it has none; give it gradients that "
                   "are not `sharded` or split over sites, or choose another algorithm");
    else if (item->flow.deadline || item->flow.queue_pairs > 1 || item->marking.ipv6)
        warn_about(warnings, "not_for_aggregation", place.text,
                   "`deadline`, `queue_pairs` and `ipv6` do nothing to an all-reduce in the "
                   "switches; leave them out, or choose another algorithm");
}

void mechanism_checks_warn(const struct fabric *fabric, json_t *warnings)
{
    static flow_check *const checks[] = {
        check_feedback,  check_marks,       check_ect,
        check_reads,     check_credits,     check_trimming,
        check_deadlines, check_idle_plugin, check_idle_link_credits};
    const struct scenario *scenario = fabric->scenario;
    struct review review = {fabric, warnings, .trims = fabric_has_trimming(fabric),
                            .marks = fabric_has_marking(fabric)};
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        const struct switch_settings *settings = &scenario->switches[i].settings;
        if (!review.orders_voqs && settings->voq.enabled &&
            settings->scheduler.order == ORDER_BY_DEADLINE)
            review.orders_voqs = &fabric->switches[i];
    }
    for (uint32_t i = 0; i < scenario->item_count; i++)
        check_aggregation(fabric, i, warnings);
    for (size_t check = 0; check < COUNT_OF(checks); check++) {
        bool has_warned = false;
        for (uint32_t i = 0; i < scenario->flow_count && !has_warned; i++) {
            review.flow = &fabric->flows[i];
            review.from = &scenario->hosts[review.flow->spec->from];
            review.to = &scenario->hosts[review.flow->spec->to];
            has_warned = !review.flow->transfer && checks[check](&review);
        }
    }
}
