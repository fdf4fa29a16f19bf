#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/capture_reader.h"
#include "input.h"
#include "inspection/inspection.h"
#include "telemetry/cells.h"

static void carry_on(int signal_number)
{
    (void)signal_number;
}

/* Ctrl-C ends the tcpdump that feeds us, and so our input. A second one ends us. */
static void outlast_the_writer(const char *path)
{
    struct stat input;
    struct sigaction once = {.sa_handler = carry_on, .sa_flags = SA_RESTART | SA_RESETHAND};
    if (strcmp(path, "-") == 0 && fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        sigaction(SIGINT, &once, NULL);
}

static json_t *read_all(const char *path, struct problem *problem)
{
    struct capture_reader *reader = capture_reader_open(path, problem);
    if (!reader)
        return NULL;
    struct inspection *inspection = inspection_new(INSPECTION_USUAL_MEMORY);
    json_t *document = NULL;
    if (inspection) {
        struct capture_record record;
        int status;
        outlast_the_writer(path);
        while ((status = capture_reader_next(reader, &record, problem)) > 0)
            inspection_add(inspection, &record);
        document = inspection_finish(inspection, status < 0 ? problem->text : NULL);
    }
    if (!document)
        problem_describe(problem, "out of memory; close other programs");
    inspection_free(inspection);
    capture_reader_close(reader);
    return document;
}

static int inspect(const struct options *options, struct problem *problem)
{
    json_t *document = read_all(options->operand, problem);
    if (!document)
        return -1;
    int status = EXIT_DONE;
    double frames = number_at(document, "frames");
    if (frames && frames == number_at(document, "unknown_link_frames"))
        status = FAIL(problem,
                      "%s: its link type is not Ethernet, Linux cooked or raw IP; capture on an "
                      "Ethernet interface, or on `any`",
                      options->operand);
    else if (has_option(options, OPTION_JSON))
        print_json(document);
    else
        inspection_print(stdout, document);
    json_decref(document);
    return status;
}

const struct verb inspect_verb = {
    .name = "inspect",
    .operand = "PCAP",
    .help = "Explain a RoCEv2 capture: losses, resends, marks and pauses",
    .accepts = TAKES(OPTION_JSON),
    .perform = inspect,
    .details = "PCAP is a pcap or pcapng file, or - for standard input.\n",
};
