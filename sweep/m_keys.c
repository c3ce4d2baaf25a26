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
	*keys = (struct m_keys){ .current = current };
	add(keys, current);
	for (size_t i = 0; i < count; i++)
		add(keys, earlier[i]);
}

uint64_t m_keys_pick(const struct m_keys *keys, uint64_t shown, unsigned failures)
{
	unsigned first = shown ? find(keys, shown) : keys->preferred;

	/* At protection level 0 a port shows even another manager's key. It is then one more to
	 * try. */
	if (shown && first == keys->count)
		return failures % (keys->count + 1)
			       ? keys->candidates[failures % (keys->count + 1) - 1]
			       : shown;
	return keys->count ? keys->candidates[(first + failures) % keys->count] : 0;
}

enum m_key_access m_keys_access(const struct m_keys *keys, unsigned protection, uint64_t key)
{
	if (!keys->current || find(keys, key) < keys->count)
		return M_KEY_WRITES;
	return protection == 0	 ? M_KEY_READS
	       : protection == 1 ? M_KEY_READS_NO_KEYS
				 : M_KEY_NO_ACCESS;
}

void m_keys_prefer(struct m_keys *keys, uint64_t key)
{
	if (find(keys, key) < keys->count)
		keys->preferred = find(keys, key);
}
