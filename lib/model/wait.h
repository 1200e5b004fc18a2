// The kinds of thing that a blocked thread waits for. classify/ tells a sample's.
#pragma once

typedef enum {
	WAIT_OTHER,
	WAIT_PAGE_FAULT,
	WAIT_CONDITION,
	WAIT_CHILD,
	WAIT_LOCK,
	WAIT_PIPE,
	WAIT_NETWORK,
	WAIT_DISK,
	WAIT_SLEEP,
	WAIT_EVENT,
	WAIT_KINDS,
} WaitKind;
