#include "experiment/announcement.h"

#include <errno.h>
#include <unistd.h>

#include "input.h"
#include "telemetry/summary.h"

static int let_go(const struct experiment *experiment, const struct runtime *runtime,
                  struct problem *problem)
{
    json_t *about = json_pack("{sssiso}", "name", runtime->name, "pid", getpid(), "socket",
                              json_sprintf("%s/" CONTROL_SOCKET_NAME, runtime->path));
    if (has_option(experiment->options, OPTION_JSON))
        print_json(about);
    else
        puts(runtime->name);
    json_decref(about);
    if (fflush(stdout))
        return FAIL(problem, "cannot write to standard output (%s)", strerror(errno));
    fprintf(stderr,
            "rocelab: forwarding; `rocelab ctl stop --name %s` stops and shows the result\n",
            runtime->name);
    detach_finish(&experiment->detachment);
    return 0;
}

int announce_run(const struct experiment *experiment, const struct lab *lab,
                 struct problem *problem)
{
    if (experiment->is_quiet)
        return 0;
    input_describe(experiment->options, experiment->document);
    /* A live run can be long, so what is wrong with its design is said at the start as well. */
    summary_print_warnings(stderr, lab->options.warnings, experiment->variant_name);
    if (lab->metrics)
        fprintf(stderr, "rocelab: metrics at %s\n", page_server_url(lab->metrics));
    if (has_option(experiment->options, OPTION_DETACH))
        return let_go(experiment, &lab->runtime, problem);
    fprintf(stderr, "rocelab: forwarding%s%s; Ctrl-C stops and shows the result\n",
            experiment->variant ? " with " : "",
            experiment->variant ? experiment->variant_name : "");
    return 0;
}
