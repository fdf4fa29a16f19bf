#include "workload/start_list.h"

#include <stdbool.h>

static void hang(struct start_ticket **holder, struct start_ticket *ticket)
{
    *holder = ticket;
    if (ticket)
        ticket->holder = holder;
}

/* Of two heaps, either of which may be NULL. The caller sets the result's sibling and holder. */
static struct start_ticket *join(struct start_ticket *one, struct start_ticket *other)
{
    if (!one || !other)
        return one ? one : other;
    bool is_first =
        one->time != other->time ? one->time < other->time : one->number < other->number;
    struct start_ticket *earlier = is_first ? one : other;
    struct start_ticket *later = is_first ? other : one;
    hang(&later->sibling, earlier->child);
    hang(&earlier->child, later);
    return earlier;
}

/* In pairs from the left, and then those from the right. */
static struct start_ticket *join_siblings(struct start_ticket *next)
{
    struct start_ticket *pairs = NULL;
    while (next) {
        struct start_ticket *one = next;
        struct start_ticket *other = one->sibling;
        next = other ? other->sibling : NULL;
        struct start_ticket *pair = join(one, other);
        pair->sibling = pairs;
        pairs = pair;
    }
    struct start_ticket *all = NULL;
    for (; pairs; pairs = next) {
        next = pairs->sibling;
        all = join(all, pairs);
    }
    return all;
}

static void join_to(struct start_list *list, struct start_ticket *heap)
{
    hang(&list->first, join(list->first, heap));
    if (list->first)
        list->first->sibling = NULL;
}

void start_list_add(struct start_list *list, struct start_ticket *ticket, picos time)
{
    *ticket = (struct start_ticket){time, list->added++};
    if (list->last_added && list->last_added->time <= time)
        join(list->last_added, ticket);
    else
        join_to(list, ticket);
    list->last_added = ticket;
}

void start_list_remove(struct start_list *list, struct start_ticket *ticket)
{
    if (!ticket->holder)
        return;
    hang(ticket->holder, ticket->sibling);
    ticket->holder = NULL;
    join_to(list, join_siblings(ticket->child));
    if (list->last_added == ticket)
        list->last_added = NULL;
}
