/*
 * A setting is declared once, with its unit, range, default and help. The parser, the JSON Schema
 * and the reference all come from that declaration.
 */
#pragma once

#include <jansson.h>
#include <rocelab/cc.h>

#include "core/arena.h"
#include "core/problem.h"
#include "core/text.h"
#include "core/units.h"

enum setting_kind {
    SETTING_FLAG,       /* bool */
    SETTING_WHOLE,      /* int64_t */
    SETTING_REAL,       /* double */
    SETTING_CHOICE,     /* int: an index into `choices` */
    SETTING_TEXT,       /* const char * */
    SETTING_PRIORITIES, /* unsigned: a mask */
    SETTING_GROUP,      /* a struct that `members` describes */
    SETTING_CUSTOM,     /* whatever `read` makes; without one, the json_t * for a later pass */
};

/* A dotted path into the scenario. */
struct place {
    char text[200];
};

/* Gives all of a file, followed by a zero, to be freed; or NULL with the problem set. */
typedef char *file_loader(const char *path, size_t *length, struct problem *problem);

/* Gives the controller in a shared object; or NULL with the problem set. */
typedef const struct rocelab_cc *plugin_loader(const char *path, struct problem *problem);

struct loaders {
    file_loader *file;
    plugin_loader *plugin;
};

struct reader {
    file_loader *load;
    plugin_loader *load_plugin;
    struct arena *arena;
    struct problem *problem;
    bool inherits;   /* leave absent settings as they are, rather than apply defaults */
    bool is_partial; /* nothing is required */
};

struct setting {
    const char *name; /* NULL ends a table */
    enum setting_kind kind;
    size_t offset;
    const char *fallback; /* the default, as JSON; without one the target is left as it is */
    const char *help;
    bool required;
    bool takes_flag; /* a group for which true or false stands for its first member, a flag */
    /* The values of the table's first setting, a bit each, with which this one exists; 0: all. */
    unsigned kinds;

    enum unit unit;
    double min, max;
    const char *automatic, *unlimited; /* words for AUTOMATIC, and for UNLIMITED or infinity */
    double bare; /* if not zero, what a number without a unit is multiplied by */
    const char *const *choices;
    /* For a table's first setting: JSON objects, by choice, that fill in the settings left out. */
    const char *const *presets;
    const struct setting *members;        /* of a group, or of a custom setting's items */
    const struct rocelab_cc *declared_by; /* a group's members instead: see cc_settings.h */
    bool is_kept_real;                    /* a choice whose index goes into a double */

    const char *shape; /* its values in words, where its kind and range would not do */
    const char *item;  /* how its items are named in a path: "N" in a list, else a key */
    int (*read)(struct reader *reader, json_t *value, const char *place, void *target);
};

struct place place_of_key(const char *parent, const char *key);
struct place place_of_item(const char *parent, size_t index);

/* Reads an object, or with NULL the defaults, into the struct that `table` describes. */
int settings_read(struct reader *reader, const struct setting *table, json_t *object,
                  const char *place, void *target);

/* Takes from `object` the keys that do not exist when the table's first setting is `kind`. */
void settings_keep_kind(const struct setting *table, const json_t *kind, json_t *object);

/* Whether, at any depth, `key` names a group for which true or false stands for its `enabled`. */
bool settings_take_flag_for(const struct setting *table, const char *key);

/* From 0 to `most`, in quotes or not. */
bool setting_to_integer(const json_t *value, int64_t most, int64_t *integer);

int setting_read_whole(struct reader *reader, const struct setting *setting, json_t *value,
                       const char *place, int64_t *target);

/* Fails with "PLACE: expected WHAT, found VALUE". */
int setting_expected(struct reader *reader, const char *place, const char *what,
                     const json_t *found);

/* The same for a quantity, with the slip if it is a common one. */
int setting_expected_in(struct reader *reader, const char *place, const char *what, enum unit unit,
                        const json_t *found);

/* The values that a setting takes, in words. */
struct phrase setting_describe(const struct setting *setting);

/* A copy of the first `length` bytes in the reader's arena; NULL with the problem set. */
char *reader_copy(struct reader *reader, const char *text, size_t length);
