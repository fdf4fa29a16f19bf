#include "review/oversubscription.h"

#include <math.h>

#include "core/list.h"
#include "core/units.h"
#include "core/warning.h"
#include "fabric/paths.h"
#include "review/class_checks.h"
#include "review/unequal_paths.h"

struct cut_load {
    struct cut cut;
    double bytes;
};

struct survey {
    const struct fabric *fabric;
    json_t *warnings;
    double *sent, *received; /* by host; zero between waves */
    struct list loads;
    struct unequal_paths paths;
    bool has_warned;
};

static double seconds_for(double bytes, double rate)
{
    return 8 * bytes / rate;
}

/* What the wave would take if all hosts were on one switch. */
static double time_at_hosts(const struct survey *survey, struct wave wave)
{
    const struct fabric *fabric = survey->fabric;
    const struct host_spec *hosts = fabric->scenario->hosts;
    double longest = 0;
    for (const struct sending *one = wave.sendings; one < wave.sendings + wave.count; one++) {
        double up = (double)fabric->senders[(size_t)2 * hosts[one->from].cable]->rate;
        double down = (double)fabric->senders[2 * hosts[one->to].cable + 1]->rate;
        survey->sent[one->from] += one->bytes;
        survey->received[one->to] += one->bytes;
        longest = MAX(longest, seconds_for(survey->sent[one->from], up));
        longest = MAX(longest, seconds_for(survey->received[one->to], down));
        longest = MAX(longest, seconds_for(one->bytes, one->rate));
        longest = MAX(longest, one->bytes / one->window * (double)one->round_trip / SECOND);
    }
    for (const struct sending *one = wave.sendings; one < wave.sendings + wave.count; one++)
        survey->sent[one->from] = survey->received[one->to] = 0;
    return longest;
}

static void list_loads(struct survey *survey, struct wave wave)
{
    const struct scenario *scenario = survey->fabric->scenario;
    struct path_walk walk;
    double bytes = 0;
    survey->loads.count = 0;
    for (const struct sending *one = wave.sendings; one < wave.sendings + wave.count; one++) {
        bytes += one->bytes;
        if (one + 1 < wave.sendings + wave.count && sendings_share_paths(scenario, one, one + 1))
            continue;
        path_walk_begin(&walk, survey->fabric, (struct path_query){one->from, one->to});
        for (struct cut cut; path_walk_next(&walk, &cut);)
            if (!scenario->cables[cut.direction / 2].ends[0].is_host)
                LIST_APPEND(&survey->loads, struct cut_load, cut, bytes);
        bytes = 0;
    }
}

static int by_cut(const void *left, const void *right)
{
    const struct cut_load *a = left;
    const struct cut_load *b = right;
    ORDER_BY(a->cut.direction, b->cut.direction);
    ORDER_BY(a->cut.name, b->cut.name);
    return 0;
}

static double time_of_load(struct cut_load load)
{
    return seconds_for(load.bytes, (double)load.cut.rate);
}

static struct cut_load busiest_cut(struct survey *survey, struct wave wave)
{
    struct cut_load busiest = {.cut.rate = 1};
    list_loads(survey, wave);
    list_sort(&survey->loads, sizeof(busiest), by_cut);
    struct cut_load *loads = survey->loads.items;
    for (size_t i = 0; i < survey->loads.count; i++) {
        if (i && !by_cut(&loads[i - 1], &loads[i]))
            loads[i].bytes += loads[i - 1].bytes;
        if (time_of_load(loads[i]) > time_of_load(busiest))
            busiest = loads[i];
    }
    return busiest;
}

static void judge_cut(struct survey *survey, struct wave wave, struct cut_load busiest,
                      double at_hosts)
{
    const struct scenario *scenario = survey->fabric->scenario;
    const struct sending *first = wave.sendings;
    double ratio = time_of_load(busiest) / at_hosts;
    if (ratio <= LEAST_SLOWDOWN || (ratio - 1) * at_hosts <= (double)first->round_trip / SECOND)
        return;
    warn_about(survey->warnings, "oversubscribed",
               scenario_direction_name(scenario, busiest.cut.direction).text,
               "it and any links that share its load carry %s, and %s needs %.3g times as long "
               "there as on the hosts' links; bring them to %s with faster or more links, or keep "
               "more traffic within a switch",
               RATE_TEXT(busiest.cut.rate), wave_describe(scenario, wave).text, ratio,
               RATE_TEXT(ratio * (double)busiest.cut.rate));
    survey->has_warned = true;
}

static bool is_done(const struct survey *survey)
{
    return survey->has_warned && !survey->paths.links;
}

static bool judge(void *context, struct wave wave)
{
    struct survey *survey = context;
    struct cut_load busiest = busiest_cut(survey, wave);
    double at_hosts = time_at_hosts(survey, wave);
    if (!survey->has_warned)
        judge_cut(survey, wave, busiest, at_hosts);
    unequal_paths_judge(&survey->paths, wave, MAX(at_hosts, time_of_load(busiest)),
                        survey->warnings);
    return is_done(survey);
}

/* A cut that is too thin for them has its own warning, `link_overloaded`. */
static bool judge_arrivals(void *context, struct wave wave)
{
    struct survey *survey = context;
    double span = (double)wave.sendings->item->poisson.span / SECOND;
    unequal_paths_judge(&survey->paths, wave, fmax(span, time_of_load(busiest_cut(survey, wave))),
                        survey->warnings);
    return !survey->paths.links;
}

/* Beside scale-up domains the spines are meant to be thin, and only a job can tell if too much so.
 */
static bool needs_bisection(const struct fabric *fabric)
{
    return !fabric->scenario->domain_count && design_has_unknown_traffic(fabric);
}

/* Where real hosts will send is not known, so each sends for a second across the middle. */
static bool judge_bisection(struct survey *survey)
{
    const struct scenario *scenario = survey->fabric->scenario;
    uint32_t count = scenario->host_count - (uint32_t)scenario->background.fan_in;
    struct wave wave = {calloc(count, sizeof(*wave.sendings)), count};
    if (!wave.sendings)
        return false;
    for (uint32_t from = 0; from < count; from++) {
        uint32_t to = (from + count / 2) % count;
        const struct host_spec *receiver = &scenario->hosts[to];
        int64_t most = MIN(receiver->rate, receiver->bottleneck);
        double rate = (double)MIN(scenario->hosts[from].rate, most);
        wave.sendings[from] = (struct sending){
            .from = from, .to = to, .bytes = rate / 8, .rate = rate, .window = INFINITY};
    }
    judge(survey, wave);
    free(wave.sendings);
    return true;
}

bool oversubscription_warn(const struct fabric *fabric, json_t *warnings)
{
    const struct scenario *scenario = fabric->scenario;
    if (scenario->switch_count == 1)
        return true;
    double *tallies = calloc(2 * (size_t)scenario->host_count, sizeof(*tallies));
    if (!tallies)
        return false;
    struct survey survey = {fabric, warnings, tallies, tallies + scenario->host_count};
    bool has_memory = unequal_paths_begin(&survey.paths, fabric) &&
                      waves_of_flows(fabric, judge, &survey) &&
                      (is_done(&survey) || waves_of_jobs(fabric, judge, &survey)) &&
                      (!survey.paths.links || waves_of_arrivals(fabric, judge_arrivals, &survey)) &&
                      (is_done(&survey) || !needs_bisection(fabric) || judge_bisection(&survey));
    free(tallies);
    free(survey.loads.items);
    return unequal_paths_end(&survey.paths) && has_memory && !survey.loads.is_short;
}
