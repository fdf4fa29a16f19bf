/*
 * The control socket. An input's first byte chooses a fabric, and the rest is what callers write to
 * it while it runs. Each line gets one line of JSON, and the run's result is that of a twin which
 * hears only the changes that were accepted. Each line is also read as an address for --metrics.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/listen_address.h"
#include "lab/lab.h"
#include "lab/live_capture.h"
#include "lab/requests.h"
#include "stage.h"
#include "telemetry/cells.h"
#include "telemetry/reading_text.h"
#include "telemetry/result.h"

enum {
    MOST_LINES = 12,
    MOST_BYTES = 8 * LONGEST_REQUEST, /* well within a socket's buffer */
    EVENTS = 4000,
    BETWEEN_REQUESTS = 2 * MICROSECOND,
    AFTER_REQUESTS = 10 * MICROSECOND,
    PATIENCE_MILLISECONDS = 100000, /* with an errand's thread */
};

#define FABRIC(settings)                                                                          \
    "{'topology': {'kind': 'leaf-spine', 'leaves': 2, 'spines': 2, 'hosts_per_leaf': 2, 'rate': " \
    "'25G', 'delay': '200ns'}, 'workload': [{'kind': 'incast', 'to': 'h0', 'bytes': "             \
    "'60KB'}], " settings "}"

static const char *const scenarios[] = {
    FABRIC("'switch': {'buffer': {'size': '200KB'}, 'ecn': {'kmin': '2KB', 'kmax': '9KB'}}, "
           "'nic': {'mtu': 1024}, 'controller': {'period': '11us', 'enabled': true}"),
    FABRIC("'switch': {'buffer': {'size': '60KB'}, 'pfc': {'enabled': false, 'watchdog': "
           "{'enabled': true, 'detection': '5us'}}, 'balance': 'spray'}, 'reconvergence': '2us', "
           "'nic': {'cc': 'none', 'recovery': 'selective', 'timeout': '10us'}, "
           "'faults': [{'link': 'h1->leaf0', 'drop_every': 5}]"),
    FABRIC("'switch': {'pfc': {'mode': 'credits'}}, 'ports': {'leaf0->h0': {'ecn': {'kmin': 0}}}"),
};

struct session {
    struct stage stage;
    struct lab lab;
    struct outputs outputs;
    struct site site, *site_of_host[RIG_HOSTS];
    struct namespace namespace;
    struct uplink uplink;
    int caller, waiter; /* -1 unless they are connected */
    unsigned heard;     /* requests */
    json_t *accepted[MOST_LINES];
    bool awaits_end, left_twin_out, took_reading;
};

/* libpcap's compiler would look up the names in a filter. This one takes all, or refuses. */
int frame_filter_compile(struct frame_filter *filter, const char *expression,
                         struct problem *problem)
{
    (void)filter;
    return *expression ? 0 : FAIL(problem, "it is empty");
}

bool frame_filter_takes(const struct frame_filter *filter, const uint8_t *bytes, uint32_t length)
{
    (void)filter, (void)bytes;
    return length != ETHERNET_MIN_BYTES;
}

void frame_filter_release(struct frame_filter *filter)
{
    (void)filter;
}

/* Whatever file it names becomes one in our own folder, or one that cannot be made. */
static json_t *confined(const struct session *session, const json_t *request)
{
    json_t *copy = json_deep_copy(request);
    const char *file = text_at(request, "file");
    if (file)
        json_object_set_new(copy, "file",
                            *file == '/' ? json_sprintf("%s/%s", session->stage.path,
                                                        strchr(file + 1, '/') ? "absent/a" : "a")
                                         : json_string(""));
    return copy;
}

static bool is_among(const char *command, const char *const *commands)
{
    while (*commands && strcmp(*commands, command) != 0)
        commands++;
    return *commands;
}

