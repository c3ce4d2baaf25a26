/*
 * Converts a cabling to and from text: the nodes with their GUIDs and descriptions, and the cables.
 * The known cabling is stored and sent to standbys in this form, and the accepted cabling is kept
 * so in the record. Unlike a capture it is compact, and keeps every byte of a description.
 */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

/* The text of a record's item must be one line, so there a bar ends each line. */
enum line_end { LINE_END_NEWLINE = '\n', LINE_END_BAR = '|' };

/* Leaves out the nodes that have no cable. The caller frees the text. */
char *cabling_encode(const struct fabric *fabric, enum line_end line_end);
/*
 * Accepts untrusted text with either line end. Returns a fabric for the caller to destroy, or NULL
 * with a clause in `err` that says what is wrong.
 */
struct fabric *cabling_decode(const char *text, struct error *err);
