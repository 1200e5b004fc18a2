// Every figure by which the analyses judge, each with its reason. `make eval` measures what a
// change to one does. Limits on the size of an answer stand beside the code that builds it.
#pragma once
#include "base/clock.h"

// Findings: where one ends and the next begins, and which function it blames.

// Holding this much of a cost is accounting for it: the rest, even if it is in one place, is at
// most half as large.
#define MOST_OF_COST (2.0 / 3)
// A callee under this share of its process is no finding by itself, since a fix there gains little.
#define MIN_FINDING_SHARE 0.02
// Nor is it if it is one of so many small ones that together hold most of their caller. What is
// wrong then is that they are called at all.
#define MANY_SMALL_CALLEES 5
// Small is under this share of the caller.
#define SMALL_CALLEE_SHARE 0.1
// Or under this one, if it only hands its work to a library and so has little to fix in itself.
#define SMALL_WRAPPER_SHARE 0.5
// A callee this many times the largest small one stands out, and explains its caller better.
#define STANDS_OUT_FACTOR 2
// Callees whose runs are this much shorter and more frequent than their caller's are the steps of
// its loop, and the loop is what to look at.
#define LOOP_STEP_RATIO 4
// A function returns if less than this share of its time is in runs whose end was not seen.
#define MAX_CUT_SHARE 0.5
// It is one operation if, besides, it never lasts this share of its thread. A main loop does.
#define MAX_OPERATION_SHARE 0.5
// In a stripped program, the blame moves up past so many nameless functions to one with a name.
// Further up, the name would say little about the cost.
#define MAX_NAMELESS_FRAMES 2
// A program with no more contexts of its own than this only starts what it depends on.
#define MAX_LAUNCHER_NODES 1
// A finding only queues behind another if this much of it passed while its wakers were in that one.
#define MIN_QUEUE_OVERLAP MOST_OF_COST
// A stated error is so many standard deviations, and so holds the truth 19 times in 20.
#define ERROR_DEVIATIONS 1.96

// Chains and verdicts.

// Beside what a blocker did, its waiting for work counts for this much. It explains a wait only if
// there is little else.
#define IDLE_HOP_WORTH 0.2
// A sampled wait has no length. What its blocker did within this time of it stands in.
#define SHORT_WAIT_REACH_NS (250 * MILLISECOND)
// A wait that times out and begins again within this time is one wait.
#define RETRY_NS (100 * MILLISECOND)
// Short waits can fall between a blocker's samples, so not all need lead somewhere.
#define MIN_FOLLOWED_SHARE 0.25
// Of those that do, this share must end alike. With less there is no one cause.
#define MIN_CHAIN_SHARE 0.4
// While tasks queue for a lock, its holder is in the code after it for at least this share of the
// time. Code that is seldom busy cannot be what they wait for.
#define MIN_HOLDER_SHARE 0.5
// A helper is known by a result that it has handed to an event loop, which few samples show.
#define HANDOVER_REACH_NS (5 * SECOND)
// A victim stands for its cause unless that costs this many times as much.
#define VICTIM_PREFERENCE 2
// A healthy host has no path that takes this share of one thread's time,
#define MIN_NOTABLE_SHARE 0.1
// nor, since an incident can be a small part of a long window, this much in all,
#define MIN_NOTABLE_NS (30.0 * SECOND)
// nor a single delay this long, which a person would feel.
#define MIN_NOTABLE_WAIT_NS (500 * MILLISECOND)
// Pools of spare tasks are mostly smaller than this, so `stuck` shows idle ones from here on.
#define MIN_LEAKED_TASKS 100

// Runs that may be several calls.

// A function that is seen again within so many periods, with no wait between, is called in a row.
#define IN_A_ROW_PERIODS 3
// Its lengths are not shown if more than this share of its time is in such runs.
#define MAX_JOINED_SHARE 0.25

// Slow runs.

// Fewer runs than this say too little of what is usual.
#define MIN_USUAL_RUNS 10
// A run of fewer sampling periods can be different calls that the samples happened to fall in.
#define MIN_SLOW_PERIODS 3
// On a busy host the scheduler alone makes shorter stalls, in any function.
#define MIN_SLOW_NS (50 * MILLISECOND)
// Whoever names a function has ruled out the others, so there the floor can be low.
#define MIN_NAMED_SLOW_NS MILLISECOND
// A function's runs are taken to have an exponential tail. A healthy one then passes the bar with
// a chance of e to the minus this.
#define SLOW_LOG_ODDS 12
// The tail is measured at this percentile, below the longest runs, which are the ones on trial.
#define TAIL_SHARE 0.9
// If the next sample sees a run again more often than this, runs are longer than a period, and
// their own lengths give the tail.
#define MAX_REPEAT_CHANCE 0.5
// A step is in the middle of its caller's loop if so many others come before it, and after.
// Setting up and cleaning up take long too, and are no stalls.
#define MIN_STEPS_AROUND 10
// A run may be many calls if more than this share of it lies in waits at an unknown place.
#define MAX_UNSURE_SHARE 0.5
// When a virtual machine is paused, every function looks slow. So samples must cover this much of
// a run.
#define MIN_SAMPLED_SHARE MOST_OF_COST
// A tick that comes late covers at most so many periods of that, as the pause made it late.
#define MAX_TICK_PERIODS 2

// Comparisons.

// Standard deviations. Hundreds of functions are compared at once, so two would often mislead.
#define NOISE_DEVIATIONS 3.5
// Exact waits have no sampling error, but vary from run to run all the same. So a change counts
// only from these shares of the smaller side, and of the smaller total.
#define MIN_CHANGE_OF_ITSELF 0.1
#define MIN_CHANGE_OF_TOTAL 0.01
// Where lengths differ by more than this factor, comparing by the second and by totals can give
// different answers.
#define UNEQUAL_LENGTHS (1 + MIN_CHANGE_OF_ITSELF)
// About one turn of the scheduler. Chance picks the code that a wait for a CPU falls on anew with
// each.
#define SCHEDULER_TURN_NS (10.0 * MILLISECOND)
