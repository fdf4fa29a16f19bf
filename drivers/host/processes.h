/* Other processes, as /proc shows them, and our own ties and limits. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef bool process_test(pid_t process, const void *context);

/* Signals those that pass the test, and returns their number. Signal 0 only counts them. */
unsigned processes_signal(process_test *is_chosen, const void *context, int number);

/* Whether it was started with this NAME=VALUE. */
bool process_has_variable(pid_t process, const char *assignment);

/* Whether it has been sent SIGKILL. It holds its locks and sockets for some time after. */
bool process_is_doomed(pid_t process);

/* As fork, but the child gets that signal when we end. */
pid_t fork_dependent(int number);

/* Each namespace takes several, and so does each program. */
void allow_all_descriptors(void);
