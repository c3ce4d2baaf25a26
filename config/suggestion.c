#include "config/suggestion.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/* No valid word is longer than this, so further characters cannot help to choose one. */
enum { COMPARED_MAX = 48 };

static int fold(char c)
{
	return tolower((unsigned char)c);
}

/* The edit distance, counting insertions, deletions and swaps of adjacent characters. */
static unsigned count_edits(const char *a, const char *b)
{
	size_t a_length = strnlen(a, COMPARED_MAX), b_length = strnlen(b, COMPARED_MAX);
	unsigned edits[COMPARED_MAX + 1][COMPARED_MAX + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			unsigned best = i + j;

			if (i && j)
				best = fold(a[i - 1]) == fold(b[j - 1])
					       ? edits[i - 1][j - 1]
					       : MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				best = MIN(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	return edits[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
	/*
	 * The distance is divided by the lengths. Otherwise any short word would be closer to an
	 * abbreviation than the long word that was meant.
	 */
	double difference = (double)count_edits(suggestion->typed, word) /
			    (double)(strnlen(suggestion->typed, COMPARED_MAX) + strlen(word));

	if (!suggestion->nearest || difference < suggestion->difference) {
		suggestion->nearest = word;
		suggestion->difference = difference;
	}
}
