#include "compare/variants.h"

#include <ctype.h>
#include <string.h>

#include "core/warning.h"
#include "input.h"

enum {
    MOST_VARIANTS = 1000
};

/* The length up to the next comma that is outside brackets and quotes. */
static size_t item_length(const char *text)
{
    int depth = 0;
    bool quoted = false;
    size_t length = 0;
    for (; text[length] && (text[length] != ',' || depth > 0 || quoted); length++) {
        quoted ^= text[length] == '"';
        if (!quoted)
            depth += (strchr("[{", text[length]) != NULL) - (strchr("]}", text[length]) != NULL);
    }
    return length;
}

/* A value runs on over commas until the next KEY=, so pcap:IN,OUT needs no quotes. */
static size_t change_length(const char *text)
{
    size_t length = item_length(text);
    while (text[length] && !memchr(text + length + 1, '=', item_length(text + length + 1)))
        length += 1 + item_length(text + length + 1);
    return length;
}

static json_t *add_variant(json_t *variants, const char *name, json_t *set)
{
    json_array_append_new(variants, json_pack("{soso}", "name", json_text(name), "set", set));
    return set;
}

static int add_bundle(json_t *variants, const char *text, struct problem *problem)
{
    size_t name_length = strcspn(text, ":=");
    if (!name_length || text[name_length] == '=')
        return FAIL(problem, "expected NAME:KEY=VALUE,…, as in lossy:switch.pfc.enabled=false");
    char name[128];
    snprintf(name, sizeof(name), "%.*s", (int)name_length, text);
    json_t *set = add_variant(variants, name, json_object());
    for (text += name_length; *text && text[1];) {
        size_t length = change_length(++text);
        if (input_add_change(set, text, length, problem))
            return -1;
        text += length;
    }
    return 0;
}

static int add_each_value(json_t *variants, const json_t *base, const char *text,
                          struct problem *problem)
{
    const char *base_name = json_string_value(json_object_get(base, "name"));
    const char *value = strchr(text, '=');
    if (!value || !value[1])
        return FAIL(problem, "expected KEY=A,B, as in switch.pfc.enabled=true,false");
    int key_length = (int)(value - text);
    while (*value) {
        size_t length = item_length(++value);
        if (value[-1] == ',' && isdigit((unsigned char)value[-2]) &&
            strncmp(value, "000", 3) == 0 && !isdigit((unsigned char)value[3]))
            return FAIL(problem, "commas part the values; write 1000 or 1KB, not 1,000");
        char *name;
        if (asprintf(&name, "%s%s%.*s=%.*s", base_name, *base_name ? " " : "", key_length, text,
                     (int)length, value) < 0)
            return FAIL_NO_MEMORY(problem);
        const char *change = name + strlen(base_name) + (*base_name != '\0');
        json_t *set = add_variant(variants, name, json_deep_copy(json_object_get(base, "set")));
        int status = input_add_change(set, change, strlen(change), problem);
        free(name);
        if (status)
            return -1;
        value += length;
    }
    if (json_array_size(variants) > MOST_VARIANTS)
        return FAIL(problem, "that makes over %d variants; vary fewer values", MOST_VARIANTS);
    return 0;
}

static int multiply(json_t *variants, const char *text, struct problem *problem)
{
    json_t *bases = json_copy(variants);
    int status = json_array_clear(variants);
    for (size_t i = 0; status == 0 && i < json_array_size(bases); i++)
        status = add_each_value(variants, json_array_get(bases, i), text, problem);
    json_decref(bases);
    return status;
}

/* The later would win in every variant, whatever their names said. */
static int check_is_new(const struct word_list *varied, size_t index, struct problem *problem)
{
    const char *text = varied->words[index];
    for (size_t i = 0; i < index; i++)
        if (strncmp(varied->words[i], text, strcspn(text, "=") + 1) == 0)
            return FAIL(problem, "that key is varied already; list all its values in one --vary");
    return 0;
}

static int fill(json_t *variants, const struct options *options, struct problem *problem)
{
    const struct word_list *bundles = &options->given[OPTION_VARIANT];
    const struct word_list *varied = &options->given[OPTION_VARY];
    if (!bundles->count && !varied->count)
        return FAIL(problem, "compare needs variants; add --vary switch.pfc.enabled=true,false, "
                             "say");
    for (size_t i = 0; i < bundles->count; i++)
        if (add_bundle(variants, bundles->words[i], problem))
            return FAIL_AT(problem, "--variant %s", bundles->words[i]);
    if (!bundles->count)
        add_variant(variants, "", json_object());
    for (size_t i = 0; i < varied->count; i++)
        if (check_is_new(varied, i, problem) || multiply(variants, varied->words[i], problem))
            return FAIL_AT(problem, "--vary %s", varied->words[i]);
    for (size_t i = 0; i < json_array_size(variants); i++) {
        json_t *variant = json_array_get(variants, i);
        json_object_set_new(variant, "set",
                            input_spell_out(options, json_object_get(variant, "set")));
    }
    return 0;
}

json_t *variants_list(const struct options *options, struct problem *problem)
{
    json_t *variants = json_array();
    if (fill(variants, options, problem) == 0)
        return variants;
    json_decref(variants);
    return NULL;
}
