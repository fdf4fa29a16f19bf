/* A request of the control socket, as the function that answers it sees it. */
#pragma once

#include "lab/lab.h"

struct question {
    struct lab *lab;
    const json_t *request;
    struct control_reply *reply;
    struct problem *problem;
};
