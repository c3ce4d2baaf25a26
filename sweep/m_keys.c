#include "sweep/m_keys.h"

static unsigned find(const struct m_keys *keys, uint64_t key)
{
	unsigned i = 0;

	while (i < keys->count && keys->candidates[i] != key)
		i++;
	return i;
}

static void add(struct m_keys *keys, uint64_t key)
{
	if (key && keys->count < MAX_M_KEYS && find(keys, key) == keys->count)
		keys->candidates[keys->count++] = key;
}

void m_keys_set(struct m_keys *keys, uint64_t current, const uint64_t *earlier, size_t count)
{
	*keys = (struct m_keys){ .current = current,
				 .own = keys->own,
				 .own_protection = keys->own_protection };
	add(keys, current);
	for (size_t i = 0; i < count; i++)
		add(keys, earlier[i]);
}

uint64_t m_keys_pick(const struct m_keys *keys, uint64_t shown, unsigned failures)
{
	unsigned first = shown ? find(keys, shown) : keys->preferred;

	/* At protection level 0 a port shows its key, even another SM's. That key is tried too. */
	if (shown && first == keys->count)
		return failures % (keys->count + 1)
			       ? keys->candidates[failures % (keys->count + 1) - 1]
			       : shown;
	return keys->count ? keys->candidates[(first + failures) % keys->count] : 0;
}

uint64_t m_keys_pick_in_turn(const struct m_keys *keys, uint64_t first, unsigned hidden,
			     unsigned failures)
{
	return m_keys_pick(keys, first, hidden ? hidden - 1 : failures);
}

unsigned m_keys_choices(const struct m_keys *keys, uint64_t first)
{
	return keys->count + (first && find(keys, first) == keys->count);
}

void m_keys_prefer(struct m_keys *keys, uint64_t key)
{
	if (find(keys, key) < keys->count)
		keys->preferred = find(keys, key);
}

void m_keys_note_own(struct m_keys *keys, uint64_t key, unsigned protection)
{
	keys->own = key;
	keys->own_protection = protection;
}

/* The configured key counts too: our port may have been given it a moment ago. */
enum m_key_access m_keys_access(const struct m_keys *keys, uint64_t key)
{
	if ((!keys->own && !keys->own_protection) ||
	    (key && (key == keys->own || key == keys->current)))
		return M_KEY_WRITES;
	if (keys->own_protection == M_KEY_SHOWN)
		return M_KEY_READS;
	return keys->own_protection == M_KEY_HIDDEN ? M_KEY_READS_NO_KEYS : M_KEY_NO_ACCESS;
}
