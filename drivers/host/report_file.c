#include "host/report_file.h"

#include <errno.h>

int report_file_open(struct report_file *file, const char *path, const char *source,
                     struct problem *problem)
{
    *file = (struct report_file){source};
    if (!path)
        return 0;
    outputs_protect(&file->outputs, source);
    file->page = outputs_open(&file->outputs, path, problem);
    return file->page ? 0 : FAIL_AT(problem, "--report");
}

bool report_file_write(struct report_file *file, const json_t *comparison, json_t *warnings)
{
    if (!file->page)
        return true;
    output_begin(file->page);
    if (!report_print(file->page->draft.stream, comparison, file->source))
        file->page->error = ENOMEM;
    return outputs_close(&file->page, 1, warnings);
}

void report_file_close(struct report_file *file)
{
    outputs_release(&file->outputs);
}
