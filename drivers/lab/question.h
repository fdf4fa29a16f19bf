/* A request of the control socket, as the function that answers it sees it. */
#pragma once

#include "lab/lab.h"

struct question {
    struct lab *lab;
    const json_t *request;
    struct control_reply *reply;
    struct problem *problem;
};

/* With the problem set, if so. */
static inline bool question_comes_too_late(const struct question *question)
{
    bool is_ending = question->lab->fabric->course.status != RUN_GOING;
    if (is_ending)
        problem_describe(question->problem, "the fabric is ending; start it again");
    return is_ending;
}
