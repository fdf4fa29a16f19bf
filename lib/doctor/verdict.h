/* Whether a use works. A trial decides that; the other facts tell why it failed. */
#pragma once

#include "core/text.h"
#include "doctor/facts.h"

enum prospect {
    WORKS_YES,
    WORKS_MAYBE, /* nothing forbids it, but it cannot be tried harmlessly, or may be late */
    WORKS_NO,
};

struct verdict {
    enum prospect works;
    const char *cause; /* a word for scripts; NULL with a yes */
    struct phrase detail, remedy;
};

struct use_description {
    const char *name, *what;
    unsigned rests_on; /* the uses that must work first, those of others included */
};

extern const struct use_description use_descriptions[USES];

struct verdict verdict_on(enum use use, const struct machine_facts *facts);
