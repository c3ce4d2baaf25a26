/* What somebody probably meant to type. */
#pragma once

/* Set `typed`, leave the rest zero, and offer every valid word. */
struct spelling {
	const char *typed;
	const char *nearest; /* The first of the words that differ least, ignoring case. */
	double difference;
};

/* `word` must outlive the search. */
void spelling_offer(struct spelling *spelling, const char *word);