static json_t *answer(struct control *control, const json_t *request, struct control_reply *reply,
                      struct problem *problem)
{
    static const char *const changes[] = {"set", "fault", "clear", "act", "stop", NULL};
    static const char *const readings[] = {"counters", "result", "map", "capture", NULL};
    struct session *session = CONTAINER_OF(control, struct session, lab.control);
    const char *command = text_at(request, "command");
    json_t *copy = confined(session, request);
    stage_advance(&session->stage, BETWEEN_REQUESTS);
    json_t *answer = requests_answer(control, copy, reply, problem);
    bool is_change = is_among(command, changes);
    bool is_reading = is_among(command, readings);
    REQUIRE(!*problem->text || (!answer && !reply->errand.run && !reply->given.count));
    if (is_change && !*problem->text)
        session->accepted[session->heard] = json_deep_copy(request);
    else
        session->left_twin_out |= is_change || is_reading;
    session->heard++;
    session->took_reading |= is_reading;
    session->awaits_end = is_among(command, (const char *const[]){"wait", "stop", NULL});
    json_decref(copy);
    return answer;
}

/* h0 has one, as far as requests can tell. */
static void add_site(struct session *session)
{
    struct lab *lab = &session->lab;
    session->namespace =
        (struct namespace){.self = lab->lifeline, .netlink = -1, .diagnostics = -1};
    session->uplink.device =
        (struct device){&session->site.machine, .nic = &lab->fabric->hosts[0].modelled->nic};
    session->site = (struct site){
        {.verbs = &lab->verbs, .devices = &session->uplink.device, .netlink = -1, .folder = -1},
        lab->fabric->scenario->hosts,
        &session->namespace};
    session->site_of_host[0] = &session->site;
    lab->sites.of_host = session->site_of_host;
    lab->sites.uplinks = &session->uplink;
    lab->sites.uplink_count = 1;
}

static void open_session(struct session *session, const char *scenario)
{
    *session = (struct session){.caller = -1, .waiter = -1};
    stage_open(&session->stage, scenario, EVENTS);
    struct rig *rig = session->stage.rig;
    struct lab *lab = &session->lab;
    REQUIRE(lab_init(lab, &rig->fabric,
                     (struct lab_options){.warnings = rig->warnings,
                                          .scenario = &rig->scenario,
                                          .outputs = &session->outputs}));
    lab->runtime.base = lab->runtime.folder = -1;
    int ends[2];
    REQUIRE(pipe2(ends, O_CLOEXEC) == 0 && close(ends[0]) == 0);
    lab->lifeline = ends[1];
    add_site(session);
    REQUIRE(control_open(&lab->control, &lab->watcher,
                         local_listen(session->stage.folder, CONTROL_SOCKET_NAME, SOCK_STREAM),
                         answer));
}

/* NULL if nothing has come. It must be one whole line. */
static json_t *receive(int socket)
{
    static char line[1 << 18];
    struct enclosures given;
    ssize_t length = local_receive(socket, line, sizeof(line), &given);
    enclosures_close(&given);
    if (length <= 0)
        return NULL;
    json_t *document = json_loadb(line, (size_t)length, JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(json_is_object(document) && memchr(line, '\n', (size_t)length) == line + length - 1);
    const json_t *error = json_object_get(document, "error");
    REQUIRE(!error || json_string_length(error));
    return document;
}

/* In two pieces. One that lacks its newline is the caller's last. */
static void say(struct session *session, const char *line, size_t length)
{
    struct watcher *watcher = &session->lab.watcher;
    if (session->caller < 0)
        session->caller = local_connect(session->stage.folder, CONTROL_SOCKET_NAME, SOCK_STREAM);
    int caller = session->caller;
    session->awaits_end = false;
    REQUIRE(fcntl(caller, F_SETFL, O_NONBLOCK) == 0);
    REQUIRE(write(caller, line, length / 2) == (ssize_t)(length / 2));
    stage_serve(&session->stage, watcher);
    REQUIRE(write(caller, line + length / 2, length - length / 2) > 0);
    if (line[length - 1] != '\n')
        shutdown(caller, SHUT_WR);
    stage_serve(&session->stage, watcher);
    json_t *reply = receive(caller);
    if (!reply && session->awaits_end) {
        if (session->waiter >= 0)
            close(session->waiter);
        session->waiter = caller;
        session->caller = -1;
        stage_serve(&session->stage, watcher);
        return;
    }
    if (!reply && !LIST_EMPTY(&session->lab.control.callers)) {
        REQUIRE(poll(&(struct pollfd){watcher->descriptor, POLLIN}, 1, PATIENCE_MILLISECONDS) == 1);
        stage_serve(&session->stage, watcher);
        reply = receive(caller);
    }
    REQUIRE(reply && !receive(caller));
    json_decref(reply);
}

/* Every line is a comment, or ends in a number. */
static void check_metrics(struct fabric *fabric)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    struct reading *reading = reading_take(fabric, NULL);
    reading_print_prometheus(out, reading);
    reading_free(reading);
    fclose(out);
    for (char *end, *line = text; line < text + length; line = end + 1) {
        REQUIRE((end = memchr(line, '\n', length - (size_t)(line - text))));
        *end = '\0';
        char *rest = end;
        REQUIRE(*line == '#' || (strtod(strrchr(line, ' '), &rest) >= 0 && rest == end));
    }
    free(text);
}

