#include "store/chunk/column.h"

#include "base/clock.h"

#define MAX_VARINT_BYTES 10

ProtobufCBinaryData varints_encode(const uint64_t *values, size_t count, GPtrArray *garbage)
{
	uint8_t *start = g_malloc(count * MAX_VARINT_BYTES + 1), *at = start;

	for (size_t i = 0; i < count; i++) {
		uint64_t value = values[i];
		for (; value > 0x7f; value >>= 7)
			*at++ = (uint8_t)(value | 0x80);
		*at++ = (uint8_t)value;
	}
	size_t length = at - start;
	return (ProtobufCBinaryData){ length, keep(garbage, g_realloc(start, length + 1)) };
}

bool varints_decode(ProtobufCBinaryData bytes, uint64_t *values, size_t count)
{
	size_t at = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t value = 0, byte = 0x80;
		for (int shift = 0; byte & 0x80; shift += 7) {
			if (at == bytes.len || shift >= 64)
				return false;
			byte = bytes.data[at++];
			value |= (byte & 0x7f) << shift;
		}
		values[i] = value;
	}
	return at == bytes.len;
}

static inline bool are_multiples(const uint64_t *values, size_t count, int64_t unit)
{
	for (size_t i = 0; i < count; i++)
		if ((int64_t)values[i] % unit)
			return false;
	return true;
}

// A constant unit spares the divisions.
static inline uint32_t try_unit(uint64_t *values, size_t count, int64_t unit)
{
	if (!are_multiples(values, count, unit))
		return 0;
	for (size_t i = 0; i < count; i++)
		values[i] = (int64_t)values[i] / unit;
	return unit;
}

Dwell__Column *column_encode(const char *name, bool delta, uint64_t *values, size_t count,
			     GPtrArray *garbage)
{
	Dwell__Column column = DWELL__COLUMN__INIT;

	for (size_t i = count; delta && i > 1; i--)
		values[i - 1] -= values[i - 2];
	column.unit = try_unit(values, count, 100 * MICROSECOND) ?:
			      try_unit(values, count, MICROSECOND);
	for (size_t i = 0; i < count; i++)
		values[i] = values[i] << 1 ^ (0 - (values[i] >> 63));
	column.name = (char *)name;
	column.delta = delta;
	column.values = varints_encode(values, count, garbage);
	return keep(garbage, g_memdup2(&column, sizeof(column)));
}

bool column_decode(const Dwell__Column *column, uint64_t *values, size_t count)
{
	uint64_t unit = column->unit ?: 1;

	if (!varints_decode(column->values, values, count))
		return false;
	for (size_t i = 0; i < count; i++)
		values[i] = (values[i] >> 1 ^ (0 - (values[i] & 1))) * unit;
	for (size_t i = 1; column->delta && i < count; i++)
		values[i] += values[i - 1];
	return true;
}
