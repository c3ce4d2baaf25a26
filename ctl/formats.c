#include "ctl/formats.h"

struct cell format_place(const json_t *place)
{
	if (!field_integer(place, "port"))
		return cell_at(place, "name");
	return cell_printf("%s:%s", cell_at(place, "name").text, cell_at(place, "port").text);
}

struct cell format_place_guid(const json_t *place)
{
	return cell_printf("%s:%s (%s)", cell_at(place, "name").text, cell_at(place, "port").text,
			   cell_at(place, "guid").text);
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
