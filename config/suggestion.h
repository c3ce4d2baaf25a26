/* Finds the valid word that is closest to a mistyped one, for an error message to suggest. */
#pragma once

/* Set `typed`, leave the rest zero, and call suggestion_offer() with every valid word. */
struct suggestion {
	const char *typed;
	const char *nearest; /* The closest word so far, ignoring case. The first wins a tie. */
	double difference;
};

/* The struct keeps the pointer `word`, and makes no copy. */
void suggestion_offer(struct suggestion *suggestion, const char *word);
