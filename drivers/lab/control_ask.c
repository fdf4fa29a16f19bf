/* The caller's end of the control socket. */
#include "lab/control.h"

static json_t *receive_line(int socket, struct enclosures *given)
{
    char *line = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&line, &length);
    for (bool is_whole = !stream; !is_whole;) {
        char bytes[16384];
        struct enclosures more;
        ssize_t count = local_receive(socket, bytes, sizeof(bytes), &more);
        if (more.count && given)
            *given = more;
        is_whole =
            count <= 0 || fwrite(bytes, (size_t)count, 1, stream) != 1 || bytes[count - 1] == '\n';
    }
    json_t *document = stream && fclose(stream) == 0 ? json_loadb(line, length, 0, NULL) : NULL;
    free(line);
    return document;
}

json_t *control_ask(int socket, json_t *request, struct enclosures *given, struct problem *problem)
{
    char *line;
    size_t length = control_line(request, &line);
    if (length > LONGEST_REQUEST) {
        problem_describe(problem, REQUEST_TOO_LONG, LONGEST_REQUEST);
        json_decref(request);
        free(line);
        return NULL;
    }
    json_t *answer = length && local_send(socket, line, length, NULL) == (ssize_t)length
                         ? receive_line(socket, given)
                         : NULL;
    const char *error = json_string_value(json_object_get(answer, "error"));
    json_decref(request);
    free(line);
    if (answer && !error)
        return answer;
    problem_describe(problem, "%s",
                     error ? error
                           : "the fabric hung up before it answered: it has ended, or is out of "
                             "descriptors; see whether it runs, and try again");
    json_decref(answer);
    return NULL;
}
