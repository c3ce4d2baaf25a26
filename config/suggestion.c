#include "config/suggestion.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/* No valid word is longer, so the rest of a text says nothing about which was meant. */
enum { COMPARED_MAX = 48 };

static int fold(char c)
{
	return tolower((unsigned char)c);
}

/* Insertions, deletions and swaps of neighbours. */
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
	/* In proportion to length, or any short word would beat the long one that was abbreviated.
	 */
	double difference = (double)count_edits(suggestion->typed, word) /
			    (double)(strnlen(suggestion->typed, COMPARED_MAX) + strlen(word));

	if (!suggestion->nearest || difference < suggestion->difference) {
		suggestion->nearest = word;
		suggestion->difference = difference;
	}
}
