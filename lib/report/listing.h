/* A table across the page: figures first, and in its last column words, which may wrap. */
#pragma once

#include "report/page.h"

enum {
    ROWS_LISTED = 8
};

/* `heads` and `cells` are made with PATH, so none of them may be NULL. */
void listing_open(struct page *page, const struct view *view, const char *title,
                  const char *const *heads);
void listing_add(struct page *page, const char *const *cells);

/* `remark` says what is left out, or is NULL. */
void listing_close(struct page *page, const char *remark);

/* A cell: empty if there is no such text. */
#define WORDS_AT(object, key) (text_fitted(text_at(object, key), 120).text)
