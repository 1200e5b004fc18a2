// The languages that a frame can be in. Capture knows a frame's from the runtime or the debug data
// that named it; for older recordings and other tools' files, classify/ infers it.
#pragma once

// Stored as numbers: only ever add at the end.
typedef enum {
	LANGUAGE_UNKNOWN,
	LANGUAGE_C, // or C++
	LANGUAGE_RUST,
	LANGUAGE_GO,
	LANGUAGE_JVM,
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_PYTHON,
	LANGUAGE_RUBY,
	LANGUAGE_PHP,
	LANGUAGE_COUNT,
} Language;
