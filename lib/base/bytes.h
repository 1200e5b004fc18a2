// Reading from bytes that someone else wrote. Whatever lies outside them reads as zero.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
	const uint8_t *data;
	size_t size;
} Bytes;

#define BYTES_OF(pointer) ((Bytes){ (const uint8_t *)(pointer), sizeof(*(pointer)) })

static inline Bytes bytes_in(GBytes *owner)
{
	return (Bytes){ g_bytes_get_data(owner, NULL), g_bytes_get_size(owner) };
}

static inline Bytes bytes_from(Bytes bytes, uint64_t offset)
{
	return offset < bytes.size ? (Bytes){ bytes.data + offset, bytes.size - offset } :
				     (Bytes){};
}

// Little-endian, of up to 8 bytes.
static inline uint64_t bytes_number(Bytes bytes, uint64_t offset, size_t width)
{
	uint64_t number = 0;

	if (offset < bytes.size && width <= bytes.size - offset)
		memcpy(&number, bytes.data + offset, width);
	return number;
}

static inline uint32_t bytes_u32(Bytes bytes, uint64_t offset)
{
	return bytes_number(bytes, offset, 4);
}

static inline uint64_t bytes_u64(Bytes bytes, uint64_t offset)
{
	return bytes_number(bytes, offset, 8);
}

static inline uint8_t bytes_take(Bytes *bytes)
{
	uint8_t byte = bytes_number(*bytes, 0, 1);

	*bytes = bytes_from(*bytes, 1);
	return byte;
}

// NULL unless it ends within the bytes.
static inline const char *bytes_string(Bytes bytes, uint64_t offset)
{
	Bytes rest = bytes_from(bytes, offset);
	return rest.size && memchr(rest.data, 0, rest.size) ? (const char *)rest.data : NULL;
}
