#include "scenario/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_NAME = 63
};

static int fold(char letter)
{
    return letter == '-' || letter == ' ' ? '_' : tolower((unsigned char)letter);
}

static size_t edit_distance(const char *typed, const char *name)
{
    size_t row[LONGEST_NAME + 1];
    size_t length = strnlen(name, LONGEST_NAME);
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *typed && row[0] <= 2 * (size_t)LONGEST_NAME; typed++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (fold(*typed) != fold(name[i - 1]));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

void spelling_try(struct spelling *spelling, const char *name)
{
    size_t too_far = strnlen(spelling->typed, 4) > 3 ? 3 : 2;
    size_t distance = edit_distance(spelling->typed, name);
    if (distance < (spelling->nearest ? spelling->distance : too_far)) {
        spelling->nearest = name;
        spelling->distance = distance;
    }
}

int spelling_suggest(const struct spelling *spelling, struct problem *problem)
{
    if (!spelling->nearest)
        return -1;
    struct problem cause = *problem;
    return FAIL(problem, "%.900s; %sdid you mean \"%s\"?", cause.text,
                strcasecmp(spelling->typed, spelling->nearest) == 0 ? "letter case matters, so "
                                                                    : "",
                spelling->nearest);
}
