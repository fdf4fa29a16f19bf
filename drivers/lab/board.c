#include "lab/board.h"

#include <sys/eventfd.h>
#include <time.h>

enum {
    PATIENCE_SECONDS = 5 /* with a fabric that has yet to start, or is ending */
};

static void post_reading(struct watch *bell, picos now)
{
    struct board *board = CONTAINER_OF(bell, struct board, bell);
    eventfd_t rings;
    (void)now;
    /* One who holds the lock may have lost its core. The bell goes on ringing. */
    if (pthread_mutex_trylock(&board->lock))
        return;
    if (eventfd_read(bell->descriptor, &rings) == 0 && board->is_wanted) {
        board->reading = reading_take(board->fabric, board->fidelity);
        board->is_wanted = false;
    }
    pthread_mutex_unlock(&board->lock);
    pthread_cond_broadcast(&board->posted);
}

bool board_open(struct board *board, struct watcher *watcher, struct fabric *fabric)
{
    *board = (struct board){.fabric = fabric,
                            .turn = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .posted = PTHREAD_COND_INITIALIZER};
    board->is_open = watch_start(&board->bell, watcher, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                 EPOLLIN, post_reading);
    return board->is_open;
}

struct reading *board_ask(struct board *board)
{
    struct timespec deadline;
    pthread_mutex_lock(&board->turn);
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    pthread_mutex_lock(&board->lock);
    board->is_wanted = board->is_open && eventfd_write(board->bell.descriptor, 1) == 0;
    while (board->is_wanted && board->is_open &&
           pthread_cond_clockwait(&board->posted, &board->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    struct reading *reading = board->reading;
    board->reading = NULL;
    board->is_wanted = false;
    pthread_mutex_unlock(&board->lock);
    pthread_mutex_unlock(&board->turn);
    return reading;
}

void board_close(struct board *board)
{
    if (!board->is_open)
        return;
    pthread_mutex_lock(&board->lock);
    board->is_open = false;
    pthread_mutex_unlock(&board->lock);
    pthread_cond_broadcast(&board->posted);
    watch_stop(&board->bell);
}
