#include <curses.h>
#include <string.h>
#include <unistd.h>

#include "core/units.h"
#include "host/signals.h"
#include "host/wall_clock.h"
#include "lab/control.h"
#include "lab/runtime.h"
#include "options.h"
#include "telemetry/live_view.h"

#define KEYS "p ports  u queues  d drops  c queue pairs  a all  space hold  q quit"

enum {
    KEY_WAIT_MILLISECONDS = 100,
    PLAIN_HEIGHT = 60,
};

struct top {
    int socket;
    char name[LONGEST_FABRIC_NAME + 1];
    int64_t interval; /* nanoseconds */
    json_t *before, *after;
    enum view view;
    bool is_held, has_ended;
};

static int read_interval(const struct options *options, int64_t *interval, struct problem *problem)
{
    const char *text = option_value(options, OPTION_INTERVAL);
    long double time = SECOND;
    if (text &&
        (!unit_parse(UNIT_TIME, text, &time) || time < 10 * MILLISECOND || time > 3600 * SECOND))
        return FAIL(problem, "--interval: expected a time from 10ms to 3600s, found \"%s\"", text);
    *interval = to_nanoseconds((picos)time);
    return 0;
}

static bool read_counters(struct top *top, struct problem *problem)
{
    json_t *reading =
        control_ask(top->socket, json_pack("{ss}", "command", "counters"), NULL, problem);
    if (!reading)
        return false;
    json_decref(top->before);
    top->before = top->after;
    top->after = reading;
    return true;
}

static void draw(const struct top *top)
{
    char *text = NULL;
    size_t length;
    FILE *page = open_memstream(&text, &length);
    if (!page)
        return;
    live_view_print(page, top->before, top->after, top->view,
                    (struct window){(size_t)MAX(LINES - 1, 0), (size_t)COLS});
    fclose(page);
    erase();
    char *rest = text;
    bool is_title = true;
    for (int row = 0; rest && row < LINES - 1; row++) {
        const char *line = strsep(&rest, "\n");
        attrset(is_title ? A_BOLD : A_NORMAL);
        mvaddnstr(row, 0, line, COLS);
        is_title = !*line;
    }
    free(text);
    char foot[256];
    snprintf(foot, sizeof(foot), "%s%s  " KEYS, top->name,
             top->has_ended ? " has ended"
             : top->is_held ? " (held)"
                            : "");
    attrset(A_REVERSE);
    mvaddnstr(LINES - 1, 0, foot, COLS - 1);
    attrset(A_NORMAL);
    refresh();
}

static void take_key(struct top *top, int key)
{
    static const char view_keys[] = {[VIEW_PORTS] = 'p',
                                     [VIEW_QUEUES] = 'u',
                                     [VIEW_DROPS] = 'd',
                                     [VIEW_QUEUE_PAIRS] = 'c',
                                     [VIEW_ALL] = 'a'};
    for (enum view view = 0; view <= VIEW_ALL; view++)
        if (key == view_keys[view])
            top->view = view;
    top->is_held ^= key == ' ';
}

/* The last picture stays when the fabric ends, for it may be the one that matters. */
static void watch(struct top *top)
{
    struct problem unused;
    int64_t due = clock_nanoseconds(CLOCK_MONOTONIC) + top->interval;
    draw(top);
    while (!signals_ask_to_stop() && isatty(STDIN_FILENO)) {
        int64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
        timeout((int)MIN(MAX(due - now, 0) / 1000000 + 1, KEY_WAIT_MILLISECONDS));
        int key = getch();
        if (key == 'q')
            return;
        take_key(top, key);
        bool is_due = now >= due;
        if (is_due)
            due = now + top->interval;
        if (is_due && !top->is_held && !top->has_ended)
            top->has_ended = !read_counters(top, &unused);
        if (is_due || key != ERR)
            draw(top);
    }
}

static int watch_in_terminal(struct top *top, struct problem *problem)
{
    signals_catch();
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return FAIL(problem, "this terminal is unknown; set TERM, or pipe `top` into `cat`");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    watch(top);
    endwin();
    delscreen(screen);
    return 0;
}

static int print_once(struct top *top, struct problem *problem)
{
    nanosleep(&(struct timespec){top->interval / 1000000000, top->interval % 1000000000}, NULL);
    if (!read_counters(top, problem))
        return -1;
    live_view_print(stdout, top->before, top->after, VIEW_ALL,
                    (struct window){PLAIN_HEIGHT, SIZE_MAX});
    return 0;
}

static int top(const struct options *options, struct problem *problem)
{
    struct top top = {.view = VIEW_ALL};
    if (read_interval(options, &top.interval, problem) ||
        (top.socket = runtime_connect(option_value(options, OPTION_NAME), top.name, problem)) < 0)
        return -1;
    int status = -1;
    if (read_counters(&top, problem))
        status = isatty(STDOUT_FILENO) && isatty(STDIN_FILENO) ? watch_in_terminal(&top, problem)
                                                               : print_once(&top, problem);
    json_decref(top.before);
    json_decref(top.after);
    close(top.socket);
    return status;
}

const struct verb top_verb = {
    "top",
    "",
    "Watch the running fabric's ports, queues, drops and queue pairs",
    TAKES(OPTION_NAME) | TAKES(OPTION_INTERVAL),
    top,
    .details = "Keys: " KEYS ".\nWithout a terminal it prints one interval and ends.\n"};
