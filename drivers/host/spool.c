#include "host/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_HELD_BYTES = 64 << 20,
    POLL_MILLISECONDS = 100,
    POLLS_OF_PATIENCE = 20, /* with a reader who takes nothing, once it is closing */
};

struct chunk {
    STAILQ_ENTRY(chunk) line;
    size_t length;
    char bytes[];
};

static ssize_t take_bytes(void *cookie, const char *bytes, size_t length)
{
    struct spool *spool = cookie;
    struct chunk *chunk = malloc(sizeof(*chunk) + length);
    if (!chunk)
        return 0;
    chunk->length = length;
    memcpy(chunk->bytes, bytes, length);
    spool->held += length;
    pthread_mutex_lock(&spool->lock);
    STAILQ_INSERT_TAIL(&spool->chunks, chunk, line);
    pthread_mutex_unlock(&spool->lock);
    pthread_cond_signal(&spool->changed);
    return (ssize_t)length;
}

/* NULL once it is closing and empty. */
static struct chunk *await_chunk(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    while (STAILQ_EMPTY(&spool->chunks) && !spool->is_closing)
        pthread_cond_wait(&spool->changed, &spool->lock);
    struct chunk *chunk = STAILQ_FIRST(&spool->chunks);
    if (chunk)
        STAILQ_REMOVE_HEAD(&spool->chunks, line);
    pthread_mutex_unlock(&spool->lock);
    return chunk;
}

static bool write_chunk(const struct spool *spool, const struct chunk *chunk)
{
    int patience = POLLS_OF_PATIENCE;
    for (size_t done = 0; done < chunk->length;) {
        ssize_t written = write(spool->descriptor, chunk->bytes + done, chunk->length - done);
        if (written >= 0) {
            done += (size_t)written;
            patience = POLLS_OF_PATIENCE;
        } else if (errno != EAGAIN || (spool->is_closing && !patience--)) {
            return false;
        } else {
            poll(&(struct pollfd){spool->descriptor, POLLOUT}, 1, POLL_MILLISECONDS);
        }
    }
    return true;
}

static void *pass_on(void *context)
{
    struct spool *spool = context;
    for (struct chunk *chunk; (chunk = await_chunk(spool));) {
        if (!spool->error && !write_chunk(spool, chunk))
            spool->error = errno;
        spool->held -= chunk->length;
        free(chunk);
    }
    return NULL;
}

bool spool_open(struct spool *spool, int descriptor)
{
    *spool = (struct spool){.descriptor = descriptor,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&spool->chunks);
    fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
    FILE *stream = fopencookie(spool, "w", (cookie_io_functions_t){.write = take_bytes});
    if (!stream)
        return false;
    setvbuf(stream, spool->buffer, _IOFBF, sizeof(spool->buffer));
    if (helper_thread_start(&spool->thread, pass_on, spool))
        spool->stream = stream;
    else
        fclose(stream);
    return spool->stream != NULL;
}

bool spool_is_full(const struct spool *spool)
{
    return spool->held > MOST_HELD_BYTES;
}

int spool_close(struct spool *spool)
{
    bool is_whole = !ferror(spool->stream);
    is_whole &= fclose(spool->stream) == 0;
    spool->stream = NULL;
    pthread_mutex_lock(&spool->lock);
    spool->is_closing = true;
    pthread_mutex_unlock(&spool->lock);
    pthread_cond_signal(&spool->changed);
    pthread_join(spool->thread, NULL);
    return is_whole ? spool->error : ENOMEM;
}