/* Returns the result, if anybody wants it. */
static json_t *close_session(struct session *session, bool wants_result)
{
    struct lab *lab = &session->lab;
    stage_advance(&session->stage, session->heard ? AFTER_REQUESTS : 0);
    json_t *warnings = json_array();
    json_t *result =
        wants_result || session->waiter >= 0 ? result_build(lab->fabric, warnings) : NULL;
    json_decref(warnings);
    if (result)
        lab_report(lab, result);
    if (session->took_reading)
        check_metrics(lab->fabric);
    lab->sites = (struct sites){.verbs = &lab->verbs};
    lab_stop(lab);
    if (session->caller >= 0)
        close(session->caller);
    stage_serve(&session->stage, &lab->watcher);
    /* The waiter's socket is copied to the lowest free number, to stay open until we exit. */
    int kept = eventfd(0, EFD_CLOEXEC);
    close(kept);
    REQUIRE(control_close(&lab->control, result) == (session->waiter >= 0));
    if (session->waiter >= 0) {
        json_t *given = receive(session->waiter);
        REQUIRE(text_at(given, "status") && close(kept) == 0);
        json_decref(given);
        close(session->waiter);
    }
    lab_close(lab, NULL);
    stage_close(&session->stage);
    return result;
}

static void compare_with_twin(const struct session *session, const char *scenario,
                              const json_t *result)
{
    struct session twin;
    open_session(&twin, scenario);
    for (; twin.heard < session->heard; twin.heard++) {
        struct problem problem = {""};
        stage_advance(&twin.stage, BETWEEN_REQUESTS);
        if (session->accepted[twin.heard])
            json_decref(requests_answer(&twin.lab.control, session->accepted[twin.heard],
                                        &(struct control_reply){0}, &problem));
        REQUIRE(!*problem.text || twin.stage.budget <= 0);
    }
    json_t *expected = close_session(&twin, true);
    REQUIRE(json_equal(result, expected) || twin.stage.budget <= 0);
    json_decref(expected);
}

static void read_as_address(const char *line, size_t length)
{
    struct problem problem = {""};
    char *text = strndup(line, length - (line[length - 1] == '\n'));
    struct addrinfo *found = listen_address_read(text, &problem);
    REQUIRE(!found == (*problem.text != 0));
    if (found) {
        const struct sockaddr_in *address = (const void *)found->ai_addr;
        const char *colon = strrchr(text, ':');
        REQUIRE(ntohs(address->sin_port) == strtoul(colon ? colon + 1 : text, NULL, 10));
        REQUIRE(colon || address->sin_addr.s_addr == htonl(INADDR_LOOPBACK));
        freeaddrinfo(found);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    struct session session;
    const char *scenario = scenarios[fuzz_number(&input, 1) % COUNT_OF(scenarios)];
    const char *end = (const char *)input.data + MIN(input.left, MOST_BYTES);
    open_session(&session, scenario);
    const char *line = (const char *)input.data;
    for (unsigned lines = 0; line < end && lines < MOST_LINES; lines++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((newline ? newline + 1 : end) - line);
        say(&session, line, length);
        live_capture_flush(&session.lab);
        read_as_address(line, length);
        line += length;
    }
    json_t *result = close_session(&session, session.left_twin_out);
    if (session.left_twin_out && session.stage.budget > 0)
        compare_with_twin(&session, scenario, result);
    json_decref(result);
    while (session.heard)
        json_decref(session.accepted[--session.heard]);
    return 0;
}
