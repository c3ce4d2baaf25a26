#include "ctl/formats.h"

#include <stdlib.h>
#include <time.h>

#include "fabric/names.h"
#include "util/hostlist.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

struct cell format_name(const json_t *name)
{
	return cell_printf("%s", name_plain(cell_of(name).text).text);
}

struct cell format_place(const json_t *place)
{
	struct cell name = format_name(field(place, "name"));

	return field_integer(place, "port")
		       ? cell_printf("%s:%s", name.text, cell_at(place, "port").text)
		       : name;
}

struct cell format_place_guid(const json_t *place)
{
	return cell_printf("%s:%s (%s)", format_name(field(place, "name")).text,
			   cell_at(place, "port").text, cell_at(place, "guid").text);
}

struct cell format_gbps(const json_t *rate_mbps)
{
	return cell_printf("%.4g", json_number_value(rate_mbps) / 1000);
}

struct cell count_at(const json_t *object, const char *path, const char *one, const char *many)
{
	return cell_printf("%s %s", cell_at(object, path).text,
			   field_integer(object, path) == 1 ? one : many);
}

struct cell time_at(const json_t *object, const char *path)
{
	double ms = (double)field_integer(object, path) / 1000;

	return ms < 1000 ? cell_printf("%.1f ms", ms) : cell_printf("%.1f s", ms / 1000);
}

struct cell format_rate_name(const json_t *link)
{
	return cell_printf("%lldx%s", field_integer(link, "lanes"), cell_at(link, "speed").text);
}

const char *time_read(const char *stamp, time_t *seconds)
{
	struct tm parts = { 0 };
	const char *fraction = strptime(stamp, "%FT%T", &parts);

	*seconds = timegm(&parts);
	return fraction;
}

struct cell format_time(const json_t *stamp)
{
	time_t seconds;
	struct tm parts;
	char date[32];

	if (!time_read(json_string_value(stamp) ?: "", &seconds) || !localtime_r(&seconds, &parts))
		return cell_of(stamp);
	strftime(date, sizeof(date), "%F %T", &parts);
	return cell_printf("%s", date);
}

struct cell format_moment(time_t then)
{
	long long seconds = time(NULL) - then;
	struct cell age = seconds < 2LL * MINUTE ? cell_printf("%lld s", seconds)
			  : seconds < 2LL * HOUR ? cell_printf("%lld min", seconds / MINUTE)
			  : seconds < 2LL * DAY	 ? cell_printf("%lld h", seconds / HOUR)
						 : cell_printf("%lld days", seconds / DAY);
	char when[64] = "";
	struct tm local;

	if (localtime_r(&then, &local))
		strftime(when, sizeof(when), "%F %T %Z", &local);
	return cell_printf("%s ago (%s)", age.text, when);
}

void names_print(FILE *out, const json_t *names)
{
	struct hostlist list = { 0 };

	for (size_t i = 0; i < json_array_size(names); i++)
		hostlist_add(&list, cell_of(json_array_get(names, i)).text);

	char *text = hostlist_compress(&list);

	fputs(text, out);
	free(text);
	hostlist_release(&list);
}

void unknown_names_print(FILE *out, const json_t *answer)
{
	if (!json_array_size(field(answer, "unknown")))
		return;
	fputs("Warning: no node has the name ", out);
	names_print(out, field(answer, "unknown"));
	fputs(". A name with spaces needs quotes.\n", out);
}
