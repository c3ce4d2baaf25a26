/* What somebody probably meant to type. */
#pragma once

/* Set `typed`, leave the rest zero, and offer every valid word. */
struct suggestion {
	const char *typed;
	const char *nearest; /* The first of the words that differ least, ignoring case. */
	double difference;
};

/* `word` must outlive the search. */
void suggestion_offer(struct suggestion *suggestion, const char *word);
